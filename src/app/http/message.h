/* A request and its reply, apart from the connection that they travel on. */
#pragma once

#include "base/buffer.h"

typedef enum {
    CODE_OK = 200,
    CODE_NO_CONTENT = 204,
    CODE_FORBIDDEN = 403,
    CODE_NOT_FOUND = 404,
    CODE_METHOD_NOT_ALLOWED = 405,
    CODE_NOT_ACCEPTABLE = 406,
    CODE_INTERNAL_ERROR = 500,
    CODE_UNAVAILABLE = 503,
} HttpCode;

typedef enum { METHOD_GET, METHOD_HEAD, METHOD_OTHER } HttpMethod;

/* `path` and `query` are as they were sent, still percent-encoded. */
typedef struct {
    HttpMethod method;
    const char *path;
    const char *query; /* or empty */
} HttpRequest;

typedef struct {
    HttpCode code;
    Buffer body;
} HttpReply;
