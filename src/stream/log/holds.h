/* Who still needs which offsets of a topic, as its hold sources last said. */
#pragma once

#include "stream/log/partition.h"

typedef struct {
    const char *holder; /* NULL for none; valid while the topic's lock is held */
    int64_t offset;     /* the first that is needed; INT64_MAX for none */
} Hold;

typedef struct {
    Hold table;
    Hold group;
    int64_t archived_offset; /* of the table that is furthest on */
} PartitionHolds;

/* Blocks. Asks the sources and keeps their answer with the topic. */
void holds_collect(LogTopic *topic);
/* Blocks, unless they have been asked before. */
void holds_collect_once(LogTopic *topic);
/* Stops the partition if it ends before what a table has archived. */
void holds_check_end(Partition *partition);
void holds_free(LogHolds *holds);

/* Needs the topic's lock. A partition that has not been asked about is wholly held, by no one. */
PartitionHolds holds_of(const Partition *partition);

static inline Hold holds_lowest(PartitionHolds holds) {
    return holds.group.offset < holds.table.offset ? holds.group : holds.table;
}
