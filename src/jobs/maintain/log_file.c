#include "jobs/maintain/log_file.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/instant_parse.h"
#include "base/text.h"

enum { LOG_FORMAT_VERSION = 1 };

char *log_file_path(const char *component, int64_t day, Uuid id) {
    return string_format(LOG_FOLDER "/%s/%s-%s.jsonl", day_text(day).text, component,
                         uuid_text(id).text);
}

static void append_text(Buffer *lines, const char *name, const char *text) {
    buffer_append_format(lines, ",\"%s\":", name);
    text_append_json(lines, slice_of_string(text));
}

void log_file_append(Buffer *lines, const LogEntry *entry, const LogOrigin *origin) {
    buffer_append_format(lines, "{\"version\":%d", LOG_FORMAT_VERSION);
    append_text(lines, "time", instant_text(entry->time_us).text);
    append_text(lines, "level", log_level_names[entry->level]);
    append_text(lines, "component", entry->component);
    append_text(lines, "message", entry->message);
    if (entry->hint[0] != '\0') {
        append_text(lines, "hint", entry->hint);
    }
    append_text(lines, "command", origin->command);
    append_text(lines, "user", origin->user);
    append_text(lines, "host", origin->host);
    buffer_append_format(lines, ",\"pid\":%" PRId64 "}\n", origin->pid);
}

static const char *text_member(const json_t *json, const char *name, Arena *arena) {
    const char *text = json_string_value(json_object_get(json, name));
    return text == NULL ? "" : arena_string(arena, text);
}

Status log_line_parse(Slice text, Arena *arena, LogLine *line, Error *error) {
    json_t *json = json_loadb((const char *)text.data, text.size, 0, NULL);
    long long version = json_integer_value(json_object_get(json, "version"));
    const char *time = text_member(json, "time", arena);
    size_t level =
        text_position(text_member(json, "level", arena), log_level_names, LOG_LEVEL_COUNT);
    *line = (LogLine){
        .entry = {.level = (LogLevel)level,
                  .component = text_member(json, "component", arena),
                  .message = text_member(json, "message", arena),
                  .hint = text_member(json, "hint", arena)},
        .origin = {.command = text_member(json, "command", arena),
                   .user = text_member(json, "user", arena),
                   .host = text_member(json, "host", arena),
                   .pid = json_integer_value(json_object_get(json, "pid"))},
    };
    json_decref(json);
    if (version > LOG_FORMAT_VERSION) {
        error_set(error, STATUS_UNSUPPORTED,
                  "a line has format version %lld, and this Varve reads version %d", version,
                  LOG_FORMAT_VERSION);
        return error_hint(error, "use a newer Varve");
    }
    if (version < 1 || level == LOG_LEVEL_COUNT ||
        !instant_is_valid(instant_parse(NULL, slice_of_string(time), &line->entry.time_us))) {
        return error_set(error, STATUS_CORRUPT, "a line is damaged");
    }
    return STATUS_OK;
}
