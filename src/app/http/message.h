/* A request and its reply, apart from the connection that they travel on. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef enum {
    CODE_OK = 200,
    CODE_ACCEPTED = 202,
    CODE_NO_CONTENT = 204,
    CODE_BAD_REQUEST = 400,
    CODE_UNAUTHORIZED = 401,
    CODE_FORBIDDEN = 403,
    CODE_NOT_FOUND = 404,
    CODE_METHOD_NOT_ALLOWED = 405,
    CODE_NOT_ACCEPTABLE = 406,
    CODE_REQUEST_TIMEOUT = 408,
    CODE_CONFLICT = 409,
    CODE_TOO_LARGE = 413,
    CODE_UNPROCESSABLE = 422,
    CODE_HEAD_TOO_LARGE = 431,
    CODE_INTERNAL_ERROR = 500,
    CODE_UNAVAILABLE = 503,
    CODE_OUT_OF_TIME = 504,
} HttpCode;

const char *http_code_phrase(HttpCode code);

typedef enum { METHOD_GET, METHOD_HEAD, METHOD_POST, METHOD_OTHER } HttpMethod;

/* `path` and `query` are as they were sent, still percent-encoded. A header that was not sent is
 * NULL. */
typedef struct {
    HttpMethod method;
    const char *path;
    const char *query; /* or empty */
    const char *host;
    const char *origin;
    const char *authorization;
    const char *fetch_site; /* Sec-Fetch-Site and Sec-Fetch-Mode, which a browser adds */
    const char *fetch_mode;
    int64_t body_bytes; /* unless it is chunked */
    bool is_chunked;
    bool expects_continue;
    bool is_last; /* on its connection */
} HttpRequest;

typedef struct {
    HttpCode code;
    const char *content_type; /* NULL for JSON */
    Buffer headers;           /* further lines, which never hold users' text */
    Buffer body;
} HttpReply;

HttpReply http_text_reply(HttpCode code, const char *text);
/* Appends `"error":{...}`. */
void http_append_error(Buffer *out, HttpCode code, const Error *error);
HttpReply http_error_reply(HttpCode code, const Error *error);
/* A 405. `allowed` is the Allow header. */
HttpReply http_method_refusal(const char *allowed);
void http_reply_free(HttpReply *reply);

enum { PATH_MAX_NAMES = 2 };

/* Whether `path` has the form of `pattern`, where "{name}" stands for any one segment. Those are
 * decoded once the path has been split, so a %2F stays inside its name, and may hold any bytes. */
bool http_path_matches(const char *pattern, const char *path, Arena *arena,
                       Slice names[PATH_MAX_NAMES]);

/* Both are decoded, and end in a NUL, which they may also contain. */
typedef struct {
    Slice name;
    Slice value;
} HttpParameter;

/* Takes the first parameter off `*query`. False at the end. */
bool http_next_parameter(const char **query, Arena *arena, HttpParameter *parameter);
