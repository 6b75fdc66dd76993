/* The segments of a partition. Only a broker that gives their count can list them. */
#pragma once

#include "stream/client/stream.h"
#include "stream/wire/segment_facts.h"

/* The next few that end after `offset`, oldest first; none after the last. */
MUST_CHECK Status stream_list_segments(Stream *stream, const char *topic, int32_t partition,
                                       int64_t offset, Arena *arena, SegmentListing *listing,
                                       Error *error);
