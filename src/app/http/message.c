#include "app/http/message.h"

#include "base/text.h"

typedef struct {
    HttpCode code;
    const char *phrase;
    const char *name; /* for programs, in an error */
} CodeWords;

static const CodeWords code_words[] = {
    {CODE_OK, "OK", NULL},
    {CODE_ACCEPTED, "Accepted", NULL},
    {CODE_NO_CONTENT, "No Content", NULL},
    {CODE_BAD_REQUEST, "Bad Request", "bad_request"},
    {CODE_UNAUTHORIZED, "Unauthorized", "unauthorized"},
    {CODE_FORBIDDEN, "Forbidden", "forbidden"},
    {CODE_NOT_FOUND, "Not Found", "not_found"},
    {CODE_METHOD_NOT_ALLOWED, "Method Not Allowed", "method_not_allowed"},
    {CODE_NOT_ACCEPTABLE, "Not Acceptable", NULL},
    {CODE_REQUEST_TIMEOUT, "Request Timeout", "too_slow"},
    {CODE_CONFLICT, "Conflict", "conflict"},
    {CODE_TOO_LARGE, "Content Too Large", "too_large"},
    {CODE_UNPROCESSABLE, "Unprocessable Content", "limit"},
    {CODE_HEAD_TOO_LARGE, "Request Header Fields Too Large", "too_large"},
    {CODE_INTERNAL_ERROR, "Internal Server Error", "failed"},
    {CODE_UNAVAILABLE, "Service Unavailable", "unavailable"},
    {CODE_OUT_OF_TIME, "Gateway Timeout", "timeout"},
};

static const CodeWords *words_of(HttpCode code) {
    size_t i = 0;
    while (code_words[i].code != code) {
        i++;
        ASSERT(i < COUNT_OF(code_words));
    }
    return &code_words[i];
}

const char *http_code_phrase(HttpCode code) {
    return words_of(code)->phrase;
}

HttpReply http_text_reply(HttpCode code, const char *text) {
    HttpReply reply = {.code = code, .content_type = "text/plain; charset=utf-8"};
    buffer_append_format(&reply.body, "%s\n", text);
    return reply;
}

void http_append_error(Buffer *out, HttpCode code, const Error *error) {
    buffer_append_format(out, "\"error\":{\"code\":\"%s\",\"message\":", words_of(code)->name);
    text_append_json(out, slice_of_string(error->message));
    if (error->hint[0] != '\0') {
        buffer_append_string(out, ",\"hint\":");
        text_append_json(out, slice_of_string(error->hint));
    }
    buffer_append_byte(out, '}');
}

HttpReply http_error_reply(HttpCode code, const Error *error) {
    HttpReply reply = {.code = code};
    buffer_append_byte(&reply.body, '{');
    http_append_error(&reply.body, code, error);
    buffer_append_string(&reply.body, "}\n");
    return reply;
}

HttpReply http_method_refusal(const char *allowed) {
    Error error;
    error_set(&error, STATUS_USAGE, "this path takes only %s", allowed);
    HttpReply reply = http_error_reply(CODE_METHOD_NOT_ALLOWED, &error);
    buffer_append_format(&reply.headers, "Allow: %s\r\n", allowed);
    return reply;
}

void http_reply_free(HttpReply *reply) {
    buffer_free(&reply->headers);
    buffer_free(&reply->body);
}

/* A % that no two digits follow stands for itself. */
static Slice percent_decode(Slice text, bool has_plus_for_space, Arena *arena) {
    uint8_t *decoded = arena_zeroed(arena, text.size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '%' && text.size - i > 2 && hex_digit_value(text.data[i + 1]) >= 0 &&
            hex_digit_value(text.data[i + 2]) >= 0) {
            byte = (uint8_t)(hex_digit_value(text.data[i + 1]) * 16 +
                             hex_digit_value(text.data[i + 2]));
            i += 2;
        } else if (byte == '+' && has_plus_for_space) {
            byte = ' ';
        }
        decoded[size++] = byte;
    }
    return slice_of(decoded, size);
}

bool http_path_matches(const char *pattern, const char *path, Arena *arena,
                       Slice names[PATH_MAX_NAMES]) {
    Slice found[PATH_MAX_NAMES] = {0};
    size_t count = 0;
    while (*pattern == '/' && *path == '/') {
        Slice wanted = slice_of(pattern + 1, strcspn(pattern + 1, "/"));
        Slice given = slice_of(path + 1, strcspn(path + 1, "/"));
        if (pattern[1] == '{') {
            ASSERT(count < PATH_MAX_NAMES);
            found[count++] = given;
        } else if (!slice_equal(wanted, given)) {
            return false;
        }
        pattern += 1 + wanted.size;
        path += 1 + given.size;
    }
    if (*pattern != '\0' || *path != '\0') {
        return false;
    }
    for (size_t i = 0; i < PATH_MAX_NAMES; i++) {
        names[i] = i < count ? percent_decode(found[i], false, arena) : (Slice){0};
    }
    return true;
}

bool http_next_parameter(const char **query, Arena *arena, HttpParameter *parameter) {
    const char *start = *query + strspn(*query, "&");
    size_t size = strcspn(start, "&");
    size_t name_size = strcspn(start, "&=");
    size_t value_start = MIN_OF(name_size + 1, size);
    parameter->name = percent_decode(slice_of(start, name_size), true, arena);
    parameter->value =
        percent_decode(slice_of(start + value_start, size - value_start), true, arena);
    *query = start + size;
    return size > 0;
}
