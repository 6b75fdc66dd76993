#include "app/http/request_head.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define TOKEN_BYTES "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum { MAX_LENGTH_DIGITS = 18 };

/* The headers that only say how the message travels. */
typedef struct {
    bool is_version_1_1;
    const char *length;
    const char *encoding;
    const char *expectation;
} Framing;

static Status malformed(Error *error, const char *problem) {
    return error_set(error, STATUS_INVALID, "the request is not valid HTTP/1.1: %s", problem);
}

static bool has_stray_control(Slice head) {
    for (size_t i = 0; i < head.size; i++) {
        uint8_t byte = head.data[i];
        if (byte == '\r' && i + 1 < head.size && head.data[i + 1] == '\n') {
            i++;
        } else if ((byte < ' ' && byte != '\t') || byte == 0x7f) {
            return true;
        }
    }
    return false;
}

/* Cuts the first line off `*rest`; NULL at the end. */
static char *take_line(char **rest) {
    char *line = *rest;
    char *end = strchr(line, '\r');
    if (end == NULL) {
        return NULL;
    }
    *end = '\0';
    *rest = end + 2;
    return line;
}

static Status parse_request_line(char *line, HttpRequest *request, Framing *framing, Error *error) {
    static const char *const methods[METHOD_OTHER] = {
        [METHOD_GET] = "GET", [METHOD_HEAD] = "HEAD", [METHOD_POST] = "POST"};
    const char *method = strsep(&line, " ");
    char *target = strsep(&line, " ");
    if (line == NULL || *method == '\0' || method[strspn(method, TOKEN_BYTES)] != '\0' ||
        *target != '/' || strchr(target, '\t') != NULL ||
        (strcmp(line, "HTTP/1.1") != 0 && strcmp(line, "HTTP/1.0") != 0)) {
        return malformed(error, "its first line must be METHOD /PATH HTTP/1.1");
    }
    framing->is_version_1_1 = strcmp(line, "HTTP/1.1") == 0;
    request->method = (HttpMethod)text_position(method, methods, METHOD_OTHER);
    request->path = strsep(&target, "?");
    request->query = target != NULL ? target : "";
    return STATUS_OK;
}

static char *trim(char *value) {
    value += strspn(value, " \t");
    for (size_t size = strlen(value); size > 0 && strchr(" \t", value[size - 1]) != NULL; size--) {
        value[size - 1] = '\0';
    }
    return value;
}

static Status parse_header(char *line, HttpRequest *request, Framing *framing, Error *error) {
    const struct {
        const char *name;
        const char **value;
    } known[] = {{"Host", &request->host},
                 {"Origin", &request->origin},
                 {"Authorization", &request->authorization},
                 {"Sec-Fetch-Site", &request->fetch_site},
                 {"Sec-Fetch-Mode", &request->fetch_mode},
                 {"Content-Length", &framing->length},
                 {"Transfer-Encoding", &framing->encoding},
                 {"Expect", &framing->expectation}};
    size_t name_size = strspn(line, TOKEN_BYTES);
    if (name_size == 0 || line[name_size] != ':') {
        return malformed(error, "a header must be one line of the form Name: value");
    }
    line[name_size] = '\0';
    const char *value = trim(line + name_size + 1);
    request->is_last |= strcasecmp(line, "Connection") == 0 && strcasestr(value, "close") != NULL;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(line, known[i].name) != 0) {
            continue;
        }
        if (*known[i].value != NULL) {
            return error_set(error, STATUS_INVALID, "the request has two %s headers",
                             known[i].name);
        }
        *known[i].value = value;
    }
    return STATUS_OK;
}

static Status settle_framing(const Framing *framing, HttpRequest *request, Error *error) {
    if (framing->is_version_1_1 && request->host == NULL) {
        return malformed(error, "it has no Host");
    }
    if (framing->encoding != NULL && (framing->length != NULL || !framing->is_version_1_1 ||
                                      strcasecmp(framing->encoding, "chunked") != 0)) {
        return malformed(error, "Transfer-Encoding can only be chunked, without a Content-Length");
    }
    if (framing->length != NULL) {
        size_t digits = strspn(framing->length, "0123456789");
        if (digits == 0 || digits > MAX_LENGTH_DIGITS || framing->length[digits] != '\0') {
            return malformed(error, "Content-Length must be a number of bytes");
        }
        request->body_bytes = strtoll(framing->length, NULL, 10);
    }
    request->is_chunked = framing->encoding != NULL;
    request->is_last |= !framing->is_version_1_1;
    request->expects_continue = framing->is_version_1_1 && framing->expectation != NULL &&
                                strcasecmp(framing->expectation, "100-continue") == 0;
    return STATUS_OK;
}

Status request_head_parse(Slice head, Arena *arena, HttpRequest *request, Error *error) {
    *request = (HttpRequest){0};
    Framing framing = {0};
    char *rest = arena_copy(arena, head);
    char *line = has_stray_control(head) ? NULL : take_line(&rest);
    if (line == NULL) {
        return malformed(error, "it has a control character, or a line that does not end in CRLF");
    }
    Status status = parse_request_line(line, request, &framing, error);
    while (status == STATUS_OK && (line = take_line(&rest)) != NULL) {
        status = parse_header(line, request, &framing, error);
    }
    return status == STATUS_OK ? settle_framing(&framing, request, error) : status;
}
