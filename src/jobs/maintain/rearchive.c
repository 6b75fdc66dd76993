#include "jobs/maintain/rearchive.h"
#include "jobs/archive/column_values.h"

#include <stdlib.h>

#include "jobs/archive/reject_file.h"
#include "jobs/maintain/offset_set.h"
#include "jobs/rows/row_builder.h"
#include "table/catalog/reuses.h"
#include "table/part/part_reader.h"
#include "table/part/part_writer.h"
#include "table/part/source_tally.h"

#define READ_TIMEOUT_US (100 * US_PER_MS)
#define MAX_SILENCE_US US_PER_MINUTE

typedef struct {
    VacuumTable *at;
    PartList parts;
    Arena arena;
    TopicState topic;
    OffsetSet offsets;
    TableDefinition definition;
    RowBuilder *rows;
    NewParts *outputs; /* NULL in the first reading */
    Schema *written_with;
    PathList dropped_columns;
    int64_t row_count;
    uint64_t digest;
} Rearchiving;

static Status remove_rows_of(Rearchiving *job, const Part *part, Error *error) {
    const Schema *schema = &job->at->schema;
    Batch batch = batch_new(schema);
    bool *wanted = memory_zeroed(schema->count, sizeof *wanted);
    int32_t partition = schema_find_path(schema, COLUMN_NAME_PARTITION);
    int32_t offset = schema_find_path(schema, COLUMN_NAME_OFFSET);
    wanted[partition] = wanted[offset] = true;
    ScanRequest request = {.batch = &batch, .wanted = wanted};
    PartReader *reader = part_reader_new(job->at->job->store, part);
    Status status = part_scan_begin(reader, &request, error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        for (size_t row = 0; row < batch.row_count; row++) {
            offset_set_remove(&job->offsets, batch.columns[partition].integers[row],
                              batch.columns[offset].integers[row]);
        }
    }
    part_reader_free(reader);
    free(wanted);
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

/* What cannot be read stays in the set, where the digest will tell whether it mattered. */
static Status forgive_damage(Status status) {
    return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
}

static Status remove_neighbour(Rearchiving *job, const PartRecord *neighbour, Error *error) {
    Status status = remove_rows_of(job, &neighbour->part, error);
    if (status == STATUS_OK || forgive_damage(status) != STATUS_OK) {
        return status;
    }
    PartList inputs;
    status = rebuild_find_inputs(job->at, neighbour, &inputs, error);
    for (size_t i = 0; i < inputs.count && status == STATUS_OK; i++) {
        status = forgive_damage(remove_rows_of(job, &inputs.items[i], error));
    }
    return status;
}

static bool is_wanted(const Rearchiving *job, const Part *part) {
    for (size_t i = 0; i < job->parts.count; i++) {
        if (uuid_equal(job->parts.items[i].id, part->id)) {
            return true;
        }
    }
    return false;
}

/* Rows that another part holds, or that expired or were deleted, must not come back. */
static Status remove_neighbours(Rearchiving *job, Error *error) {
    VacuumJob *vacuum = job->at->job;
    int64_t day = job->parts.items[0].day;
    PartRecordList records;
    Status status =
        catalog_load_part_records(vacuum->catalog, job->at->table->id, day, day,
                                  PART_LIVE | PART_RETIRED, &job->arena, &records, error);
    for (size_t i = 0; i < records.count && status == STATUS_OK; i++) {
        const PartRecord *other = &records.items[i];
        bool counts = other->state == PART_LIVE || other->reason == SWAP_EXPIRY ||
                      other->reason == SWAP_DELETE;
        if (counts &&
            offset_set_meets(&job->offsets, other->part.sources, other->part.source_count) &&
            !is_wanted(job, &other->part)) {
            status = vacuum_job_go_on(vacuum, error) == STATUS_OK
                         ? remove_neighbour(job, other, error)
                         : error->status;
        }
    }
    return status;
}

static Status remove_reject(void *offsets, const Reject *reject, Error *error) {
    (void)error;
    offset_set_remove(offsets, reject->partition, reject->record.offset);
    return STATUS_OK;
}

static Status remove_rejects(Rearchiving *job, Error *error) {
    const VacuumJob *vacuum = job->at->job;
    RejectFileList files;
    Status status =
        catalog_load_reject_files(vacuum->catalog, job->at->table->id, &job->arena, &files, error);
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        if (offset_set_meets(&job->offsets, files.items[i].sources, files.items[i].source_count)) {
            status = forgive_damage(reject_file_read(vacuum->store, &files.items[i], remove_reject,
                                                     &job->offsets, error));
        }
    }
    return status;
}

static bool may_be_wanted(const Rearchiving *job, int64_t partition, int64_t offset,
                          int64_t time_us) {
    for (size_t i = 0; i < job->parts.count; i++) {
        const Part *part = &job->parts.items[i];
        for (size_t j = 0;
             j < part->source_count && time_us >= part->min_time_us && time_us <= part->max_time_us;
             j++) {
            const SourceRange *source = &part->sources[j];
            if (source->partition == partition && offset >= source->first_offset &&
                offset < source->next_offset) {
                return true;
            }
        }
    }
    return false;
}

static void sift_rows(Rearchiving *job, const Batch *batch) {
    const int64_t *times = batch_column(batch, job->definition.index.attributes[0].name)->integers;
    const int64_t *partitions = batch_column(batch, COLUMN_NAME_PARTITION)->integers;
    const int64_t *offsets = batch_column(batch, COLUMN_NAME_OFFSET)->integers;
    for (size_t row = 0; row < batch->row_count; row++) {
        if (may_be_wanted(job, partitions[row], offsets[row], times[row])) {
            job->row_count++;
            job->digest += part_hash_offset(partitions[row], offsets[row]);
        } else {
            offset_set_remove(&job->offsets, partitions[row], offsets[row]);
        }
    }
}

/* A field can be new if it was not inferred then. */
static Status register_new_fields(const VacuumTable *at, Schema *schema, Error *error) {
    if (schema_find_id(schema, 0) == FIELD_NONE) {
        return STATUS_OK;
    }
    Reservation reservation = {.id = uuid_random(), .table_id = at->table->id};
    if (catalog_reserve(at->job->catalog, &reservation, schema, error) != STATUS_OK) {
        return error->status;
    }
    return catalog_cancel_reservation(at->job->catalog, reservation.id, error);
}

static Status write_rows(Rearchiving *job, Batch *batch, Error *error) {
    Part *part = NULL;
    if (register_new_fields(job->at, &batch->schema, error) != STATUS_OK ||
        new_parts_add(job->at, job->outputs, job->parts.items[0].day, &part, error) != STATUS_OK) {
        return error->status;
    }
    SortedRows sorted = sorted_rows_new(batch, &job->definition.index);
    Status status = part_write(job->at->job->store, job->at->table, batch, sorted,
                               job->offsets.incarnation, &job->outputs->arena, part, error);
    sorted_rows_free(&sorted);
    job->row_count += part->row_count;
    job->digest += part->offsets_digest;
    schema_free(job->written_with);
    *job->written_with = schema_copy(&batch->schema);
    return status;
}

static Status empty_builder(Rearchiving *job, Error *error) {
    Batch batch = row_builder_take(job->rows);
    Status status = STATUS_OK;
    if (job->outputs == NULL) {
        sift_rows(job, &batch);
    } else if (batch.row_count > 0) {
        for (size_t i = 0; i < job->dropped_columns.count; i++) {
            column_values_drop(&batch, job->dropped_columns.items[i]);
        }
        status = write_rows(job, &batch, error);
    }
    batch_free(&batch);
    return status;
}

static Status fetch_schema(Rearchiving *job, Error *error) {
    Status status = row_builder_fetch_schema(job->rows, job->at->job->registry, error);
    return status == STATUS_END ? vacuum_job_go_on(job->at->job, error) : status;
}

static Status take_record(Rearchiving *job, int32_t partition, const Record *record, Error *error) {
    /* In `serve` the archiver is at work too. */
    size_t allowed_bytes = job->at->job->memory_bytes / 4;
    for (;;) {
        Error rejection;
        RowOutcome outcome = row_builder_add(job->rows, partition, record, &rejection);
        if (outcome == ROW_NEEDS_WIDENING) {
            /* It met this fraction before, and is a long still. */
            row_builder_keep_type(job->rows, row_builder_field_to_widen(job->rows));
        } else if (outcome == ROW_NEEDS_SCHEMA) {
            if (fetch_schema(job, error) != STATUS_OK) {
                return error->status;
            }
        } else if (outcome != ROW_NEEDS_ROOM) {
            return STATUS_OK;
        } else if (row_builder_wanted_bytes(job->rows) <= allowed_bytes ||
                   row_builder_batch(job->rows)->row_count == 0) {
            row_builder_set_allowance(job->rows, row_builder_wanted_bytes(job->rows));
        } else if (empty_builder(job, error) != STATUS_OK) {
            return error->status;
        }
    }
}

static Status take_chunks(Rearchiving *job, StreamReader *reader, int32_t unfinished_count,
                          Error *error) {
    Status status = STATUS_OK;
    for (int64_t heard_us = clock_steady_us(); unfinished_count > 0 && status == STATUS_OK;) {
        StreamChunk chunk;
        if (vacuum_job_go_on(job->at->job, error) != STATUS_OK) {
            return error->status;
        }
        status = stream_reader_next(reader, READ_TIMEOUT_US, &chunk, error);
        if (status == STATUS_END && clock_steady_us() - heard_us > MAX_SILENCE_US) {
            return error_set(error, STATUS_UNAVAILABLE,
                             "topic \"%s\" has sent nothing for a minute", job->topic.name);
        }
        if (status != STATUS_OK) {
            status = status == STATUS_END ? STATUS_OK : status;
            continue;
        }
        for (size_t i = 0; i < chunk.record_count && status == STATUS_OK; i++) {
            if (offset_set_has(&job->offsets, chunk.partition, chunk.records[i].offset)) {
                status = take_record(job, chunk.partition, &chunk.records[i], error);
            }
        }
        int64_t end_offset = job->offsets.partitions[chunk.partition].next_offset;
        unfinished_count -= chunk.first_offset < end_offset && chunk.next_offset >= end_offset;
        heard_us = clock_steady_us();
    }
    return status == STATUS_OK ? empty_builder(job, error) : status;
}

/* Sets `*is_exact` if the records in the set gave the parts' rows. */
static Status read_topic(Rearchiving *job, bool *is_exact, Error *error) {
    int64_t *starts = arena_zeroed(&job->arena, (size_t)job->topic.partition_count, sizeof *starts);
    int32_t read_count = 0;
    for (int32_t i = 0; i < job->topic.partition_count; i++) {
        bool is_read =
            i < job->offsets.partition_count && job->offsets.partitions[i].next_offset > 0;
        starts[i] = is_read ? job->offsets.partitions[i].first_offset : -1;
        read_count += is_read;
    }
    job->row_count = 0;
    job->digest = 0;
    StreamReader *reader = NULL;
    if (row_builder_new(&job->definition, &job->at->schema, &job->rows, error) != STATUS_OK) {
        return error->status;
    }
    Status status = stream_reader_open(job->at->job->stream, &job->topic, starts, &reader, error);
    if (status == STATUS_OK) {
        status = take_chunks(job, reader, read_count, error);
        stream_reader_close(reader);
    }
    row_builder_free(job->rows);
    for (size_t i = 0; i < job->parts.count; i++) {
        job->row_count -= job->parts.items[i].row_count;
        job->digest -= job->parts.items[i].offsets_digest;
    }
    *is_exact = job->row_count == 0 && job->digest == 0;
    return status;
}

static Status find_topic(Rearchiving *job, const char **obstacle, Error *error) {
    Stream *stream = NULL;
    if (vacuum_job_stream(job->at->job, &stream, error) != STATUS_OK) {
        return error->status;
    }
    Status status =
        stream_topic_state(stream, job->definition.topic, &job->arena, &job->topic, error);
    if (status == STATUS_NOT_FOUND ||
        (status == STATUS_OK && !uuid_equal(job->topic.incarnation, job->offsets.incarnation))) {
        *obstacle = "its topic has been deleted";
        return STATUS_OK;
    }
    for (int32_t i = 0; i < job->offsets.partition_count && status == STATUS_OK; i++) {
        const OffsetBits *range = &job->offsets.partitions[i];
        if (range->next_offset > 0 &&
            (i >= job->topic.partition_count ||
             range->first_offset < job->topic.partitions[i].start_offset ||
             range->next_offset > job->topic.partitions[i].end_offset)) {
            *obstacle = "its records have left the topic";
        }
    }
    return status;
}

/* Other records at the same offsets would pass for the parts' own. */
static Status find_reuse(Rearchiving *job, const char **obstacle, Error *error) {
    ReuseList reuses = {0};
    Status status =
        catalog_load_reuses(job->at->job->catalog, job->at->table->id, &job->arena, &reuses, error);
    for (size_t i = 0; i < reuses.count; i++) {
        const Reuse *reuse = &reuses.items[i];
        if (uuid_equal(reuse->incarnation, job->offsets.incarnation) &&
            reuse->partition < job->offsets.partition_count &&
            reuse->first_offset < job->offsets.partitions[reuse->partition].next_offset &&
            reuse->next_offset > job->offsets.partitions[reuse->partition].first_offset) {
            *obstacle = "the topic has given its offsets to other records";
        }
    }
    return status;
}

/* The rules may have changed since the rows were archived. So if today's do not give the rows, the
 * reject files say what was rejected, and no rule is asked. */
static Status choose_offsets(Rearchiving *job, const char **obstacle, Error *error) {
    *obstacle = NULL;
    Status status = find_reuse(job, obstacle, error);
    if (status == STATUS_OK && *obstacle == NULL) {
        status = find_topic(job, obstacle, error);
    }
    if (status != STATUS_OK || *obstacle != NULL) {
        return status;
    }
    bool is_exact = false;
    offset_set_fill(&job->offsets);
    if (remove_neighbours(job, error) != STATUS_OK ||
        read_topic(job, &is_exact, error) != STATUS_OK) {
        return error->status;
    }
    if (is_exact) {
        return STATUS_OK;
    }
    job->definition.reject_rule_count = 0;
    job->definition.index.attributes[0].max_past_us = 0;
    job->definition.index.attributes[0].max_future_us = 0;
    offset_set_fill(&job->offsets);
    if (remove_neighbours(job, error) != STATUS_OK || remove_rejects(job, error) != STATUS_OK ||
        read_topic(job, &is_exact, error) != STATUS_OK) {
        return error->status;
    }
    *obstacle = is_exact ? NULL : "the topic does not give exactly its rows";
    return STATUS_OK;
}

static Rearchiving begin(VacuumTable *at, PartList parts) {
    return (Rearchiving){.at = at,
                         .parts = parts,
                         .offsets = offset_set_new(parts),
                         .definition = at->table->definition};
}

static Status end(Rearchiving *job, Status status) {
    offset_set_free(&job->offsets);
    arena_free(&job->arena);
    return status;
}

Status rearchive_check(VacuumTable *at, PartList parts, const char **obstacle, Error *error) {
    Rearchiving job = begin(at, parts);
    return end(&job, choose_offsets(&job, obstacle, error));
}

Status rearchive_write(VacuumTable *at, PartList parts, NewParts *outputs, Schema *schema,
                       Error *error) {
    Rearchiving job = begin(at, parts);
    const char *obstacle = NULL;
    bool is_exact = false;
    Status status = catalog_load_columns_dropped_from(at->job->catalog, at->table->id, parts,
                                                      &job.arena, &job.dropped_columns, error);
    if (status == STATUS_OK) {
        status = choose_offsets(&job, &obstacle, error);
    }
    if (status == STATUS_OK && obstacle == NULL) {
        job.outputs = outputs;
        job.written_with = schema;
        status = read_topic(&job, &is_exact, error);
    }
    if (status == STATUS_OK && !is_exact) {
        status = error_set(error, STATUS_UNAVAILABLE, "topic \"%s\" no longer gives its rows",
                           job.definition.topic);
    }
    return end(&job, status);
}
