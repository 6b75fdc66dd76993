/* The rows that list consumer groups and their positions. */
#pragma once

#include "app/service/cell.h"
#include "stream/client/groups.h"

/* A group, with the range that each of its partitions has now. */
typedef struct {
    GroupState state;
    const PartitionRange **ranges; /* NULL where the partition is gone or stopped */
} GroupView;

MUST_CHECK Status group_view(Stream *stream, const char *group, Arena *arena, GroupView *view,
                             Error *error);
/* The records that are there for a group at `offset` to read. */
int64_t group_lag(int64_t offset, const PartitionRange *range);
/* Whether partition `i` is the first of its topic. */
bool group_begins_topic(const GroupState *state, size_t i);

extern const Columns group_columns, group_partition_columns;

MUST_CHECK Status group_row_put(const char *group, const GroupView *view, RowSink sink,
                                Error *error);
MUST_CHECK Status group_rows_put(Stream *stream, RowSink sink, Error *error);
/* Of one topic, or of all for NULL. */
MUST_CHECK Status group_partition_rows_put(const char *group, const GroupView *view,
                                           const char *topic, RowSink sink, Error *error);
/* Every group's partitions of one topic. */
MUST_CHECK Status group_position_rows_put(Stream *stream, const char *topic, RowSink sink,
                                          Error *error);
