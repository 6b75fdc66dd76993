#include "jobs/archive/reuse_search.h"

#include <stdlib.h>

#include "jobs/archive/reuse_watch.h"
#include "jobs/rows/attributes.h"
#include "stream/client/groups.h"
#include "table/part/part_reader.h"

/* Once records differ all later ones do, so the latest are enough. */
enum { MOST_COMPARED = 1 << 20 };
#define READ_TIMEOUT_US (60 * US_PER_SECOND)
#define NO_TIME INT64_MIN

typedef struct {
    const ArchiveContext *context;
    const Table *table;
    Arena arena;
    TopicState topic;
    Schema schema;
    PartList parts;
} Search;

/* Of one partition's offsets [first_offset, next_offset). */
typedef struct {
    int32_t partition;
    int64_t first_offset;
    int64_t next_offset;
    int64_t *times_us;   /* of the topic's records */
    int64_t last_same;   /* or -1 */
    int64_t first_other; /* or INT64_MAX */
} Comparison;

static Status read_times(Search *search, Comparison *comparison, Error *error) {
    const TopicState *topic = &search->topic;
    StreamReader *reader = NULL;
    Status status =
        stream_reader_open_partition(search->context->stream, topic, comparison->partition,
                                     comparison->first_offset, &reader, error);
    StreamChunk chunk = {0};
    while (status == STATUS_OK && chunk.next_offset < comparison->next_offset) {
        status = stream_reader_next(reader, READ_TIMEOUT_US, &chunk, error);
        for (size_t i = 0; status == STATUS_OK && i < chunk.record_count; i++) {
            const Record *record = &chunk.records[i];
            int64_t time_us = 0;
            if (record->offset < comparison->next_offset) {
                comparison->times_us[record->offset - comparison->first_offset] =
                    record_time(record, &time_us) ? time_us : NO_TIME;
            }
        }
        if (status == STATUS_OK && chunk.is_gap) {
            comparison->first_offset = comparison->next_offset; /* retention has been quicker */
            break;
        }
    }
    stream_reader_close(reader);
    return status == STATUS_END
               ? error_set(error, STATUS_UNAVAILABLE, "topic \"%s\" does not deliver its records",
                           topic->name)
               : status;
}

static void compare_row(Comparison *comparison, int64_t offset, int64_t time_us) {
    if (offset < comparison->first_offset || offset >= comparison->next_offset) {
        return;
    }
    if (comparison->times_us[offset - comparison->first_offset] == time_us) {
        comparison->last_same = MAX_OF(comparison->last_same, offset);
    } else {
        comparison->first_other = MIN_OF(comparison->first_other, offset);
    }
}

static Status compare_part(Search *search, const Part *part, Comparison *comparison, Error *error) {
    const Schema *schema = &search->schema;
    Batch batch = batch_new(schema);
    bool *wanted = memory_zeroed(schema->count, sizeof *wanted);
    int32_t partition = schema_find_path(schema, COLUMN_NAME_PARTITION);
    int32_t offset = schema_find_path(schema, COLUMN_NAME_OFFSET);
    int32_t time = schema_find_path(schema, COLUMN_NAME_TIMESTAMP);
    wanted[partition] = wanted[offset] = wanted[time] = true;
    ScanRequest request = {.batch = &batch, .wanted = wanted};
    PartReader *reader = part_reader_new(search->context->store, part);
    Status status = part_scan_begin(reader, &request, error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        const Column *times = &batch.columns[time];
        for (size_t row = 0; row < batch.row_count; row++) {
            if (batch.columns[partition].integers[row] == comparison->partition) {
                compare_row(comparison, batch.columns[offset].integers[row],
                            times->present[row] != 0 ? times->integers[row] : NO_TIME);
            }
        }
    }
    part_reader_free(reader);
    free(wanted);
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

static Status search_partition(Search *search, int32_t partition, int64_t group_offset,
                               int64_t position, Error *error) {
    PartitionRange range = search->topic.partitions[partition];
    int64_t first_doubted = MAX_OF(group_offset, range.start_offset);
    Comparison comparison = {.partition = partition,
                             .next_offset = MIN_OF(position, range.end_offset),
                             .last_same = -1,
                             .first_other = INT64_MAX};
    comparison.first_offset = MAX_OF(first_doubted, comparison.next_offset - MOST_COMPARED);
    if (range.is_stopped || comparison.first_offset >= comparison.next_offset) {
        return STATUS_OK;
    }
    comparison.times_us =
        memory_zeroed((size_t)(comparison.next_offset - comparison.first_offset), sizeof(int64_t));
    Status status = read_times(search, &comparison, error);
    SourceRange compared = {.incarnation = search->topic.incarnation,
                            .partition = partition,
                            .first_offset = comparison.first_offset,
                            .next_offset = comparison.next_offset};
    for (size_t i = 0; i < search->parts.count && status == STATUS_OK; i++) {
        const Part *part = &search->parts.items[i];
        if (sources_overlap(part->sources, part->source_count, compared)) {
            status = compare_part(search, part, &comparison, error);
        }
    }
    free(comparison.times_us);
    if (status != STATUS_OK || comparison.first_other == INT64_MAX) {
        return status;
    }
    int64_t first = MIN_OF(MAX_OF(comparison.last_same + 1, first_doubted), comparison.first_other);
    return reuse_report(search->context->catalog, search->table,
                        (Reuse){search->topic.incarnation, partition, first, position}, error);
}

static Status search_topic(Search *search, Error *error) {
    const ArchiveContext *context = search->context;
    const Table *table = search->table;
    const TopicState *topic = &search->topic;
    GroupState group = {0};
    const char *name =
        table_group_name(table->definition.project, table->definition.name, &search->arena);
    Status status = stream_describe_group(context->stream, name, &search->arena, &group, error);
    int64_t *positions =
        arena_zeroed(&search->arena, (size_t)topic->partition_count, sizeof *positions);
    if ((status != STATUS_OK && status != STATUS_NOT_FOUND) ||
        catalog_load_positions(context->catalog, table->id, topic->incarnation,
                               topic->partition_count, positions, error) != STATUS_OK) {
        return error->status;
    }
    const int64_t *group_offsets = group_offsets_in(&group, topic, &search->arena);
    status = catalog_load_parts(context->catalog, table->id, INT64_MIN, INT64_MAX, &search->arena,
                                &search->schema, &search->parts, error);
    for (int32_t p = 0; p < topic->partition_count && status == STATUS_OK; p++) {
        status = search_partition(search, p, group_offsets[p], positions[p], error);
    }
    return status;
}

Status reuse_search(const ArchiveContext *context, const Table *table, Error *error) {
    Search search = {.context = context, .table = table};
    Status status = stream_topic_survey(context->stream, table->definition.topic, &search.arena,
                                        &search.topic, error);
    if (status == STATUS_OK) {
        status = search_topic(&search, error);
    } else if (status == STATUS_NOT_FOUND) {
        status = STATUS_OK;
    }
    schema_free(&search.schema);
    arena_free(&search.arena);
    return status;
}
