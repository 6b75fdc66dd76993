#include "jobs/query/live_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/rows/row_builder.h"
#include "jobs/rows/widening_check.h"

enum { MAX_ATTEMPTS = 50 };
#define PIECE_BYTES (16 * MIB)
#define READ_TIMEOUT_US (100 * US_PER_MS)

/* One attempt. STATUS_CONFLICT from any step means that a flush got in the way. */
typedef struct {
    const QueryContext *context;
    const Table *table;
    TableSnapshot *snapshot;
    LiveRows *live;
    TopicState topic;
    int64_t *positions; /* the snapshot's */
    RowBuilder *rows;
    Map rounded_fields; /* long columns of which a piece has a value that no double holds */
    Arena arena;
} Loading;

void live_rows_free(LiveRows *live) {
    row_spool_free(&live->spool);
    free(live->widenings);
    *live = (LiveRows){0};
}

static Status load_positions(Loading *loading, int64_t **positions, Error *error) {
    const TopicState *topic = &loading->topic;
    *positions =
        arena_zeroed(&loading->arena, (size_t)topic->partition_count + 1, sizeof **positions);
    return catalog_load_positions(loading->context->catalog, loading->table->id, topic->incarnation,
                                  topic->partition_count, *positions, error);
}

/* Positions only ever rise, so if they are the same before and after, they are the snapshot's. */
static Status take_snapshot(Loading *loading, Error *error) {
    const TableDefinition *definition = &loading->table->definition;
    Status status = stream_topic_state(loading->context->stream, definition->topic, &loading->arena,
                                       &loading->topic, error);
    if (status == STATUS_NOT_FOUND) {
        loading->topic = (TopicState){0};
    } else if (status != STATUS_OK) {
        return status;
    }
    int64_t *after = NULL;
    if (load_positions(loading, &loading->positions, error) != STATUS_OK ||
        fault_check("live.positions", definition->name, error) != STATUS_OK ||
        catalog_load_snapshot(loading->context->catalog, loading->table->id, loading->snapshot,
                              error) != STATUS_OK ||
        load_positions(loading, &after, error) != STATUS_OK) {
        return error->status;
    }
    if (memcmp(after, loading->positions, (size_t)loading->topic.partition_count * sizeof *after) !=
        0) {
        return error_set(error, STATUS_CONFLICT, "it is being flushed without a pause");
    }
    return fault_check("live.snapshot", definition->name, error);
}

static Status set_rows_aside(Loading *loading, Error *error) {
    Batch *batch = row_builder_batch(loading->rows);
    for (int32_t i = 0; i < (int32_t)batch->schema.count; i++) {
        Field *field = &batch->schema.fields[i];
        /* Far from the catalog's ids, so that the field is null in every part. */
        if (field->id == 0) {
            field->id = INT32_MAX - i;
        }
        if (field->type == COLUMN_LONG && !batch_can_widen(batch, i)) {
            map_put(&loading->rounded_fields, slice_of(&i, sizeof i), loading);
        }
    }
    Batch taken = row_builder_take(loading->rows);
    row_builder_set_allowance(loading->rows, PIECE_BYTES);
    Status status =
        taken.row_count == 0 ? STATUS_OK : row_spool_add(&loading->live->spool, &taken, error);
    batch_free(&taken);
    return status;
}

static Status check_parts_can_widen(const Loading *loading, int32_t field, Error *error) {
    const TableSnapshot *snapshot = loading->snapshot;
    if ((size_t)field >= snapshot->schema.count) {
        return STATUS_OK;
    }
    Arena arena = {0};
    PartList parts;
    Status status = catalog_load_snapshot_parts(loading->context->catalog, snapshot, INSTANT_MIN_US,
                                                INSTANT_MAX_US, &arena, &parts, error);
    if (status == STATUS_OK) {
        status = widening_check(loading->context->store, &snapshot->schema, field, parts, error);
    }
    arena_free(&arena);
    return status;
}

/* Decides as the archiver will, so that the rows read the same after their flush. */
static Status widen(Loading *loading, Error *error) {
    const Batch *batch = row_builder_batch(loading->rows);
    int32_t field = row_builder_field_to_widen(loading->rows);
    bool would_round = !batch_can_widen(batch, field) ||
                       map_get(&loading->rounded_fields, slice_of(&field, sizeof field)) != NULL;
    Status status = would_round ? STATUS_INVALID : check_parts_can_widen(loading, field, error);
    if (status == STATUS_INVALID || status == STATUS_LIMIT) {
        row_builder_keep_type(loading->rows, field);
        return STATUS_OK;
    }
    if (status != STATUS_OK) {
        return status;
    }
    LiveRows *live = loading->live;
    live->widenings = memory_grow(live->widenings, &live->widening_capacity,
                                  live->widening_count + 1, sizeof *live->widenings);
    live->widenings[live->widening_count++] = (LiveWidening){field, live->spool.piece_count};
    row_builder_widen(loading->rows, field, batch->schema.fields[field].id);
    return STATUS_OK;
}

static Status add_record(Loading *loading, int32_t partition, const Record *record, Error *error) {
    RowBuilder *rows = loading->rows;
    Status status = STATUS_OK;
    while (status == STATUS_OK) {
        Error rejection;
        RowOutcome outcome = row_builder_add(rows, partition, record, &rejection);
        if (outcome == ROW_NEEDS_WIDENING) {
            status = widen(loading, error);
        } else if (outcome == ROW_NEEDS_SCHEMA) {
            status = row_builder_fetch_schema(rows, loading->context->registry, error);
            status = status == STATUS_END ? query_check_cancelled(loading->context, error) : status;
        } else if (outcome != ROW_NEEDS_ROOM) {
            break;
        } else if (row_builder_batch(rows)->row_count > 0) {
            status = set_rows_aside(loading, error);
        } else {
            row_builder_set_allowance(rows, row_builder_wanted_bytes(rows));
        }
    }
    return status;
}

/* Retention may have taken the records because a flush has archived them since the snapshot. */
static Status judge_gap(Loading *loading, const StreamChunk *gap, Error *error) {
    int64_t *positions = NULL;
    if (load_positions(loading, &positions, error) != STATUS_OK) {
        return error->status;
    }
    if (positions[gap->partition] > gap->first_offset) {
        return error_set(error, STATUS_CONFLICT,
                         "they leave the topic faster than they can be read");
    }
    logging_write(LOG_LEVEL_WARNING, "query",
                  "offsets %" PRId64 " to %" PRId64
                  " of partition %d are neither in table \"%s\" nor in its topic",
                  gap->first_offset, gap->next_offset - 1, gap->partition,
                  loading->table->definition.name);
    return STATUS_OK;
}

static Status take_chunk(Loading *loading, const StreamChunk *chunk, int32_t *unfinished_count,
                         Error *error) {
    int64_t end_offset = loading->topic.partitions[chunk->partition].end_offset;
    if (chunk->first_offset >= end_offset) {
        return STATUS_OK;
    }
    *unfinished_count -= chunk->next_offset >= end_offset;
    Status status = chunk->is_gap ? judge_gap(loading, chunk, error) : STATUS_OK;
    for (size_t i = 0;
         i < chunk->record_count && chunk->records[i].offset < end_offset && status == STATUS_OK;
         i++) {
        status = add_record(loading, chunk->partition, &chunk->records[i], error);
    }
    return status;
}

static Status read_topic(Loading *loading, Error *error) {
    const TopicState *topic = &loading->topic;
    int32_t unfinished_count = 0;
    for (int32_t i = 0; i < topic->partition_count; i++) {
        if (loading->positions[i] < topic->partitions[i].end_offset) {
            unfinished_count++;
        } else {
            loading->positions[i] = -1;
        }
    }
    if (unfinished_count == 0) {
        return STATUS_OK;
    }
    StreamReader *reader = NULL;
    if (stream_reader_open(loading->context->stream, topic, loading->positions, &reader, error) !=
        STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    while (unfinished_count > 0 && status == STATUS_OK) {
        StreamChunk chunk;
        status = stream_reader_next(reader, READ_TIMEOUT_US, &chunk, error);
        if (status == STATUS_OK) {
            status = take_chunk(loading, &chunk, &unfinished_count, error);
        }
        if (status == STATUS_OK || status == STATUS_END) {
            status = query_check_cancelled(loading->context, error);
        }
    }
    stream_reader_close(reader);
    return status;
}

static Status load(Loading *loading, Error *error) {
    if (take_snapshot(loading, error) != STATUS_OK ||
        row_builder_new(&loading->table->definition, &loading->snapshot->schema, &loading->rows,
                        error) != STATUS_OK) {
        return error->status;
    }
    row_builder_set_allowance(loading->rows, PIECE_BYTES);
    Status status = read_topic(loading, error);
    return status == STATUS_OK ? set_rows_aside(loading, error) : status;
}

Status live_rows_load(const QueryContext *context, const Table *table, TableSnapshot *snapshot,
                      Schema *schema, LiveRows *live, Error *error) {
    Status status = STATUS_CONFLICT;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && status == STATUS_CONFLICT; attempt++) {
        *snapshot = (TableSnapshot){0};
        *live = (LiveRows){0};
        Loading loading = {.context = context, .table = table, .snapshot = snapshot, .live = live};
        status = load(&loading, error);
        if (status == STATUS_OK) {
            *schema = schema_copy(&row_builder_batch(loading.rows)->schema);
        } else {
            schema_free(&snapshot->schema);
            live_rows_free(live);
        }
        row_builder_free(loading.rows);
        map_free(&loading.rounded_fields);
        arena_free(&loading.arena);
    }
    return status == STATUS_OK || status == STATUS_CANCELLED
               ? status
               : error_prefix(error, "cannot read the live records of table \"%s\"",
                              table->definition.name);
}
