#include "jobs/archive/widen.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/logging.h"
#include "table/catalog/life_cycle.h"
#include "table/part/part_reader.h"
#include "table/part/part_rewriter.h"
#include "table/part/part_writer.h"

typedef struct {
    Catalog *catalog;
    Store *store;
    const Table *table;
    Arena arena;
    Schema schema;
    int32_t position; /* of the column */
    Swap commit;
    FieldChange change;
} Widening;

static Status choose_inputs(Widening *widening, PartList live, Error *error) {
    Swap *commit = &widening->commit;
    Part *inputs = arena_zeroed(&widening->arena, live.count, sizeof *inputs);
    commit->inputs.items = inputs;
    uint64_t input_bytes = 0;
    for (size_t i = 0; i < live.count; i++) {
        PartReader *reader = part_reader_new(widening->store, &live.items[i]);
        bool has_values = false;
        Status status = part_has_values(reader, widening->change.old_field_id, &has_values, error);
        part_reader_free(reader);
        if (status != STATUS_OK) {
            return status;
        }
        if (!has_values) {
            continue;
        }
        inputs[commit->inputs.count++] = live.items[i];
        input_bytes += live.items[i].data.size_bytes;
        if (input_bytes > WIDEN_MAX_BYTES) {
            return error_set(error, STATUS_LIMIT,
                             "more than 1 GiB of parts would have to be rewritten");
        }
    }
    return STATUS_OK;
}

/* Reading the one column first is cheap, and a refusal then leaves no files behind. */
static Status check_values(const Widening *widening, const Part *part, Error *error) {
    Batch batch = batch_new(&widening->schema);
    bool *wanted = memory_zeroed(batch.schema.count, sizeof *wanted);
    wanted[widening->position] = true;
    ScanRequest request = {.batch = &batch, .wanted = wanted};
    PartReader *reader = part_reader_new(widening->store, part);
    Status status = part_scan_begin(reader, &request, error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        if (!batch_can_widen(&batch, widening->position)) {
            status = error_set(error, STATUS_INVALID, WIDEN_WOULD_CHANGE);
        }
    }
    part_reader_free(reader);
    free(wanted);
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

static Status rewrite_inputs(Widening *widening, Error *error) {
    Swap *commit = &widening->commit;
    size_t count = commit->inputs.count;
    Part *outputs = arena_zeroed(&widening->arena, count, sizeof *outputs);
    const char **paths = arena_zeroed(&widening->arena, count, sizeof *paths);
    for (size_t i = 0; i < count; i++) {
        outputs[i].id = uuid_random();
        outputs[i].path = paths[i] = part_path(widening->table, commit->inputs.items[i].day,
                                               outputs[i].id, &widening->arena);
    }
    commit->outputs = (PartList){outputs, count};
    Reservation reservation = {.id = commit->reservation_id,
                               .table_id = commit->table_id,
                               .paths = paths,
                               .path_count = count};
    if (catalog_reserve(widening->catalog, &reservation, NULL, error) != STATUS_OK ||
        catalog_take_field_id(widening->catalog, commit->table_id, &widening->change.new_field_id,
                              error) != STATUS_OK) {
        return error->status;
    }

    Schema target = schema_copy(&widening->schema);
    target.fields[widening->position].type = COLUMN_DOUBLE;
    target.fields[widening->position].id = widening->change.new_field_id;
    Status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        PartRewrite rewrite = {.table = widening->table,
                               .input = &commit->inputs.items[i],
                               .schema = &widening->schema,
                               .target = &target};
        status = part_rewrite(widening->store, &rewrite, &widening->arena, &outputs[i], error);
    }
    schema_free(&target);
    return status;
}

static Status widen(Widening *widening, Error *error) {
    const Swap *commit = &widening->commit;
    const char *table_name = widening->table->definition.name;
    PartList live;
    if (catalog_load_revision(widening->catalog, commit->table_id, &widening->change.seen_revision,
                              error) != STATUS_OK ||
        catalog_load_parts(widening->catalog, commit->table_id, INSTANT_MIN_US, INSTANT_MAX_US,
                           &widening->arena, &widening->schema, &live, error) != STATUS_OK) {
        return error->status;
    }
    widening->position = schema_find_id(&widening->schema, widening->change.old_field_id);
    if (widening->position == FIELD_NONE) {
        return error_set(error, STATUS_CONFLICT, "another worker has changed a column");
    }
    Status status = choose_inputs(widening, live, error);
    for (size_t i = 0; i < commit->inputs.count && status == STATUS_OK; i++) {
        status = check_values(widening, &commit->inputs.items[i], error);
    }
    if (status != STATUS_OK || rewrite_inputs(widening, error) != STATUS_OK ||
        fault_check("widen.written", table_name, error) != STATUS_OK ||
        catalog_commit_swap(widening->catalog, commit, error) != STATUS_OK) {
        return error->status;
    }
    logging_write(LOG_LEVEL_INFO, "archiver",
                  "column \"%s\" of table \"%s\" is now a double; parts rewritten: %zu",
                  widening->schema.fields[widening->position].path, table_name,
                  commit->inputs.count);
    return fault_check("widen.committed", table_name, error);
}

Status table_widen_column(Catalog *catalog, Store *store, const Table *table, int32_t field_id,
                          int32_t *new_field_id, Error *error) {
    Widening widening = {.catalog = catalog,
                         .store = store,
                         .table = table,
                         .commit = {.reservation_id = uuid_random(),
                                    .table_id = table->id,
                                    .reason = SWAP_ALTER,
                                    .change = &widening.change},
                         .change = {.old_field_id = field_id, .new_type = COLUMN_DOUBLE}};
    Status status = widen(&widening, error);
    if (status == STATUS_OK) {
        *new_field_id = widening.change.new_field_id;
    }
    schema_free(&widening.schema);
    arena_free(&widening.arena);
    return status;
}
