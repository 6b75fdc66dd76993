#include "jobs/query/scan.h"

#include <stdlib.h>

#include "table/part/part_files.h"

/* Opening a part costs about as much as reading this many rows. */
enum { WORK_PER_PART = 4000 };
/* Rows are taken across the columns, which is quick only from the cache. */
#define BATCH_BYTES (192 * KIB)

Scan scan_new(TableSource *source, const bool *wanted) {
    return (Scan){.source = source, .wanted = wanted, .batch = batch_new(&source->schema)};
}

static void count_bytes(Scan *scan) {
    uint64_t bytes = part_reader_bytes_read(scan->reader);
    scan->source->bytes_read += bytes - scan->bytes_counted;
    scan->bytes_counted = bytes;
}

static void close_part(Scan *scan) {
    part_reader_free(scan->reader);
    scan->reader = NULL;
    key_scan_free(scan->keys);
    scan->keys = NULL;
    scan->bytes_counted = 0;
    scan->all_rows_match = false;
    spool_reader_close(&scan->piece_reader);
}

void scan_free(Scan *scan) {
    close_part(scan);
    batch_free(&scan->batch);
    free(scan->ranges.items);
    arena_free(&scan->arena);
}

/* A join asks for one range after another, so on a second miss every part is loaded. */
static Status load_parts(Scan *scan, TimeRange range, Error *error) {
    if (scan->has_parts && range.min_us >= scan->parts_range.min_us &&
        range.max_us <= scan->parts_range.max_us) {
        return STATUS_OK;
    }
    scan->parts_range = scan->has_parts ? (TimeRange){INT64_MIN, INT64_MAX} : range;
    arena_free(&scan->arena);
    TableSource *source = scan->source;
    Status status = catalog_load_snapshot_parts(source->context->catalog, &source->snapshot,
                                                scan->parts_range.min_us, scan->parts_range.max_us,
                                                &scan->arena, &scan->parts, error);
    scan->has_parts = status == STATUS_OK;
    scan->work_per_pass = source->live.spool.row_count;
    for (size_t i = 0; i < scan->parts.count; i++) {
        scan->work_per_pass += WORK_PER_PART + scan->parts.items[i].row_count;
    }
    return status;
}

Status scan_start(Scan *scan, ConditionList conditions, Error *error) {
    const TableSource *source = scan->source;
    close_part(scan);
    scan->conditions = conditions;
    scan->next_row = scan->batch.row_count;
    TimeRange range = conditions_time_range(conditions, source->attribute_fields[0]);
    if (range.min_us > range.max_us) {
        scan->next_part = scan->parts.count;
        scan->next_piece = source->live.spool.piece_count;
        return STATUS_OK;
    }
    /* A window's rows may all lie after its start. */
    if (source->is_index) {
        range.max_us += source->table->definition.index.attributes[0].duration_us - 1;
    }
    scan->next_part = scan->next_expected = scan->opened_count = scan->expected_count = 0;
    scan->next_piece = 0;
    return load_parts(scan, range, error);
}

/* Gives the columns that live rows have widened the type that they have in the open part or piece.
 */
static void expect_stored_types(Scan *scan) {
    const LiveRows *live = &scan->source->live;
    for (size_t i = 0; i < live->widening_count; i++) {
        bool is_long =
            scan->part != NULL || scan->next_piece <= live->widenings[i].long_piece_count;
        scan->batch.schema.fields[live->widenings[i].field].type =
            is_long ? COLUMN_LONG : COLUMN_DOUBLE;
    }
}

static void widen_batch(Scan *scan) {
    const LiveRows *live = &scan->source->live;
    for (size_t i = 0; i < live->widening_count; i++) {
        const Field *field = &scan->batch.schema.fields[live->widenings[i].field];
        if (field->type == COLUMN_LONG) {
            batch_widen(&scan->batch, live->widenings[i].field, field->id);
        }
    }
}

static Status begin_index(Scan *scan, const Part *part, Error *error) {
    batch_free(&scan->batch);
    scan->next_row = 0;
    scan->part_row = 0;
    return pruning_begin_keys(scan->source, part, EVERY_KEY_WINDOW, &scan->batch, &scan->keys,
                              error);
}

static Status begin_reading(Scan *scan, const Part *part, Error *error) {
    if (pruning_find_rows(scan->source, scan->conditions, part, scan->reader, &scan->ranges,
                          error) != STATUS_OK) {
        return error->status;
    }
    if (scan->ranges.count == 0) {
        return STATUS_OK;
    }
    scan->range = 0;
    scan->part_row = scan->ranges.items[0].first;
    ScanRequest request = {.batch = &scan->batch,
                           .wanted = scan->wanted,
                           .ranges = scan->ranges.items,
                           .range_count = scan->ranges.count,
                           .batch_bytes = BATCH_BYTES};
    scan->all_rows_match = pruning_is_exact(scan->source, scan->conditions, part);
    expect_stored_types(scan);
    Status status = part_scan_begin(scan->reader, &request, error);
    scan->next_row = scan->batch.row_count;
    return status;
}

static Status open_next_piece(Scan *scan, Error *error) {
    const RowSpool *spool = &scan->source->live.spool;
    if (scan->next_piece == spool->piece_count) {
        return STATUS_END;
    }
    size_t piece = scan->next_piece++;
    scan->part = NULL;
    scan->first_row_id = spool->pieces[piece].first_row;
    scan->part_row = 0;
    scan->ranges.count = 0;
    expect_stored_types(scan);
    Status status =
        spool_reader_open(&scan->piece_reader, spool, piece,
                          &(ScanRequest){.batch = &scan->batch, .wanted = scan->wanted}, error);
    scan->next_row = scan->batch.row_count;
    return status;
}

/* No more are asked for ahead than have been opened, so that a LIMIT wastes little. */
static void expect_later_parts(Scan *scan) {
    const TableSource *source = scan->source;
    Store *store = source->context->store;
    size_t ahead = MIN_OF(scan->opened_count, store_traits(store).reads_ahead);
    scan->expected_count -= scan->expected_count > 0;
    scan->opened_count++;
    scan->next_expected = MAX_OF(scan->next_expected, scan->next_part);
    while (scan->expected_count < ahead && scan->next_expected < scan->parts.count) {
        const Part *part = &scan->parts.items[scan->next_expected++];
        if (pruning_part_may_match(source, scan->conditions, part)) {
            bool needs_index =
                source->is_index || pruning_uses_keys(source, scan->conditions, part);
            part_expect(store, part, needs_index ? PART_INDEX_FILE : PART_DATA_FILE);
            scan->expected_count++;
        }
    }
}

static Status open_next_part(Scan *scan, Error *error) {
    const Part *part = NULL;
    do {
        if (scan->next_part == scan->parts.count) {
            return open_next_piece(scan, error);
        }
        part = &scan->parts.items[scan->next_part++];
    } while (!pruning_part_may_match(scan->source, scan->conditions, part));

    expect_later_parts(scan);
    scan->part = part;
    scan->work_done += WORK_PER_PART;
    scan->first_row_id = table_source_visit(scan->source, part);
    if (scan->source->is_index) {
        return begin_index(scan, part, error);
    }
    scan->reader = part_reader_new(scan->source->context->store, part);
    Status status = begin_reading(scan, part, error);
    count_bytes(scan);
    if (scan->ranges.count == 0) {
        close_part(scan);
    }
    return status;
}

static Status fill_batch(Scan *scan, Error *error) {
    if (scan->keys != NULL) {
        return key_scan_next(scan->keys, error);
    }
    if (scan->part == NULL) {
        return parquet_scan_next(scan->piece_reader.scan, error);
    }
    Status status = part_scan_next(scan->reader, error);
    count_bytes(scan);
    return status;
}

static Status read_next_batch(Scan *scan, Error *error) {
    expect_stored_types(scan);
    Status status = fill_batch(scan, error);
    widen_batch(scan);
    scan->next_row = status == STATUS_OK ? 0 : scan->batch.row_count;
    if (status == STATUS_END) {
        close_part(scan);
    }
    return status == STATUS_END ? STATUS_OK : status;
}

/* Spares SQLite the rows that share a page with those that match. */
static bool row_may_match(const Scan *scan) {
    for (size_t i = 0; i < scan->conditions.count; i++) {
        const Condition *condition = &scan->conditions.items[i];
        if (!condition_matches_cell(condition, scan->batch.schema.fields[condition->field].type,
                                    &scan->batch.columns[condition->field], scan->row)) {
            return false;
        }
    }
    return true;
}

static void take_row(Scan *scan) {
    scan->row = scan->next_row++;
    scan->row_id = scan->first_row_id + scan->part_row++;
    scan->work_done++;
    if (scan->range + 1 < scan->ranges.count &&
        scan->part_row == scan->ranges.items[scan->range].end) {
        scan->part_row = scan->ranges.items[++scan->range].first;
    }
}

Status scan_next(Scan *scan, Error *error) {
    for (;;) {
        while (scan->next_row < scan->batch.row_count) {
            take_row(scan);
            if (scan->all_rows_match || row_may_match(scan)) {
                return STATUS_OK;
            }
        }
        Status status = query_check_cancelled(scan->source->context, error);
        if (status == STATUS_OK) {
            bool is_open =
                scan->keys != NULL || scan->reader != NULL || scan->piece_reader.scan != NULL;
            status = is_open ? read_next_batch(scan, error) : open_next_part(scan, error);
        }
        if (status == STATUS_END) {
            return status;
        }
        if (status != STATUS_OK) {
            return status == STATUS_CANCELLED
                       ? status
                       : error_prefix(error, "table \"%s\"", scan->source->table->definition.name);
        }
    }
}
