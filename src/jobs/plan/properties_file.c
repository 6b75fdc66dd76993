#include "jobs/plan/properties_file.h"

#include <ctype.h>

#include "base/text.h"
#include "config/yaml_text.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_PROPERTIES = 10000 };
#define BLANKS " \t\f"

/* Moves `*text` past one logical line and puts that in `line`: empty for a comment. */
static void take_line(const char **text, Buffer *line) {
    line->size = 0;
    bool is_continued = true;
    for (bool is_first = true; is_continued && **text != '\0'; is_first = false) {
        const char *start = *text + strspn(*text, BLANKS);
        size_t size = strcspn(start, "\n");
        *text = start + size + (start[size] == '\n');
        if (is_first && strchr("#!;", start[0]) != NULL) {
            return;
        }
        size_t backslashes = 0;
        while (backslashes < size && start[size - 1 - backslashes] == '\\') {
            backslashes++;
        }
        is_continued = backslashes % 2 == 1;
        buffer_append(line, start, size - is_continued);
    }
}

/* `text` is just past a backslash. Returns what follows the escape. */
static const char *take_escape(const char *text, Buffer *out) {
    uint32_t code_point = 0;
    size_t digits = 0;
    for (; text[0] == 'u' && digits < 4 && hex_digit_value((uint8_t)text[1 + digits]) >= 0;
         digits++) {
        code_point = code_point * 16 + (uint32_t)hex_digit_value((uint8_t)text[1 + digits]);
    }
    if (digits == 4) {
        utf8_append(out, code_point);
        return text + 5;
    }
    buffer_append_byte(out, strchr("tnrf", text[0]) != NULL ? ' ' : (uint8_t)text[0]);
    return text + 1;
}

/* Up to the first of `stops`, unescaped, and without the blanks and quotes around it. */
static const char *take_word(const char **text, const char *stops, Arena *arena) {
    Buffer word = {0};
    const char *at = *text;
    while (*at != '\0' && strchr(stops, *at) == NULL) {
        if (*at == '\\' && at[1] != '\0') {
            at = take_escape(at + 1, &word);
        } else {
            buffer_append_byte(&word, (uint8_t)*at++);
        }
    }
    *text = at;
    while (word.size > 0 && strchr(BLANKS "\"',;", word.data[word.size - 1]) != NULL) {
        word.size--;
    }
    const char *start = buffer_string(&word);
    const char *copy = arena_string(arena, start + strspn(start, BLANKS "\"'"));
    buffer_free(&word);
    return copy;
}

/* KAFKA_ENABLE_IDEMPOTENCE, enable-idempotence and Spring's properties[enable.idempotence] are all
 * meant as the dotted name. */
static const char *dotted(const char *name, Arena *arena) {
    char *plain = arena_zeroed(arena, strlen(name) + 1, 1);
    size_t size = 0;
    for (; *name != '\0'; name++) {
        if (strchr("._-[", *name) == NULL && *name != ']') {
            plain[size++] = (char)tolower((unsigned char)*name);
        } else if (*name != ']' && size > 0 && plain[size - 1] != '.') {
            plain[size++] = '.';
        }
    }
    return plain;
}

/* A producer's own setting beats one for all of an application's clients, wherever each stands. */
static const char *without_prefix(const char *name, bool *is_producers_own) {
    static const char *const prefixes[] = {"spring.",   "kafka.",      "producer.",
                                           "override.", "properties.", "topic."};
    *is_producers_own = false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) {
            name += strlen(prefixes[i]);
            *is_producers_own |= strcmp(prefixes[i], "producer.") == 0;
        }
    }
    return name;
}

static void add_line(const char *line, PropertyList *shared, PropertyList *own, Arena *arena) {
    bool is_producers_own = false;
    line += strncmp(line, "export ", strlen("export ")) == 0 ? strlen("export ") : 0;
    const char *name =
        without_prefix(dotted(take_word(&line, BLANKS "=:", arena), arena), &is_producers_own);
    line += strspn(line, BLANKS);
    line += *line == '=' || *line == ':';
    /* No setting that is judged has a "#" in its value, so that starts a remark. */
    const char *value = take_word(&line, "#", arena);
    if (name[0] != '\0') {
        properties_set(is_producers_own ? own : shared, name, value, arena);
    }
}

/* Puts each member of JSON's objects on a line, where it reads like a property. */
static const char *json_as_lines(const char *json, Arena *arena) {
    char *text = arena_zeroed(arena, strlen(json) + 1, 1);
    bool is_quoted = false;
    bool is_escaped = false;
    for (size_t i = 0; json[i] != '\0'; i++) {
        text[i] = json[i];
        if (!is_quoted && strchr("{,}", json[i]) != NULL) {
            text[i] = '\n';
        }
        is_quoted ^= json[i] == '"' && !is_escaped;
        is_escaped = json[i] == '\\' && !is_escaped;
    }
    return text;
}

Status properties_file_read(const char *path, Arena *arena, PropertyList *properties,
                            Error *error) {
    Slice content;
    if (yaml_text_read(path, MAX_FILE_BYTES, arena, &content, error) != STATUS_OK) {
        return error->status;
    }
    const char *text = arena_copy(arena, content);
    char first = text[strspn(text, BLANKS "\n")];
    if (strlen(text) != content.size || first == '<') {
        error_set(error, STATUS_USAGE, "%s is not a properties file: it is %s", path,
                  first == '<' ? "XML" : "not text");
        return error_hint(error, "give a file with lines such as acks=all");
    }
    text = first == '{' ? json_as_lines(text, arena) : text;
    PropertyList own = {0};
    Buffer line = {0};
    *properties = (PropertyList){0};
    while (*text != '\0' && properties->count + own.count <= MAX_PROPERTIES) {
        take_line(&text, &line);
        add_line(buffer_string(&line), properties, &own, arena);
    }
    buffer_free(&line);
    if (*text != '\0') {
        return error_set(error, STATUS_USAGE, "%s has more than %d settings", path, MAX_PROPERTIES);
    }
    for (size_t i = 0; i < own.count; i++) {
        properties_set(properties, own.items[i].name, own.items[i].value, arena);
    }
    return STATUS_OK;
}
