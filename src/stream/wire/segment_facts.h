/* Varve's own request for what retention goes by in each segment of a partition. */
#pragma once

#include "stream/wire/codec.h"

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t offset; /* segments that end by here are left out */
} ListSegmentsRequest;

typedef struct {
    int64_t next_offset;
    int64_t size_bytes;
    int64_t remaining_bytes; /* of all later segments */
    int64_t max_timestamp_ms;
    int64_t age_ms;
} SegmentFacts;

/* The response. It may stop short of the partition's end, so ask again until it is empty. */
typedef struct {
    int16_t error_code;
    SegmentFacts *items;
    size_t count;
} SegmentListing;

extern const WireLayout list_segments_request_layout, segment_listing_layout;
