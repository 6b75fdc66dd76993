#include "jobs/archive/new_rows.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/column_change.h"
#include "table/catalog/life_cycle.h"
#include "table/part/part_files.h"
#include "table/part/part_writer.h"

Status new_rows_widen(RowBuilder *rows, Catalog *catalog, Store *store, const Table *table,
                      Error *error) {
    const Batch *batch = row_builder_batch(rows);
    int32_t position = row_builder_field_to_widen(rows);
    const Field *field = &batch->schema.fields[position];
    int32_t new_id = 0;
    Status status = STATUS_OK;
    if (!batch_can_widen(batch, position)) {
        status = error_set(error, STATUS_INVALID, WIDEN_WOULD_CHANGE);
    } else if (field->id != 0) {
        status = table_widen_column(catalog, store, table, field->id, &new_id, error);
    }
    if (status == STATUS_OK) {
        row_builder_widen(rows, position, new_id);
    } else if (status == STATUS_INVALID || status == STATUS_LIMIT) {
        logging_write(
            LOG_LEVEL_WARNING, "archiver",
            "column \"%s\" of table \"%s\" stays a long, and its fractions go to _rest: %s",
            field->path, table->definition.name, error->message);
        row_builder_keep_type(rows, position);
        status = STATUS_OK;
    }
    return status;
}

static int compare_days(const void *left, const void *right) {
    int64_t a = ((const Part *)left)->day;
    int64_t b = ((const Part *)right)->day;
    return (a > b) - (a < b);
}

Part *new_rows_name_parts(const RowBuilder *rows, const Table *table, Arena *arena, size_t *count) {
    const int64_t *days = row_builder_days(rows, count);
    Part *parts = arena_zeroed(arena, *count, sizeof *parts);
    for (size_t i = 0; i < *count; i++) {
        Uuid id = uuid_random();
        parts[i] = (Part){.id = id, .day = days[i], .path = part_path(table, days[i], id, arena)};
    }
    qsort(parts, *count, sizeof *parts, compare_days);
    return parts;
}

RescueCountList new_rows_take_rescues(RowBuilder *rows, Arena *arena) {
    RescueCounter *counters = NULL;
    size_t count = rescue_tally_take(row_builder_rescues(rows), arena, &counters);
    RescueCount *rescues = arena_zeroed(arena, count, sizeof *rescues);
    for (size_t i = 0; i < count; i++) {
        rescues[i] = (RescueCount){counters[i].path != NULL ? counters[i].path : RESCUE_OTHER_PATHS,
                                   counters[i].count};
    }
    return (RescueCountList){rescues, count};
}

Status new_rows_reserve(Catalog *catalog, const FlushCommit *commit, Schema *schema, Error *error) {
    const char **paths =
        memory_zeroed(commit->parts.count + commit->reject_file_count, sizeof *paths);
    Reservation reservation = {
        .id = commit->reservation_id, .table_id = commit->table_id, .paths = paths};
    for (size_t i = 0; i < commit->parts.count; i++) {
        paths[reservation.path_count++] = commit->parts.items[i].path;
    }
    for (size_t i = 0; i < commit->reject_file_count; i++) {
        paths[reservation.path_count++] = commit->reject_files[i].path;
    }
    Status status = catalog_reserve(catalog, &reservation, schema, error);
    free(paths);
    return status;
}

/* A window never crosses midnight, so each day's keys are next to each other. */
Status new_rows_write(Store *store, const Table *table, const Batch *batch, Uuid incarnation,
                      Part *parts, size_t count, Arena *arena, Error *error) {
    if (count == 0) {
        return STATUS_OK;
    }
    const TableIndex *index = &table->definition.index;
    const int64_t *times =
        batch->columns[schema_find_path(&batch->schema, index->attributes[0].name)].integers;
    SortedRows sorted = sorted_rows_new(batch, index);
    Status status = STATUS_OK;
    size_t key = 0;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        SortedRows of_day = {.rows = sorted.rows, .key_starts = sorted.key_starts + key};
        for (; key < sorted.key_count &&
               instant_day(times[sorted.rows[sorted.key_starts[key]]]) == parts[i].day;
             key++) {
            of_day.key_count++;
        }
        ASSERT(of_day.key_count > 0);
        status = part_write(store, table, batch, of_day, incarnation, arena, &parts[i], error);
        if (status == STATUS_OK) {
            status = fault_check("flush.part", table->definition.name, error);
        }
    }
    ASSERT(status != STATUS_OK || key == sorted.key_count);
    sorted_rows_free(&sorted);
    return status;
}

void new_rows_remove_if_dropped(Catalog *catalog, Store *store, const FlushCommit *commit) {
    static const char *const files[] = {PART_MANIFEST_FILE, PART_INDEX_FILE, PART_DATA_FILE};
    Error error;
    int64_t revision = 0;
    if (catalog_load_revision(catalog, commit->table_id, &revision, &error) != STATUS_NOT_FOUND) {
        return;
    }
    Arena arena = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < commit->parts.count * COUNT_OF(files) && status == STATUS_OK; i++) {
        status = store_delete(store,
                              part_file_path(&commit->parts.items[i / COUNT_OF(files)],
                                             files[i % COUNT_OF(files)], &arena),
                              &error);
    }
    for (size_t i = 0; i < commit->reject_file_count && status == STATUS_OK; i++) {
        status = store_delete(store, commit->reject_files[i].path, &error);
    }
    if (status != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, "archiver", &error);
    }
    arena_free(&arena);
}
