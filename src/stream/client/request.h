/* What the administrative calls share. */
#pragma once

#include "stream/client/driver.h"

/* How long a broker may take over a change. */
enum { REQUEST_TIMEOUT_MS = 30000 };

MUST_CHECK static inline Status request_send(Stream *stream, StreamCall call, Arena *arena,
                                             Error *error) {
    return stream->driver->call(stream, call, arena, error);
}

/* The outcome for the `kind` ("topic", "group") called `name`. The broker's `message` may be NULL.
 */
MUST_CHECK Status request_outcome(int code, const char *message, const char *kind, const char *name,
                                  Error *error);
/* For a request about one thing, whose response holds `count` answers. */
MUST_CHECK Status request_expect_one(size_t count, Error *error);

/* Never creates the topic. Its partitions come in order. */
MUST_CHECK Status request_topic_metadata(Stream *stream, const char *topic, Arena *arena,
                                         MetadataTopic *metadata, Error *error);

/* For qsort and bsearch, over strings or structs that begin with one. */
static inline int compare_by_leading_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
