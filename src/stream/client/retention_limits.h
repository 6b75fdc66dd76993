/* What a broker that cannot hold retention will delete, and how soon. */
#pragma once

#include "stream/client/stream.h"

/* -1 where there is none, as for a topic that is only compacted. */
typedef struct {
    int64_t age_ms;
    int64_t size_bytes; /* of each partition */
} RetentionLimits;

/* After a failure `limits` is as it was. */
MUST_CHECK Status retention_limits_load(Stream *stream, const char *topic, RetentionLimits *limits,
                                        Error *error);

/* How long until retention may delete a record at or after `offsets[p]` in any partition `p`: 0 if
 * it may now, and INT64_MAX if there is none or no limit. The age limit is exact for that record;
 * the size limit supposes that records go on arriving as they have since. */
MUST_CHECK Status stream_retention_left(Stream *stream, const TopicState *topic,
                                        const int64_t *offsets, int64_t *left_us, Error *error);
