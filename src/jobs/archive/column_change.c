#include "jobs/archive/column_change.h"

#include <stdlib.h>

#include "base/fault.h"
#include "base/logging.h"
#include "base/map.h"
#include "table/catalog/life_cycle.h"
#include "table/part/part_reader.h"
#include "table/part/part_rewriter.h"
#include "table/part/part_writer.h"

/* Each round has only the parts that came during the one before, so a few are enough. */
enum { MAX_ROUNDS = 20 };

/* What is known of one part. */
typedef struct {
    ValueCounts values;
    Part output; /* has a path once it is being written */
} Examined;

typedef struct {
    Catalog *catalog;
    Store *store;
    const ColumnChange *change;
    Arena arena;
    Map examined; /* by part id */
    Uuid reservation_id;
    bool has_reserved;
    FieldChange field;

    /* Of the round in hand. */
    Schema schema;
    int32_t position;
    Part *inputs;
    Part *outputs;
    ColumnOutcome outcome;
} Changer;

static Status proceed(const Changer *changer, Error *error) {
    const ColumnChange *change = changer->change;
    return change->proceed == NULL ? STATUS_OK : change->proceed(change->context, error);
}

static Status pass(const Changer *changer, const char *point, Error *error) {
    return fault_check(point, changer->change->table->definition.name, error);
}

static bool is_within(const Schema *schema, int32_t field, int32_t outer) {
    while (field != FIELD_NONE && field != outer) {
        field = schema->fields[field].parent;
    }
    return field == outer;
}

static void change_values(const Changer *changer, Batch *rows, ValueCounts *counts) {
    if (changer->change->is_drop) {
        column_values_drop_from_rest(rows, &changer->schema, changer->position, counts);
    } else {
        column_values_retype(rows, changer->position, changer->field.new_type,
                             changer->field.new_field_id, counts);
    }
}

/* Makes the change to a copy of the columns that it is about, only to count. */
static void count_values(const Changer *changer, const Batch *scanned, ValueCounts *counts) {
    Batch rows = batch_new(&scanned->schema);
    batch_reserve(&rows, scanned->row_count);
    batch_append(&rows, scanned);
    for (size_t row = 0; changer->change->is_drop && row < rows.row_count; row++) {
        counts->dropped += rows.columns[changer->position].present[row];
    }
    change_values(changer, &rows, counts);
    batch_free(&rows);
}

static Status examine(const Changer *changer, const Part *part, ValueCounts *counts, Error *error) {
    Batch batch = batch_new(&changer->schema);
    bool *wanted = memory_zeroed(batch.schema.count, sizeof *wanted);
    wanted[changer->position] = true;
    wanted[schema_find_path(&batch.schema, COLUMN_NAME_REST)] = true;
    PartReader *reader = part_reader_new(changer->store, part);
    Status status =
        part_scan_begin(reader, &(ScanRequest){.batch = &batch, .wanted = wanted}, error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        count_values(changer, &batch, counts);
        status = proceed(changer, error);
    }
    part_reader_free(reader);
    free(wanted);
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

static Slice key_of(const Part *part) {
    return slice_of(part->id.bytes, sizeof part->id.bytes);
}

static Status consider(Changer *changer, const Part *part, Error *error) {
    Examined *examined = map_get(&changer->examined, key_of(part));
    if (examined == NULL) {
        examined = arena_zeroed(&changer->arena, 1, sizeof *examined);
        if (examine(changer, part, &examined->values, error) != STATUS_OK) {
            return error->status;
        }
        map_put(&changer->examined, key_of(part), examined);
    }
    ValueCounts values = examined->values;
    if (values.converted + values.restored + values.displaced + values.dropped +
            values.dropped_from_rest ==
        0) {
        return STATUS_OK;
    }
    ColumnOutcome *outcome = &changer->outcome;
    outcome->values.converted += values.converted;
    outcome->values.restored += values.restored;
    outcome->values.displaced += values.displaced;
    outcome->values.dropped += values.dropped;
    outcome->values.dropped_from_rest += values.dropped_from_rest;
    outcome->part_bytes += part_size_bytes(part);
    changer->inputs[outcome->part_count++] = *part;
    if (changer->change->is_automatic && values.displaced > 0) {
        return error_set(error, STATUS_INVALID, WIDEN_WOULD_CHANGE);
    }
    if (changer->change->is_automatic && outcome->part_bytes > WIDEN_MAX_BYTES) {
        return error_set(error, STATUS_LIMIT, WIDEN_TOO_LARGE);
    }
    return STATUS_OK;
}

static Status choose_inputs(Changer *changer, Error *error) {
    int64_t table_id = changer->change->table->id;
    PartList live;
    schema_free(&changer->schema);
    if (catalog_load_revision(changer->catalog, table_id, &changer->field.seen_revision, error) !=
            STATUS_OK ||
        catalog_load_parts(changer->catalog, table_id, INSTANT_MIN_US, INSTANT_MAX_US,
                           &changer->arena, &changer->schema, &live, error) != STATUS_OK) {
        return error->status;
    }
    changer->position = schema_find_id(&changer->schema, changer->change->field_id);
    if (changer->position == FIELD_NONE) {
        return error_set(error, STATUS_CONFLICT, "another worker has changed the column");
    }
    changer->inputs = arena_zeroed(&changer->arena, live.count, sizeof(Part));
    changer->outputs = arena_zeroed(&changer->arena, live.count, sizeof(Part));
    changer->outcome = (ColumnOutcome){0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < live.count && status == STATUS_OK; i++) {
        status = consider(changer, &live.items[i], error);
    }
    return status;
}

/* Parquet and Iceberg cannot hold an empty struct, so one goes with its last member. */
static int32_t outermost_dropped(const Schema *schema, int32_t field) {
    int32_t parent = schema->fields[field].parent;
    for (size_t i = 0; parent != FIELD_NONE && i < schema->count; i++) {
        if (schema->fields[i].parent == parent && (int32_t)i != field) {
            return field;
        }
    }
    return parent == FIELD_NONE ? field : outermost_dropped(schema, parent);
}

/* Also says in `field` which one changes. */
static Schema target_schema(Changer *changer) {
    const Schema *schema = &changer->schema;
    int32_t changed =
        changer->change->is_drop ? outermost_dropped(schema, changer->position) : changer->position;
    changer->field.old_field_id = schema->fields[changed].id;
    if (!changer->change->is_drop) {
        Schema target = schema_copy(schema);
        target.fields[changed].type = changer->field.new_type;
        target.fields[changed].id = changer->field.new_field_id;
        return target;
    }
    Schema target = {0};
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        if (!is_within(schema, (int32_t)i, changed)) {
            int32_t parent = field->parent == FIELD_NONE
                                 ? FIELD_NONE
                                 : schema_find_id(&target, schema->fields[field->parent].id);
            schema_add(&target, parent, slice_of_string(field->name), field->type, field->id);
        }
    }
    return target;
}

static Status reserve_outputs(Changer *changer, Error *error) {
    const Table *table = changer->change->table;
    const char **paths =
        (const char **)arena_zeroed(&changer->arena, changer->outcome.part_count, sizeof *paths);
    Reservation reservation = {
        .id = changer->reservation_id, .table_id = table->id, .paths = paths};
    for (size_t i = 0; i < changer->outcome.part_count; i++) {
        Part *output =
            &((Examined *)map_get(&changer->examined, key_of(&changer->inputs[i])))->output;
        if (output->path == NULL) {
            output->id = uuid_random();
            output->path = part_path(table, changer->inputs[i].day, output->id, &changer->arena);
            paths[reservation.path_count++] = output->path;
        }
    }
    Status status = changer->has_reserved
                        ? catalog_extend_reservation(changer->catalog, &reservation, error)
                        : catalog_reserve(changer->catalog, &reservation, NULL, error);
    changer->has_reserved = true;
    return status == STATUS_OK ? pass(changer, "alter.reserved", error) : status;
}

static Status change_group(void *context, Batch *rows, Error *error) {
    ValueCounts counted_before = {0};
    change_values(context, rows, &counted_before);
    return proceed(context, error);
}

static Status write_outputs(Changer *changer, const Schema *target, Error *error) {
    const ColumnChange *change = changer->change;
    for (size_t i = 0; i < changer->outcome.part_count; i++) {
        Examined *examined = map_get(&changer->examined, key_of(&changer->inputs[i]));
        PartRewrite rewrite = {.table = change->table,
                               .inputs = {&changer->inputs[i], 1},
                               .schema = change->is_drop ? target : &changer->schema,
                               .target = target,
                               .memory_bytes = change->memory_bytes,
                               .change = change_group,
                               .context = changer};
        if (examined->output.row_count == 0 &&
            (part_rewrite(changer->store, &rewrite, &changer->arena, &examined->output, error) !=
                 STATUS_OK ||
             pass(changer, "alter.part", error) != STATUS_OK)) {
            return error->status;
        }
        changer->outputs[i] = examined->output;
    }
    return pass(changer, "alter.written", error);
}

static Status commit(Changer *changer, const Schema *target, Error *error) {
    ValueCounts values = changer->outcome.values;
    RescueCount rescues = {changer->schema.fields[changer->position].path,
                           values.displaced - values.restored - values.dropped_from_rest};
    FieldChange field = changer->field;
    field.rescues = (RescueCountList){&rescues, rescues.count != 0};
    size_t count = changer->outcome.part_count;
    Swap swap = {.table_id = changer->change->table->id,
                 .reason = SWAP_ALTER,
                 .reservation_id = changer->reservation_id,
                 .lease = changer->change->lease,
                 .schema = target,
                 .inputs = {changer->inputs, count},
                 .outputs = {changer->outputs, count},
                 .change = &field};
    return catalog_commit_swap(changer->catalog, &swap, error);
}

/* STATUS_END if the table changed before the commit, so that another round may do. */
static Status run_round(Changer *changer, Error *error) {
    if (proceed(changer, error) != STATUS_OK || choose_inputs(changer, error) != STATUS_OK) {
        return error->status;
    }
    if (!changer->change->is_drop && changer->field.new_field_id == 0 &&
        catalog_take_field_id(changer->catalog, changer->change->table->id,
                              &changer->field.new_field_id, error) != STATUS_OK) {
        return error->status;
    }
    Schema target = target_schema(changer);
    Status status = reserve_outputs(changer, error);
    if (status == STATUS_OK) {
        status = write_outputs(changer, &target, error);
    }
    if (status == STATUS_OK) {
        status = commit(changer, &target, error);
        status = status == STATUS_CONFLICT ? STATUS_END : status;
    }
    schema_free(&target);
    return status;
}

static Changer changer_new(Catalog *catalog, Store *store, const ColumnChange *change) {
    return (Changer){.catalog = catalog,
                     .store = store,
                     .change = change,
                     .reservation_id = uuid_random(),
                     .field = {.new_type = change->new_type, .definition = change->definition}};
}

static ColumnOutcome changer_free(Changer *changer) {
    changer->outcome.new_field_id = changer->field.new_field_id;
    schema_free(&changer->schema);
    map_free(&changer->examined);
    arena_free(&changer->arena);
    return changer->outcome;
}

Status column_change_survey(Catalog *catalog, Store *store, const ColumnChange *change,
                            ColumnOutcome *outcome, Error *error) {
    Changer changer = changer_new(catalog, store, change);
    Status status = choose_inputs(&changer, error);
    *outcome = changer_free(&changer);
    return status;
}

Status column_change_apply(Catalog *catalog, Store *store, const ColumnChange *change,
                           ColumnOutcome *outcome, Error *error) {
    Changer changer = changer_new(catalog, store, change);
    Status status = STATUS_END;
    for (int round = 0; round < MAX_ROUNDS && status == STATUS_END; round++) {
        status = run_round(&changer, error);
    }
    if (status == STATUS_OK) {
        logging_audit(
            "alter", "%s column \"%s\" of table \"%s\"%s%s; parts rewritten: %zu",
            change->is_drop ? "dropped" : "made", changer.schema.fields[changer.position].path,
            change->table->definition.name, change->is_drop ? "" : " a ",
            change->is_drop ? "" : column_type_name(change->new_type), changer.outcome.part_count);
        status = pass(&changer, "alter.committed", error);
    }
    *outcome = changer_free(&changer);
    return status == STATUS_END ? STATUS_CONFLICT : status;
}

Status table_widen_column(Catalog *catalog, Store *store, const Table *table, int32_t field_id,
                          int32_t *new_field_id, Error *error) {
    ColumnChange change = {
        .table = table, .field_id = field_id, .new_type = COLUMN_DOUBLE, .is_automatic = true};
    ColumnOutcome outcome;
    Status status = column_change_apply(catalog, store, &change, &outcome, error);
    if (status == STATUS_OK) {
        *new_field_id = outcome.new_field_id;
    }
    return status;
}
