#include "jobs/archive/flush.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/counters.h"
#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/new_rows.h"
#include "jobs/archive/reject_file.h"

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
    RescueCountList rescues;
    Arena arena;
};

static Status pass(const char *point, const Flush *flush, Error *error) {
    return fault_check(point, flush->table->definition.name, error);
}

static FlushCommit commit_of(const Flush *flush) {
    return (FlushCommit){
        .reservation_id = flush->reservation_id,
        .table_id = flush->table->id,
        .schema = &flush->batch.schema,
        .parts = {flush->parts, flush->part_count},
        .reject_files = &flush->reject_file,
        .reject_file_count = flush->reject_file.record_count > 0,
        .spans = flush->offsets.spans,
        .span_count = flush->offsets.span_count,
        .rescues = flush->rescues.items,
        .rescue_count = flush->rescues.count,
    };
}

static Status reserve(const Flush *flush, Catalog *catalog, Schema *schema, Error *error) {
    FlushCommit planned = commit_of(flush);
    if (pass("flush.reserve", flush, error) != STATUS_OK ||
        new_rows_reserve(catalog, &planned, schema, error) != STATUS_OK) {
        return error->status;
    }
    return pass("flush.reserved", flush, error);
}

Status flush_reserve(Catalog *catalog, const Table *table, Uuid incarnation, Gathered *gathered,
                     Flush **flush, Error *error) {
    Flush *made = memory_zeroed(1, sizeof *made);
    *made = (Flush){.table = table, .incarnation = incarnation, .reservation_id = uuid_random()};
    made->offsets = offset_tally_take(&gathered->offsets, &made->arena);
    made->parts = new_rows_name_parts(gathered->rows, table, &made->arena, &made->part_count);
    made->rescues = new_rows_take_rescues(gathered->rows, &made->arena);
    made->reject_file = reject_file_new(table, clock_wall_us(), made->offsets.reject_sources,
                                        made->offsets.reject_source_count, &made->arena);
    made->reject_lines = gathered->reject_lines;
    gathered->reject_lines = (Buffer){0};
    /* Before the rows are taken, so that the builder's next batch has the new ids too. */
    if (reserve(made, catalog, &row_builder_batch(gathered->rows)->schema, error) != STATUS_OK) {
        flush_free(made);
        return error->status;
    }
    made->batch = row_builder_take(gathered->rows);
    *flush = made;
    return STATUS_OK;
}

static Status write_files(Flush *flush, Store *store, Error *error) {
    if (new_rows_write(store, flush->table, &flush->batch, flush->incarnation, flush->parts,
                       flush->part_count, &flush->arena, error) != STATUS_OK) {
        return error->status;
    }
    return flush->reject_file.record_count == 0
               ? STATUS_OK
               : reject_file_write(store, &flush->reject_file, buffer_slice(&flush->reject_lines),
                                   error);
}

static Status commit(const Flush *flush, Catalog *catalog, Error *error) {
    FlushCommit written = commit_of(flush);
    return catalog_commit_flush(catalog, &written, error);
}

static void report(const Flush *flush, ArchiveTotals *totals) {
    const TableDefinition *table = &flush->table->definition;
    int64_t rescued_values = 0;
    for (size_t i = 0; i < flush->rescues.count; i++) {
        rescued_values += flush->rescues.items[i].count;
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
    int64_t began_us = clock_steady_us();
    if (write_files(flush, store, error) != STATUS_OK ||
        pass("flush.written", flush, error) != STATUS_OK ||
        commit(flush, catalog, error) != STATUS_OK) {
        FlushCommit failed = commit_of(flush);
        new_rows_remove_if_dropped(catalog, store, &failed);
        return error->status;
    }
    timer_record(TIMER_FLUSH, clock_steady_us() - began_us);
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
