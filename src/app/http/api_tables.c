#include <stdlib.h>

#include "app/http/api_handlers.h"
#include "app/service/table_description.h"
#include "app/service/table_rows.h"
#include "base/instant.h"
#include "table/catalog/life_cycle.h"

enum { USUAL_PARTS = 10000, USUAL_MERGES = 100 };

Status api_get_tables(ApiCall *call, Error *error) {
    ArchiveContext context;
    TableList tables;
    if (api_context(call, &context, error) != STATUS_OK ||
        catalog_list_tables(context.catalog, call->service->settings->project, call->arena, &tables,
                            error) != STATUS_OK) {
        return error->status;
    }
    return table_rows_put(context.catalog, tables,
                          answer_list(&call->answer, "tables", table_columns), error);
}

Status api_get_table(ApiCall *call, Error *error) {
    ArchiveContext context;
    Table table;
    Report report;
    if (api_table(call, &context, &table, error) != STATUS_OK ||
        table_describe(context.catalog, &table, call->arena, &report, error) != STATUS_OK) {
        return error->status;
    }
    answer_add_report(&call->answer, &report);
    return STATUS_OK;
}

Status api_get_parts(ApiCall *call, Error *error) {
    ArchiveContext context;
    Table table;
    if (api_limit_rows(call, USUAL_PARTS, error) != STATUS_OK ||
        api_table(call, &context, &table, error) != STATUS_OK) {
        return error->status;
    }
    RowSink sink = answer_list(&call->answer, "parts", part_columns);
    return answer_end_list(&call->answer,
                           part_rows_put(context.catalog, context.store, &table, sink, error));
}

/* A part's share in one revision of its table: it came then, or it was merged away. */
typedef struct {
    int64_t revision;
    bool is_input;
    const PartRecord *record;
} Turn;

static int compare_newest_first(const void *a, const void *b) {
    const Turn *left = a;
    const Turn *right = b;
    return left->revision != right->revision
               ? (left->revision < right->revision) - (left->revision > right->revision)
               : (left->record > right->record) - (left->record < right->record);
}

/* Puts nothing unless the revision was a merge, and a vacuum has left its output's entry. */
static Status put_merge(const Turn *turns, size_t count, RowSink sink, Error *error) {
    const PartRecord *input = NULL;
    int64_t input_count = 0;
    int64_t row_count = 0;
    int64_t before_bytes = 0;
    int64_t after_bytes = 0;
    Buffer sizes = {0};
    for (const Turn *turn = turns; turn < turns + count; turn++) {
        int64_t size_bytes = (int64_t)part_size_bytes(&turn->record->part);
        if (turn->is_input) {
            input = turn->record;
            before_bytes += size_bytes;
            buffer_append_format(&sizes, "%c%lld", input_count++ == 0 ? '[' : ',',
                                 (long long)size_bytes);
        } else {
            after_bytes += size_bytes;
            row_count += turn->record->part.row_count;
        }
    }
    buffer_append_byte(&sizes, ']');
    Status status = STATUS_OK;
    if (input != NULL && after_bytes > 0) {
        InstantText day = day_text(input->part.day);
        Cell cells[] = {cell_instant(input->retired_us), cell_string(day.text),
                        cell_integer(input_count),       cell_integer(row_count),
                        cell_size(before_bytes),         cell_size(after_bytes),
                        cell_json(buffer_slice(&sizes))};
        status = row_sink_put(sink, cells, error);
    }
    buffer_free(&sizes);
    return status;
}

Status api_get_merges(ApiCall *call, Error *error) {
    static const char *const names[] = {"time",         "day",         "parts",     "rows",
                                        "bytes_before", "bytes_after", "part_bytes"};
    ArchiveContext context;
    Table table;
    PartRecordList records;
    if (api_limit_rows(call, USUAL_MERGES, error) != STATUS_OK ||
        api_table(call, &context, &table, error) != STATUS_OK ||
        catalog_load_part_records(context.catalog, table.id, instant_day(INSTANT_MIN_US),
                                  instant_day(INSTANT_MAX_US), PART_LIVE | PART_RETIRED,
                                  call->arena, &records, error) != STATUS_OK) {
        return error->status;
    }
    Turn *turns = arena_zeroed(call->arena, 2 * records.count + 1, sizeof *turns);
    size_t count = 0;
    for (size_t i = 0; i < records.count; i++) {
        const PartRecord *record = &records.items[i];
        turns[count++] = (Turn){record->added_in, false, record};
        if (record->state == PART_RETIRED && record->reason == SWAP_MERGE) {
            turns[count++] = (Turn){record->retired_in, true, record};
        }
    }
    qsort(turns, count, sizeof *turns, compare_newest_first);
    RowSink sink = answer_list(&call->answer, "merges", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t start = 0, end = 0; start < count && status == STATUS_OK; start = end) {
        while (end < count && turns[end].revision == turns[start].revision) {
            end++;
        }
        status = put_merge(turns + start, end - start, sink, error);
    }
    return answer_end_list(&call->answer, status);
}
