#include "jobs/plan/change_json.h"

#include <inttypes.h>

#include "base/instant.h"
#include "base/text.h"

static void append_text(Buffer *out, const char *lead, const char *text) {
    buffer_append_string(out, lead);
    if (text == NULL) {
        buffer_append_string(out, "null");
    } else {
        text_append_json(out, slice_of_string(text));
    }
}

void differences_append_json(Buffer *out, const Change *change) {
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < change->differences.count; i++) {
        const Difference *difference = &change->differences.items[i];
        append_text(out, i > 0 ? ",{\"name\":" : "{\"name\":", difference->name);
        append_text(out, ",\"live\":", difference->live);
        append_text(out, ",\"wanted\":", difference->wanted);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

void deletion_append_json(Buffer *out, const Change *change) {
    const Deletion *deletion = &change->deletion;
    InstantText from = instant_text(deletion->from_us);
    InstantText to = instant_text(deletion->to_us);
    buffer_append_format(out, "{\"records\":%" PRId64 ",\"bytes\":%" PRId64, deletion->records,
                         deletion->size_bytes);
    append_text(out, ",\"from\":", deletion->records > 0 ? from.text : NULL);
    append_text(out, ",\"to\":", deletion->records > 0 ? to.text : NULL);
    buffer_append_format(
        out, ",\"is_upper_bound\":%s,\"held_records\":%" PRId64 ",\"held_bytes\":%" PRId64,
        deletion->is_upper_bound ? "true" : "false", deletion->held_records, deletion->held_bytes);
    buffer_append_string(out, ",\"unread\":[");
    for (size_t i = 0; i < deletion->unread_count; i++) {
        const UnreadLoss *loss = &deletion->unread[i];
        append_text(out, i > 0 ? ",{\"kind\":" : "{\"kind\":", loss->kind);
        append_text(out, ",\"name\":", loss->name);
        buffer_append_format(out, ",\"records\":%" PRId64 "}", loss->records);
    }
    buffer_append_string(out, "]}");
}

void notes_append_json(Buffer *out, const Change *change) {
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < change->note_count; i++) {
        append_text(out, i > 0 ? "," : "", change->notes[i]);
    }
    buffer_append_byte(out, ']');
}
