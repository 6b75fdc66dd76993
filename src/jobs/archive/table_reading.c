#include "jobs/archive/table_reading.h"

#include "base/clock.h"

static Status load_offsets(const Reading *reading, Catalog *catalog, const Table *table,
                           Arena *arena, int64_t **offsets, Error *error) {
    const TopicState *topic = &reading->topic;
    *offsets = arena_zeroed(arena, (size_t)topic->partition_count, sizeof **offsets);
    return catalog_load_positions(catalog, table->id, topic->incarnation, topic->partition_count,
                                  *offsets, error);
}

Status reading_begin(Reading *reading, Stream *stream, Catalog *catalog, const Table *table,
                     ArchiveLane lane, const Membership *membership, Error *error) {
    const TableDefinition *definition = &table->definition;
    reading->reuses = (ReuseWatch){stream, table, &reading->topic, NULL};
    if (stream_topic_outline(stream, definition->topic, &reading->arena, &reading->topic, error) !=
            STATUS_OK ||
        load_offsets(reading, catalog, table, &reading->arena, &reading->flushed_offsets, error) !=
            STATUS_OK ||
        reuse_watch_begin(&reading->reuses, catalog, &reading->arena, error) != STATUS_OK) {
        return error->status;
    }
    Schema schema = {0};
    Status status = catalog_load_schema(catalog, table->id, &schema, error);
    if (status == STATUS_OK) {
        status = row_builder_new(definition, &schema, &reading->gathered.rows, error);
    }
    schema_free(&schema);
    if (status != STATUS_OK) {
        return status;
    }
    reading->gathered.offsets = offset_tally_new(
        reading->topic.incarnation, reading->flushed_offsets, reading->topic.partition_count);
    for (int32_t p = 0; p < reading->topic.partition_count; p++) {
        if (!archive_lane_has(lane, p) ||
            (membership != NULL && !membership_has_partition(membership, p))) {
            reading->flushed_offsets[p] = -1;
        }
    }
    reading->is_unreadable =
        arena_zeroed(&reading->arena, (size_t)reading->topic.partition_count, sizeof(bool));
    reading->reviewed_us = clock_steady_us();
    return stream_reader_open(stream, &reading->topic, reading->flushed_offsets, &reading->reader,
                              error);
}

void reading_forget(Reading *reading) {
    if (reading->reader != NULL) {
        stream_reader_close(reading->reader);
    }
    row_builder_free(reading->gathered.rows);
    buffer_free(&reading->gathered.reject_lines);
    offset_tally_free(&reading->gathered.offsets);
    arena_free(&reading->arena);
    *reading = (Reading){0};
}

Status reading_check_not_overtaken(const Reading *reading, Catalog *catalog, const Table *table,
                                   Error *error) {
    Arena arena = {0};
    int64_t *offsets = NULL;
    Status status = load_offsets(reading, catalog, table, &arena, &offsets, error);
    for (int32_t p = 0; p < reading->topic.partition_count && status == STATUS_OK; p++) {
        if (reading->flushed_offsets[p] >= 0 && reading->flushed_offsets[p] != offsets[p]) {
            status = error_set(error, STATUS_CONFLICT, "another worker has archived these records");
        }
    }
    arena_free(&arena);
    return status;
}

int64_t reading_offsets_left(const Reading *reading, ArchiveLane lane, const TopicState *goal) {
    if (reading->reader != NULL && !uuid_equal(reading->topic.incarnation, goal->incarnation)) {
        return -1;
    }
    const OffsetTally *offsets = &reading->gathered.offsets;
    int64_t left = 0;
    for (int32_t i = 0; i < goal->partition_count; i++) {
        bool is_read = i < offsets->partition_count;
        if (!archive_lane_has(lane, i) || (is_read && reading->is_unreadable[i])) {
            continue;
        }
        int64_t next_offset = is_read ? offsets->partitions[i].span.next_offset : 0;
        left += goal->partitions[i].is_stopped
                    ? 1
                    : MAX_OF(goal->partitions[i].end_offset - next_offset, 0);
    }
    return left;
}
