#include "app/service/job_rows.h"

#include "base/instant.h"

static const char *const archived_names[] = {
    "table", "rows", "rejects", "tombstones", "rescued_values", "lost_records", "parts", "bytes"};
const Columns archived_columns = {archived_names, COUNT_OF(archived_names)};

static const char *const merge_step_names[] = {"table", "day",          "action",     "parts",
                                               "rows",  "bytes_before", "bytes_after"};
const Columns merge_step_columns = {merge_step_names, COUNT_OF(merge_step_names)};

static const char *const vacuum_finding_names[] = {"kind", "path", "bytes", "action"};
const Columns vacuum_finding_columns = {vacuum_finding_names, COUNT_OF(vacuum_finding_names)};

Status archived_row_put(const Table *table, const ArchiveTotals *totals, RowSink sink,
                        Error *error) {
    Cell cells[] = {cell_string(table->definition.name),  cell_integer(totals->rows),
                    cell_integer(totals->rejects),        cell_integer(totals->tombstones),
                    cell_integer(totals->rescued_values), cell_integer(totals->lost_records),
                    cell_integer(totals->parts),          cell_size(totals->bytes)};
    return row_sink_put(sink, cells, error);
}

Status merge_step_row_put(const MergeStep *step, bool is_dry_run, RowSink sink, Error *error) {
    static const char *const actions[2][2] = {{"merged", "expired"},
                                              {"would merge", "would expire"}};
    InstantText day = day_text(step->day);
    Cell cells[] = {cell_string(step->table->definition.name),
                    cell_string(day.text),
                    cell_string(actions[is_dry_run][step->is_expiry]),
                    cell_integer((int64_t)step->input_count),
                    cell_integer(step->row_count),
                    cell_size((int64_t)step->input_bytes),
                    is_dry_run && !step->is_expiry ? cell_null()
                                                   : cell_size((int64_t)step->output_bytes)};
    return row_sink_put(sink, cells, error);
}

Status vacuum_finding_row_put(Store *store, const Finding *finding, RowSink sink, Error *error) {
    Arena arena = {0};
    Cell cells[] = {cell_string(finding_kind_name(finding->kind)),
                    cell_string(store_locate(store, finding->path, &arena)),
                    cell_size((int64_t)finding->size_bytes), cell_string(finding->action)};
    Status status = row_sink_put(sink, cells, error);
    arena_free(&arena);
    return status;
}
