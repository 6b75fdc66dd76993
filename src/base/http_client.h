/* HTTP and HTTPS requests, on libcurl. Threads may share a client, which keeps its connections for
 * the next request. Redirects are not followed, and no message shows a URL's password or query. */
#pragma once

#include "base/buffer.h"

typedef struct HttpClient HttpClient;

/* Zero stands for the default. */
typedef struct {
    int64_t connect_timeout_us; /* 4 s; also how long a server that cannot be reached is tried */
    int64_t stall_timeout_us;   /* 30 s without a byte either way; in whole seconds */
    int max_attempts;           /* 4, of which no more than 3 may stall */
    const char *ca_file;        /* the system's authorities */
    bool is_direct;             /* never through the proxy of http_proxy; loopback never is */
} HttpClientOptions;

NEVER_NULL HttpClient *http_client_new(HttpClientOptions options);
/* Accepts NULL. */
void http_client_free(HttpClient *client);

/* A zeroed HttpAnswer is ready. Each request empties it first. */
typedef struct {
    int code;
    Buffer headers;
    Buffer body;
    int attempts; /* that were made, also when the request fails */
} HttpAnswer;

void http_answer_free(HttpAnswer *answer);
/* The value of the first header of that name, or null. */
Slice http_answer_header(const HttpAnswer *answer, const char *name);

/* It must be safe to repeat: an attempt whose answer is lost may have taken effect. */
typedef struct {
    const char *method;         /* NULL for GET */
    const char *url;            /* may hold user:password@, percent-encoded */
    const char *const *headers; /* "Name: value", up to a NULL; or NULL */
    Slice body;                 /* of a PUT or a POST */
    const char *user;           /* with `password`, for Basic or the signature; or NULL */
    const char *password;
    const char *aws_scope; /* "REGION:SERVICE" to sign as AWS does; or NULL */
    size_t max_body_bytes; /* of a 2xx answer. Another's body is cut at 64 KiB */
    /* Answers to try again, besides 408, 429 and 5xx; or NULL. */
    bool (*is_transient)(const HttpAnswer *answer);
    /* Asked about every second of a transfer; true ends it with STATUS_CANCELLED. Or NULL. */
    bool (*is_cancelled)(void *context);
    void *context;
} HttpCall;

/* Tries again, with backoff, after a failed connection, a time-out or a transient answer.
 * STATUS_OK means that there is an answer, of any code: the last attempt's. Otherwise it is
 * STATUS_UNAVAILABLE, STATUS_LIMIT for too long a body, or STATUS_USAGE for a bad URL or an
 * untrusted certificate. */
MUST_CHECK Status http_client_send(HttpClient *client, const HttpCall *call, HttpAnswer *answer,
                                   Error *error);
/* Whether the code is 408, 429 or a 5xx that may pass. */
bool http_code_is_transient(int code);

typedef struct {
    char text[320];
} ShownUrl;

/* For messages: without user, password and query. */
ShownUrl http_url_shown(const char *url);
/* Whether its host is localhost, NAME.localhost, 127.x.x.x or [::1]. */
bool http_url_is_loopback(const char *url);
/* Percent-encodes all but letters, digits, "-._~" and the characters of `kept`. */
void http_append_encoded(Buffer *out, Slice text, const char *kept);
