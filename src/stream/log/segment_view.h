/* A segment as it was at one moment, open for reading. Appends and retention do not disturb it. */
#pragma once

#include "stream/log/partition.h"

typedef struct {
    Partition *partition;
    Segment segment;
    CachedFile *file;
} SegmentView;

/* STATUS_END if retention or a deletion took the segment since `segment` was copied. */
MUST_CHECK Status segment_view_open(SegmentView *view, Partition *partition, Segment segment,
                                    Error *error);
void segment_view_close(SegmentView *view);

/* A walk from the last indexed batch that leads to `target`. Mends the index if need be. */
SegmentWalk segment_view_walk(const SegmentView *view, IndexKey key, int64_t target);
