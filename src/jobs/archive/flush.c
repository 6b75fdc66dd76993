#include "jobs/archive/flush.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/reject_file.h"
#include "table/part/part_writer.h"

struct Flush {
    const Table *table;
    Uuid incarnation;
    Uuid reservation_id;
    Batch batch;
    Part *parts; /* one for each day, in order */
    size_t part_count;
    Buffer reject_lines;
    RejectFile reject_file;
    TalliedOffsets offsets;
    RescueCount *rescues;
    size_t rescue_count;
    Arena arena;
};

static Status pass(const char *point, const Flush *flush, Error *error) {
    return fault_check(point, flush->table->definition.name, error);
}

static int compare_days(const void *left, const void *right) {
    int64_t a = ((const Part *)left)->day;
    int64_t b = ((const Part *)right)->day;
    return (a > b) - (a < b);
}

static void name_parts(Flush *flush, const RowBuilder *rows) {
    const int64_t *days = row_builder_days(rows, &flush->part_count);
    flush->parts = arena_zeroed(&flush->arena, flush->part_count, sizeof *flush->parts);
    for (size_t i = 0; i < flush->part_count; i++) {
        Uuid id = uuid_random();
        flush->parts[i] = (Part){
            .id = id, .day = days[i], .path = part_path(flush->table, days[i], id, &flush->arena)};
    }
    qsort(flush->parts, flush->part_count, sizeof *flush->parts, compare_days);
}

static void take_rejects(Flush *flush, Gathered *gathered) {
    flush->reject_lines = gathered->reject_lines;
    gathered->reject_lines = (Buffer){0};
    RejectFile *file = &flush->reject_file;
    *file = (RejectFile){.id = uuid_random(),
                         .created_us = clock_wall_us(),
                         .sources = flush->offsets.reject_sources,
                         .source_count = flush->offsets.reject_source_count};
    file->path = reject_file_path(flush->table, file->created_us, file->id, &flush->arena);
    for (size_t i = 0; i < file->source_count; i++) {
        file->record_count += file->sources[i].count;
    }
}

static void take_rescues(Flush *flush, RowBuilder *rows) {
    RescueCounter *counters = NULL;
    flush->rescue_count = rescue_tally_take(row_builder_rescues(rows), &flush->arena, &counters);
    flush->rescues = arena_zeroed(&flush->arena, flush->rescue_count, sizeof *flush->rescues);
    for (size_t i = 0; i < flush->rescue_count; i++) {
        flush->rescues[i] = (RescueCount){
            counters[i].path != NULL ? counters[i].path : RESCUE_OTHER_PATHS, counters[i].count};
    }
}

static Status reserve(Flush *flush, Catalog *catalog, Schema *schema, Error *error) {
    const char **paths = arena_zeroed(&flush->arena, flush->part_count + 1, sizeof *paths);
    Reservation reservation = {
        .id = flush->reservation_id, .table_id = flush->table->id, .paths = paths};
    for (size_t i = 0; i < flush->part_count; i++) {
        paths[reservation.path_count++] = flush->parts[i].path;
    }
    if (flush->reject_file.record_count > 0) {
        paths[reservation.path_count++] = flush->reject_file.path;
    }
    if (pass("flush.reserve", flush, error) != STATUS_OK ||
        catalog_reserve(catalog, &reservation, schema, error) != STATUS_OK) {
        return error->status;
    }
    return pass("flush.reserved", flush, error);
}

Status flush_reserve(Catalog *catalog, const Table *table, Uuid incarnation, Gathered *gathered,
                     Flush **flush, Error *error) {
    Flush *made = memory_zeroed(1, sizeof *made);
    *made = (Flush){.table = table, .incarnation = incarnation, .reservation_id = uuid_random()};
    made->offsets = offset_tally_take(&gathered->offsets, &made->arena);
    name_parts(made, gathered->rows);
    take_rejects(made, gathered);
    take_rescues(made, gathered->rows);
    /* Before the rows are taken, so that the builder's next batch has the new ids too. */
    if (reserve(made, catalog, &row_builder_batch(gathered->rows)->schema, error) != STATUS_OK) {
        flush_free(made);
        return error->status;
    }
    made->batch = row_builder_take(gathered->rows);
    *flush = made;
    return STATUS_OK;
}

/* A window never crosses midnight, so each day's keys are next to each other. */
static Status write_parts(Flush *flush, Store *store, Error *error) {
    if (flush->part_count == 0) {
        return STATUS_OK;
    }
    const TableIndex *index = &flush->table->definition.index;
    const Batch *batch = &flush->batch;
    const int64_t *times =
        batch->columns[schema_find_path(&batch->schema, index->attributes[0].name)].integers;
    SortedRows sorted = sorted_rows_new(batch, index);
    Status status = STATUS_OK;
    size_t key = 0;
    for (size_t i = 0; i < flush->part_count && status == STATUS_OK; i++) {
        Part *part = &flush->parts[i];
        SortedRows of_day = {.rows = sorted.rows, .key_starts = sorted.key_starts + key};
        for (; key < sorted.key_count &&
               instant_day(times[sorted.rows[sorted.key_starts[key]]]) == part->day;
             key++) {
            of_day.key_count++;
        }
        ASSERT(of_day.key_count > 0);
        status = part_write(store, flush->table, batch, of_day, flush->incarnation, &flush->arena,
                            part, error);
        if (status == STATUS_OK) {
            status = pass("flush.part", flush, error);
        }
    }
    ASSERT(status != STATUS_OK || key == sorted.key_count);
    sorted_rows_free(&sorted);
    return status;
}

static Status write_rejects(Flush *flush, Store *store, Error *error) {
    if (flush->reject_file.record_count == 0) {
        return STATUS_OK;
    }
    Slice lines = buffer_slice(&flush->reject_lines);
    flush->reject_file.file = (FileFacts){lines.size, checksum_xxh3(lines)};
    return store_put(store, flush->reject_file.path, lines, error);
}

static Status commit(const Flush *flush, Catalog *catalog, Error *error) {
    FlushCommit flush_commit = {
        .reservation_id = flush->reservation_id,
        .table_id = flush->table->id,
        .schema = &flush->batch.schema,
        .parts = {flush->parts, flush->part_count},
        .reject_files = &flush->reject_file,
        .reject_file_count = flush->reject_file.record_count > 0,
        .spans = flush->offsets.spans,
        .span_count = flush->offsets.span_count,
        .rescues = flush->rescues,
        .rescue_count = flush->rescue_count,
    };
    return catalog_commit_flush(catalog, &flush_commit, error);
}

static void report(const Flush *flush, ArchiveTotals *totals) {
    const TableDefinition *table = &flush->table->definition;
    int64_t rescued_values = 0;
    for (size_t i = 0; i < flush->rescue_count; i++) {
        rescued_values += flush->rescues[i].count;
    }
    for (size_t i = 0; i < flush->part_count; i++) {
        const Part *part = &flush->parts[i];
        totals->bytes +=
            (int64_t)(part->data.size_bytes + part->index.size_bytes + part->manifest.size_bytes);
    }
    for (size_t i = 0; i < flush->offsets.span_count; i++) {
        const LedgerSpan *span = &flush->offsets.spans[i];
        totals->tombstones += span->tombstones;
        if (span->kind != LEDGER_LOST) {
            continue;
        }
        totals->lost_records += span->next_offset - span->first_offset;
        logging_write(LOG_LEVEL_ERROR, "archiver",
                      "table \"%s\" lost offsets %" PRId64 " to %" PRId64
                      " of partition %d, which left topic \"%s\" before they were archived",
                      table->name, span->first_offset, span->next_offset - 1, span->partition,
                      table->topic);
    }
    totals->rows += (int64_t)flush->batch.row_count;
    totals->parts += (int64_t)flush->part_count;
    totals->rejects += flush->reject_file.record_count;
    totals->rescued_values += rescued_values;
    logging_write(LOG_LEVEL_INFO, "archiver",
                  "table \"%s\" committed: rows %zu, parts %zu, rejects %" PRId64
                  ", values in _rest %" PRId64,
                  table->name, flush->batch.row_count, flush->part_count,
                  flush->reject_file.record_count, rescued_values);
}

Status flush_write_and_commit(Flush *flush, Store *store, Catalog *catalog, ArchiveTotals *totals,
                              Error *error) {
    if (write_parts(flush, store, error) != STATUS_OK ||
        write_rejects(flush, store, error) != STATUS_OK ||
        pass("flush.written", flush, error) != STATUS_OK ||
        commit(flush, catalog, error) != STATUS_OK) {
        return error->status;
    }
    report(flush, totals);
    return pass("flush.committed", flush, error);
}

const Table *flush_table(const Flush *flush) {
    return flush->table;
}

void flush_free(Flush *flush) {
    batch_free(&flush->batch);
    buffer_free(&flush->reject_lines);
    arena_free(&flush->arena);
    free(flush);
}
