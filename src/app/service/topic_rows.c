#include "app/service/topic_rows.h"

#include "base/clock.h"

static const char *const topic_names[] = {"topic", "partitions", "replicas", "records", "bytes"};
const Columns topic_columns = {topic_names, COUNT_OF(topic_names)};

static const char *const partition_names[PARTITION_COLUMN_COUNT] = {
    "topic", "partition", "start_offset", "end_offset", "bytes",  "segments", "oldest_age_seconds",
    "limit", "holder",    "hold_offset",  "held_bytes", "problem"};
const Columns partition_columns = {partition_names, PARTITION_COLUMN_COUNT};

static const char *const record_names[] = {"partition", "offset",  "timestamp",
                                           "key",       "headers", "value"};
const Columns record_columns = {record_names, COUNT_OF(record_names)};

TopicTotals topic_totals(const DescribeRetentionResponse *retention) {
    TopicTotals totals = {0};
    for (size_t p = 0; p < retention->partition_count; p++) {
        const RetentionPartition *partition = &retention->partitions[p];
        totals.records += partition->end_offset - partition->start_offset;
        totals.size_bytes += partition->size_bytes;
        int64_t held_records =
            partition->end_offset - MAX_OF(partition->hold_offset, partition->start_offset);
        if (partition->holder[0] != '\0' && held_records > 0) {
            totals.held_records += held_records;
            totals.holder = partition->holder;
        }
    }
    return totals;
}

Status topic_rows_put(Stream *stream, RowSink sink, Error *error) {
    Arena arena = {0};
    TopicSummaries topics = {0};
    Status status = stream_list_topics(stream, &arena, &topics, error);
    for (size_t i = 0; i < topics.count && status == STATUS_OK; i++) {
        const TopicSummary *topic = &topics.items[i];
        Arena scratch = {0};
        DescribeRetentionResponse retention;
        status = stream_describe_retention(stream, topic->name, &scratch, &retention, error);
        if (status == STATUS_OK) {
            TopicTotals totals = topic_totals(&retention);
            Cell cells[] = {cell_string(topic->name), cell_integer(topic->partition_count),
                            cell_integer(topic->replica_count), cell_integer(totals.records),
                            cell_size(totals.size_bytes)};
            status = row_sink_put(sink, cells, error);
        } else if (status == STATUS_NOT_FOUND) {
            status = STATUS_OK; /* deleted since it was listed */
        }
        arena_free(&scratch);
    }
    arena_free(&arena);
    return status;
}

static Cell text_or_null(const char *text) {
    return text[0] == '\0' ? cell_null() : cell_string(text);
}

void partition_row_fill(const char *topic, const RetentionPartition *partition,
                        Cell cells[PARTITION_COLUMN_COUNT]) {
    int64_t age_us = MAX_OF(clock_wall_us() - partition->oldest_arrival_ms * US_PER_MS, 0);
    const Cell row[PARTITION_COLUMN_COUNT] = {
        cell_string(topic),
        cell_integer(partition->index),
        cell_integer(partition->start_offset),
        cell_integer(partition->end_offset),
        cell_size(partition->size_bytes),
        cell_if_known(partition->segment_count),
        partition->oldest_arrival_ms < 0 ? cell_null() : cell_integer(age_us / US_PER_SECOND),
        text_or_null(partition->limit),
        text_or_null(partition->holder),
        cell_if_known(partition->hold_offset),
        cell_size(partition->held_bytes),
        text_or_null(partition->problem)};
    memcpy(cells, row, sizeof row);
}

Status record_rows_put(const StreamChunk *chunk, RowSink sink, Error *error) {
    Buffer headers = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < chunk->record_count && status == STATUS_OK; i++) {
        const Record *record = &chunk->records[i];
        headers.size = 0;
        record_append_headers_json(&headers, record->headers);
        Cell cells[] = {cell_integer(chunk->partition),       cell_integer(record->offset),
                        cell_timestamp(record->timestamp_ms), cell_bytes(record->key),
                        cell_json(buffer_slice(&headers)),    cell_bytes(record->value)};
        status = row_sink_put(sink, cells, error);
    }
    buffer_free(&headers);
    return status;
}
