#include "stream/wire/segment_facts.h"

/* clang-format off */
const WireLayout list_segments_request_layout = WIRE_LAYOUT(ListSegmentsRequest,
    WIRE_FIELD(ListSegmentsRequest, topic),
    WIRE_FIELD(ListSegmentsRequest, partition),
    WIRE_FIELD(ListSegmentsRequest, offset));

static const WireLayout segment_facts_layout = WIRE_LAYOUT(SegmentFacts,
    WIRE_FIELD(SegmentFacts, next_offset),
    WIRE_FIELD(SegmentFacts, size_bytes),
    WIRE_FIELD(SegmentFacts, remaining_bytes),
    WIRE_FIELD(SegmentFacts, max_timestamp_ms),
    WIRE_FIELD(SegmentFacts, age_ms));

const WireLayout segment_listing_layout = WIRE_LAYOUT(SegmentListing,
    WIRE_FIELD(SegmentListing, error_code),
    WIRE_LIST(SegmentListing, items, count, segment_facts_layout));
/* clang-format on */
