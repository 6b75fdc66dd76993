#include "jobs/rows/widening_check.h"

#include <stdlib.h>

#include "table/part/part_reader.h"

/* A double holds every integer up to this size. */
#define EXACT_LIMIT (INT64_C(1) << 53)

static Status check_values(PartReader *reader, const Schema *schema, int32_t field, Error *error) {
    Batch batch = batch_new(schema);
    bool *wanted = memory_zeroed(schema->count, sizeof *wanted);
    wanted[field] = true;
    ScanRequest request = {.batch = &batch, .wanted = wanted};
    Status status = part_scan_begin(reader, &request, error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        if (!batch_can_widen(&batch, field)) {
            status = error_set(error, STATUS_INVALID, WIDEN_WOULD_CHANGE);
        }
    }
    free(wanted);
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

static Status check_part(PartReader *reader, const Schema *schema, int32_t field, bool *has_values,
                         Error *error) {
    ValueStatistics values;
    if (part_column_statistics(reader, schema->fields[field].id, &values, error) != STATUS_OK) {
        return error->status;
    }
    *has_values = !statistics_all_null(&values);
    bool are_small = values.has_bounds && values.min.integer >= -EXACT_LIMIT &&
                     values.max.integer <= EXACT_LIMIT;
    return !*has_values || are_small ? STATUS_OK : check_values(reader, schema, field, error);
}

Status widening_check(Store *store, const Schema *schema, int32_t field, PartList parts,
                      Error *error) {
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < parts.count; i++) {
        PartReader *reader = part_reader_new(store, &parts.items[i]);
        bool has_values = false;
        Status status = check_part(reader, schema, field, &has_values, error);
        part_reader_free(reader);
        if (status != STATUS_OK) {
            return status;
        }
        size_bytes += has_values ? part_size_bytes(&parts.items[i]) : 0;
        if (size_bytes > WIDEN_MAX_BYTES) {
            return error_set(error, STATUS_LIMIT, WIDEN_TOO_LARGE);
        }
    }
    return STATUS_OK;
}
