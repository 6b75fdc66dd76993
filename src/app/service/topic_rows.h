/* The rows that list topics and their records. */
#pragma once

#include "app/service/cell.h"
#include "stream/client/admin.h"

typedef struct {
    int64_t records;
    int64_t size_bytes;
    int64_t held_records; /* that a table or group has yet to take */
    const char *holder;   /* one of those; or NULL */
} TopicTotals;

TopicTotals topic_totals(const DescribeRetentionResponse *retention);

extern const Columns topic_columns, partition_columns, record_columns;
enum { PARTITION_AGE_COLUMN = 6, PARTITION_COLUMN_COUNT = 12 };

MUST_CHECK Status topic_rows_put(Stream *stream, RowSink sink, Error *error);
void partition_row_fill(const char *topic, const RetentionPartition *partition,
                        Cell cells[PARTITION_COLUMN_COUNT]);
MUST_CHECK Status record_rows_put(const StreamChunk *chunk, RowSink sink, Error *error);
