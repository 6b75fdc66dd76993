#include "format/input/spelling.h"

#include <ctype.h>

#include "base/text.h"
#include "format/decode/json_scan.h"

enum { ALWAYS_CHECKED_RECORDS = 1000 };

static void append_folded(Buffer *out, Slice text) {
    for (size_t i = 0; i < text.size; i++) {
        buffer_append_byte(out, (uint8_t)tolower(text.data[i]));
    }
}

static void learn(Spelling *spelling, Slice path) {
    spelling->path.size = 0;
    append_folded(&spelling->path, path);
    if (map_get(&spelling->known, buffer_slice(&spelling->path)) == NULL) {
        map_put(&spelling->known, buffer_slice(&spelling->path),
                arena_copy(&spelling->arena, path));
    }
}

void spelling_start(Spelling *spelling, Window *window) {
    *spelling = (Spelling){.window = window};
    NameList fields = window->options->known_fields;
    for (size_t i = 0; i < fields.count; i++) {
        const char *path = fields.items[i];
        for (const char *at = path; (at = strpbrk(at, ".[")) != NULL; at++) {
            learn(spelling, slice_of(path, (size_t)(at - path)));
        }
        learn(spelling, slice_of_string(path));
    }
}

void spelling_free(Spelling *spelling) {
    arena_free(&spelling->arena);
    map_free(&spelling->known);
    buffer_free(&spelling->path);
    buffer_free(&spelling->record);
    buffer_free(&spelling->first_name);
}

static void note_respelling(Spelling *spelling, Slice found, Slice known) {
    if (!spelling->has_respelled) {
        window_note_guess(spelling->window, "\"%s\" as \"%s\"", text_excerpt(found).text,
                          text_excerpt(known).text);
    }
    spelling->has_respelled = true;
}

Slice spelling_of_heading(Spelling *spelling, Slice heading) {
    spelling->path.size = 0;
    append_folded(&spelling->path, heading);
    const char *known = map_get(&spelling->known, buffer_slice(&spelling->path));
    if (known == NULL || slice_is(heading, known)) {
        return heading;
    }
    note_respelling(spelling, heading, slice_of_string(known));
    return slice_of_string(known);
}

static Slice unquoted(const JsonValue *name) {
    return slice_of(name->text.data + 1, name->text.size - 2);
}

static bool has_member(const JsonValue *object, Slice wanted) {
    JsonItems items = json_items(object);
    JsonValue name;
    JsonValue value;
    while (json_items_next(&items, &name, &value)) {
        if (slice_equal(unquoted(&name), wanted)) {
            return true;
        }
    }
    return false;
}

/* `object` lies in `spelling->record`, and is changed in place: letter case changes no length. */
static void respell_members(Spelling *spelling, const JsonValue *object) {
    size_t parent_size = spelling->path.size;
    JsonItems items = json_items(object);
    JsonValue name;
    JsonValue value;
    /* The bound keeps a record that repeats one name from taking quadratic time. */
    for (size_t changes = 0;
         changes <= spelling->known.count && json_items_next(&items, &name, &value);) {
        Slice found = unquoted(&name);
        spelling->path.size = parent_size;
        append_folded(&spelling->path, found);
        const char *path = map_get(&spelling->known, buffer_slice(&spelling->path));
        if (path == NULL) {
            continue;
        }
        Slice known = slice_of_string(path + parent_size);
        if (!slice_equal(found, known)) {
            changes++;
            if (name.has_escapes || has_member(object, known)) {
                continue;
            }
            note_respelling(spelling, found, known);
            memcpy(spelling->record.data + (found.data - spelling->record.data), known.data,
                   known.size);
        }
        if (value.kind == JSON_KIND_OBJECT) {
            buffer_append_byte(&spelling->path, '.');
            respell_members(spelling, &value);
        }
    }
}

static bool starts_as_before(const Spelling *spelling, Slice json) {
    Slice first = buffer_slice(&spelling->first_name);
    return first.size > 0 && slice_equal(slice_of(json.data, MIN_OF(json.size, first.size)), first);
}

Slice spelling_of_record(Spelling *spelling, Slice json) {
    if (spelling->known.count == 0) {
        return json;
    }
    if (++spelling->records_seen > ALWAYS_CHECKED_RECORDS && !spelling->has_respelled &&
        starts_as_before(spelling, json)) {
        return json;
    }
    const uint8_t *colon = memchr(json.data, ':', json.size);
    if (colon == NULL) {
        return json;
    }
    spelling->first_name.size = spelling->record.size = spelling->path.size = 0;
    buffer_append_slice(&spelling->first_name, slice_between(json.data, colon));
    buffer_append_slice(&spelling->record, json);
    JsonCursor cursor = json_cursor(buffer_slice(&spelling->record));
    JsonValue root;
    if (json_scan_value(&cursor, &root) && root.kind == JSON_KIND_OBJECT) {
        respell_members(spelling, &root);
    }
    return buffer_slice(&spelling->record);
}
