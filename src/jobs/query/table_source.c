#include "jobs/query/table_source.h"

#include "base/logging.h"
#include "base/units.h"
#include "table/catalog/life_cycle.h"
#include "table/part/key_scan.h"

static Status find_attributes(TableSource *source, const Schema *schema, Error *error) {
    const TableDefinition *definition = &source->table->definition;
    for (size_t i = 0; i < definition->index.count; i++) {
        const char *name = definition->index.attributes[i].name;
        source->attribute_fields[i] = schema_find_path(schema, name);
        if (source->attribute_fields[i] == FIELD_NONE) {
            return error_set(error, STATUS_CORRUPT,
                             "table \"%s\" has no column for its attribute \"%s\"",
                             definition->name, name);
        }
    }
    return STATUS_OK;
}

/* The columns that a KeyScan gives. */
static void describe_index(TableSource *source) {
    for (size_t i = 0; i < source->table->definition.index.count; i++) {
        const Field *field = &source->snapshot.schema.fields[source->attribute_fields[i]];
        source->attribute_fields[i] =
            schema_add(&source->schema, FIELD_NONE, slice_of_string(field->name), field->type, 0);
    }
    schema_add(&source->schema, FIELD_NONE, slice_of_string(INDEX_COLUMN_FIRST_ROW), COLUMN_LONG,
               0);
    schema_add(&source->schema, FIELD_NONE, slice_of_string(INDEX_COLUMN_ROW_COUNT), COLUMN_LONG,
               0);
}

static Status take_snapshot(TableSource *source, Error *error) {
    const QueryContext *context = source->context;
    if (context->stream != NULL && !source->is_index) {
        return live_rows_load(context, source->table, &source->snapshot, &source->schema,
                              &source->live, error);
    }
    if (catalog_load_snapshot(context->catalog, source->table->id, &source->snapshot, error) !=
        STATUS_OK) {
        return error->status;
    }
    if (!source->is_index) {
        source->schema = schema_copy(&source->snapshot.schema);
    }
    return STATUS_OK;
}

static Status warn_of_losses(TableSource *source, Error *error) {
    LedgerOutcomeList outcomes;
    if (catalog_load_outcomes(source->context->catalog, source->table->id, &source->arena,
                              &outcomes, error) != STATUS_OK) {
        return error->status;
    }
    int64_t row_count = 0;
    for (size_t i = 0; i < outcomes.count; i++) {
        row_count += outcomes.items[i].lost_rows;
    }
    if (row_count > 0) {
        logging_write(LOG_LEVEL_WARNING, "query",
                      "table \"%s\" has lost %s row%s to damage, so the result may be incomplete; "
                      "\"varve verify\" says which",
                      source->table->definition.name, units_count_text(row_count).text,
                      row_count == 1 ? "" : "s");
    }
    return STATUS_OK;
}

Status table_source_load(TableSource *source, Error *error) {
    if (table_source_is_loaded(source)) {
        return STATUS_OK;
    }
    if (take_snapshot(source, error) != STATUS_OK ||
        find_attributes(source, &source->snapshot.schema, error) != STATUS_OK ||
        warn_of_losses(source, error) != STATUS_OK) {
        table_source_free(source);
        return error->status;
    }
    if (source->is_index) {
        describe_index(source);
    }
    source->next_row_id = source->live.spool.row_count;
    source->is_named = arena_zeroed(&source->arena, source->schema.count, sizeof(bool));
    source->is_taken = arena_zeroed(&source->arena, source->schema.count, sizeof(bool));
    source->column_fields = arena_zeroed(&source->arena, source->schema.count, sizeof(int32_t));
    for (size_t i = 0; i < source->schema.count; i++) {
        if (source->schema.fields[i].type != COLUMN_STRUCT) {
            source->column_fields[source->column_count++] = (int32_t)i;
        }
    }
    return STATUS_OK;
}

void table_source_free(TableSource *source) {
    schema_free(&source->snapshot.schema);
    schema_free(&source->schema);
    live_rows_free(&source->live);
    map_free(&source->first_row_ids);
    arena_free(&source->arena);
}

int table_source_attribute(const TableSource *source, int32_t field) {
    for (size_t i = 0; i < source->table->definition.index.count; i++) {
        if (source->attribute_fields[i] == field) {
            return (int)i;
        }
    }
    return -1;
}

RowPlace table_source_place(const TableSource *source, int64_t row_id) {
    size_t low = 0;
    for (size_t high = source->first_row_ids.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (source->visits[middle].row <= row_id) {
            low = middle;
        } else {
            high = middle;
        }
    }
    RowPlace place = source->visits[low];
    place.row = row_id - place.row;
    ASSERT(place.row >= 0 && place.row < place.part_row_count);
    return place;
}

int64_t table_source_visit(TableSource *source, const Part *part) {
    Slice key = slice_of(part->id.bytes, sizeof part->id.bytes);
    int64_t *first_row_id = map_get(&source->first_row_ids, key);
    if (first_row_id == NULL) {
        first_row_id = arena_zeroed(&source->arena, 1, sizeof *first_row_id);
        *first_row_id = source->next_row_id;
        source->next_row_id += part->row_count;
        size_t count = source->first_row_ids.count;
        source->visits = arena_grow(&source->arena, source->visits, &source->visit_capacity,
                                    count + 1, sizeof *source->visits);
        source->visits[count] = (RowPlace){part->id, part->row_count, *first_row_id};
        map_put(&source->first_row_ids, key, first_row_id);
    }
    return *first_row_id;
}

Field table_source_part_field(const TableSource *source, int32_t field) {
    const Schema *stored = &source->snapshot.schema;
    return ((size_t)field < stored->count ? stored : &source->schema)->fields[field];
}
