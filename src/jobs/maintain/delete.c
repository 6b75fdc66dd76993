#include "jobs/maintain/delete.h"

#include <inttypes.h>

#include "base/fault.h"
#include "base/logging.h"
#include "base/map.h"
#include "jobs/query/query.h"
#include "table/catalog/life_cycle.h"
#include "table/part/part_rewriter.h"
#include "table/part/part_writer.h"

/* Only a widening or a repair can get in the way, as neither takes the table's lease. */
enum { MAX_ATTEMPTS = 5 };

typedef struct {
    int64_t count;
    uint8_t bits[]; /* one for each of the part's rows */
} Marks;

typedef struct {
    const ArchiveContext *context;
    const Table *table;
    TableLease *lease;
    Error lease_error; /* why the query was stopped */
    Arena arena;
    Map marks; /* by part id */
    Schema schema;
    Part *inputs; /* first those that are rewritten */
    DeleteOutcome outcome;
} Deletion;

static Status pass(const Deletion *deletion, const char *point, Error *error) {
    return fault_check(point, deletion->table->definition.name, error);
}

static Marks *marks_of(const Deletion *deletion, const Uuid *part_id) {
    return map_get(&deletion->marks, slice_of(part_id, sizeof *part_id));
}

static void mark(Deletion *deletion, RowPlace place) {
    Marks *marks = marks_of(deletion, &place.part_id);
    if (marks == NULL) {
        marks =
            arena_zeroed(&deletion->arena, 1, sizeof *marks + (size_t)place.part_row_count / 8 + 1);
        map_put(&deletion->marks, slice_of(&place.part_id, sizeof place.part_id), marks);
    }
    bool is_new = !row_is_marked(marks->bits, place.row);
    marks->bits[place.row / 8] |= (uint8_t)(1 << place.row % 8);
    marks->count += is_new;
    deletion->outcome.row_count += is_new;
}

static bool must_stop(void *argument) {
    Deletion *deletion = argument;
    return deletion->lease_error.status != STATUS_OK ||
           table_lease_keep(deletion->lease, &deletion->lease_error) != STATUS_OK;
}

/* Or a vacuum would bring deleted rows back with a lost part. */
static Status note_lost_parts(Deletion *deletion, bool is_dry_run, Error *error) {
    Catalog *catalog = deletion->context->catalog;
    PartRecordList lost;
    if (catalog_load_part_records(catalog, deletion->table->id, INT64_MIN, INT64_MAX, PART_LOST,
                                  &deletion->arena, &lost, error) != STATUS_OK) {
        return error->status;
    }
    deletion->outcome.lost_parts = lost.count;
    return is_dry_run || lost.count == 0
               ? STATUS_OK
               : catalog_note_deletion(catalog, deletion->table->id, error);
}

static Status mark_rows(Deletion *deletion, const char *where, bool is_dry_run, Error *error) {
    QueryContext context = {.catalog = deletion->context->catalog,
                            .store = deletion->context->store,
                            .project = deletion->table->definition.project,
                            .is_cancelled = must_stop,
                            .argument = deletion};
    Query *query = NULL;
    Status status = query_open_places(&context, deletion->table, where, &query, error);
    if (status == STATUS_OK) {
        status = note_lost_parts(deletion, is_dry_run, error);
    }
    while (status == STATUS_OK && (status = query_next(query, error)) == STATUS_OK) {
        mark(deletion, query_place(query));
    }
    query_close(query);
    if (deletion->lease_error.status != STATUS_OK) {
        *error = deletion->lease_error;
        return error->status;
    }
    return status == STATUS_END ? STATUS_OK : status;
}

static Status choose_inputs(Deletion *deletion, Error *error) {
    PartList live;
    if (catalog_load_parts(deletion->context->catalog, deletion->table->id, INSTANT_MIN_US,
                           INSTANT_MAX_US, &deletion->arena, &deletion->schema, &live,
                           error) != STATUS_OK) {
        return error->status;
    }
    DeleteOutcome *outcome = &deletion->outcome;
    size_t count = deletion->marks.count;
    deletion->inputs = arena_zeroed(&deletion->arena, count, sizeof(Part));
    for (size_t i = 0; i < live.count; i++) {
        const Part *part = &live.items[i];
        const Marks *marks = marks_of(deletion, &part->id);
        if (marks != NULL) {
            deletion->inputs[marks->count < part->row_count ? outcome->rewritten_parts++
                                                            : count - ++outcome->emptied_parts] =
                *part;
        }
    }
    return outcome->rewritten_parts + outcome->emptied_parts == count
               ? STATUS_OK
               : error_set(error, STATUS_CONFLICT,
                           "the table's parts have been changed by another worker");
}

static Status write_outputs(Deletion *deletion, Uuid reservation_id, Part *outputs, Error *error) {
    const ArchiveContext *context = deletion->context;
    size_t count = deletion->outcome.rewritten_parts;
    const char **paths = (const char **)arena_zeroed(&deletion->arena, count, sizeof *paths);
    for (size_t i = 0; i < count; i++) {
        outputs[i].id = uuid_random();
        outputs[i].path = paths[i] =
            part_path(deletion->table, deletion->inputs[i].day, outputs[i].id, &deletion->arena);
    }
    Reservation reservation = {
        .id = reservation_id, .table_id = deletion->table->id, .paths = paths, .path_count = count};
    if (catalog_reserve(context->catalog, &reservation, NULL, error) != STATUS_OK ||
        pass(deletion, "delete.reserved", error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < count; i++) {
        const Part *input = &deletion->inputs[i];
        PartRewrite rewrite = {.table = deletion->table,
                               .inputs = {input, 1},
                               .schema = &deletion->schema,
                               .omitted = marks_of(deletion, &input->id)->bits,
                               .memory_bytes = context->memory_bytes,
                               .change = table_lease_keep_for_rows,
                               .context = deletion->lease};
        if (part_rewrite(context->store, &rewrite, &deletion->arena, &outputs[i], error) !=
                STATUS_OK ||
            pass(deletion, "delete.part", error) != STATUS_OK) {
            return error->status;
        }
    }
    return pass(deletion, "delete.written", error);
}

static Status apply(Deletion *deletion, const char *where, Error *error) {
    DeleteOutcome outcome = deletion->outcome;
    Part *outputs = arena_zeroed(&deletion->arena, outcome.rewritten_parts, sizeof *outputs);
    Swap swap = {.table_id = deletion->table->id,
                 .reason = SWAP_DELETE,
                 .reservation_id = uuid_random(),
                 .lease = &deletion->lease->lease,
                 .schema = &deletion->schema,
                 .inputs = {deletion->inputs, deletion->marks.count},
                 .outputs = {outputs, outcome.rewritten_parts}};
    if (write_outputs(deletion, swap.reservation_id, outputs, error) != STATUS_OK ||
        catalog_commit_swap(deletion->context->catalog, &swap, error) != STATUS_OK) {
        return error->status;
    }
    logging_audit("delete", "deleted rows of table \"%s\": rows %" PRId64 ", parts %zu, where %s",
                  deletion->table->definition.name, outcome.row_count, swap.inputs.count, where);
    return pass(deletion, "delete.committed", error);
}

Status delete_rows(const ArchiveContext *context, const Table *table, const char *where,
                   bool is_dry_run, Cancellation cancellation, DeleteOutcome *outcome,
                   Error *error) {
    TableLease lease =
        table_lease_new(context->catalog, TABLE_LEASE_MERGE, table->uuid, cancellation);
    Status status = STATUS_CONFLICT;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && status == STATUS_CONFLICT; attempt++) {
        Deletion deletion = {.context = context, .table = table, .lease = &lease};
        status = is_dry_run ? STATUS_OK : table_lease_take(&lease, true, error);
        if (status == STATUS_OK) {
            status = mark_rows(&deletion, where, is_dry_run, error);
        }
        if (status == STATUS_OK) {
            status = choose_inputs(&deletion, error);
        }
        if (status == STATUS_OK && !is_dry_run && deletion.marks.count > 0) {
            status = apply(&deletion, where, error);
        }
        *outcome = deletion.outcome;
        table_lease_release(&lease);
        schema_free(&deletion.schema);
        map_free(&deletion.marks);
        arena_free(&deletion.arena);
    }
    return status;
}
