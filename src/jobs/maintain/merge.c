#include "jobs/maintain/merge.h"

#include <inttypes.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/maintain/merge_plan.h"
#include "jobs/maintain/table_lease.h"
#include "table/catalog/merging.h"
#include "table/part/part_rewriter.h"
#include "table/part/part_writer.h"

#define MEMORY_RETRY_US (20 * US_PER_MS)
enum { MAX_CONFLICTS_PER_DAY = 5 };

typedef struct {
    const ArchiveContext *context;
    const Table *table;
    const MergeRun *run;
    TableLease lease;
    int64_t now_us;
    int64_t expiry_us; /* rows before this are past the ttl */
    size_t memory_bytes;
    bool is_ended; /* by the visitor, or because another has the lease */
} Merger;

static Status pass(const Merger *merger, const char *point, Error *error) {
    return fault_check(point, merger->table->definition.name, error);
}

static MergeStep step_of(const Merger *merger, PartList inputs) {
    MergeStep step = {
        .table = merger->table, .day = inputs.items[0].day, .input_count = inputs.count};
    for (size_t i = 0; i < inputs.count; i++) {
        step.row_count += inputs.items[i].row_count;
        step.input_bytes += part_size_bytes(&inputs.items[i]);
    }
    return step;
}

static Status report(Merger *merger, const MergeStep *step, Error *error) {
    const MergeRun *run = merger->run;
    Status status = run->visit == NULL ? STATUS_OK : run->visit(run->context, step, error);
    merger->is_ended = status != STATUS_OK;
    return status;
}

static Status expire(Merger *merger, PartList parts, Error *error) {
    MergeStep step = step_of(merger, parts);
    step.is_expiry = true;
    if (merger->run->is_dry_run) {
        return report(merger, &step, error);
    }
    Swap swap = {.table_id = merger->table->id,
                 .reason = SWAP_EXPIRY,
                 .lease = &merger->lease.lease,
                 .inputs = parts};
    if (pass(merger, "expiry.planned", error) != STATUS_OK ||
        catalog_commit_swap(merger->context->catalog, &swap, error) != STATUS_OK) {
        return error->status;
    }
    logging_audit("merge", "expired rows of %s from table \"%s\": rows %" PRId64 ", parts %zu",
                  day_text(step.day).text, merger->table->definition.name, step.row_count,
                  parts.count);
    return pass(merger, "expiry.committed", error) == STATUS_OK ? report(merger, &step, error)
                                                                : error->status;
}

static Status keep_lease(void *lease, Error *error) {
    return table_lease_keep(lease, error);
}

static Status write_merged(Merger *merger, const Swap *swap, Arena *arena, Part *output,
                           Error *error) {
    Archiver *archiver = merger->run->archiver;
    Status status = STATUS_OK;
    while (status == STATUS_OK && archiver != NULL &&
           !archiver_lend_memory(archiver, merger->memory_bytes)) {
        clock_sleep_us(MEMORY_RETRY_US);
        status = table_lease_keep(&merger->lease, error);
    }
    PartRewrite rewrite = {.table = merger->table,
                           .inputs = swap->inputs,
                           .schema = swap->schema,
                           .memory_bytes = merger->memory_bytes,
                           .change = table_lease_keep_for_rows,
                           .context = &merger->lease,
                           .watcher = {keep_lease, &merger->lease}};
    if (status == STATUS_OK) {
        status = part_rewrite(merger->context->store, &rewrite, arena, output, error);
    }
    if (archiver != NULL) {
        archiver_lend_memory(archiver, 0);
    }
    return status;
}

static Status write_and_commit(Merger *merger, const Swap *swap, Arena *arena, Part *output,
                               Error *error) {
    Catalog *catalog = merger->context->catalog;
    Reservation reservation = {.id = swap->reservation_id,
                               .table_id = swap->table_id,
                               .paths = &output->path,
                               .path_count = 1};
    if (catalog_reserve(catalog, &reservation, NULL, error) != STATUS_OK) {
        return error->status;
    }
    if (pass(merger, "merge.reserved", error) == STATUS_OK &&
        write_merged(merger, swap, arena, output, error) == STATUS_OK &&
        pass(merger, "merge.written", error) == STATUS_OK &&
        catalog_commit_swap(catalog, swap, error) == STATUS_OK) {
        return STATUS_OK;
    }
    /* Or a damaged input would leave one behind at each attempt. Any files are the vacuum's. */
    Error ignored;
    Status cancelled = catalog_cancel_reservation(catalog, reservation.id, &ignored);
    (void)cancelled;
    return error->status;
}

static Status merge_group(Merger *merger, PartList inputs, Arena *arena, Error *error) {
    MergeStep step = step_of(merger, inputs);
    if (merger->run->is_dry_run) {
        return report(merger, &step, error);
    }
    /* Loaded after the inputs were, so it has every field of theirs that is still current. */
    Schema schema = {0};
    Part output = {.id = uuid_random()};
    output.path = part_path(merger->table, step.day, output.id, arena);
    Swap swap = {.table_id = merger->table->id,
                 .reason = SWAP_MERGE,
                 .reservation_id = uuid_random(),
                 .lease = &merger->lease.lease,
                 .schema = &schema,
                 .inputs = inputs,
                 .outputs = {&output, 1}};
    Status status = catalog_load_schema(merger->context->catalog, swap.table_id, &schema, error);
    if (status == STATUS_OK) {
        status = write_and_commit(merger, &swap, arena, &output, error);
    }
    schema_free(&schema);
    if (status != STATUS_OK) {
        return status;
    }
    step.output_bytes = part_size_bytes(&output);
    logging_write(
        LOG_LEVEL_INFO, "merge", "table \"%s\" merged %zu parts of %s into one: rows %" PRId64,
        merger->table->definition.name, inputs.count, day_text(step.day).text, step.row_count);
    return pass(merger, "merge.committed", error) == STATUS_OK ? report(merger, &step, error)
                                                               : error->status;
}

typedef struct {
    PartList expired;
    MergeGroups groups;
} DayPlan;

static bool is_finished(const Merger *merger, int64_t day, PartRecordList parts) {
    MergePace pace = merger->run->pace;
    return pace == MERGE_ALL_DAYS ||
           (day < instant_day(merger->now_us) &&
            (pace == MERGE_PAST_DAYS ||
             merge_day_is_quiet(parts, merger->table->definition.flush_window_us, merger->now_us)));
}

static Status plan_day(const Merger *merger, int64_t day, Arena *arena, DayPlan *plan,
                       Error *error) {
    PartRecordList live;
    if (catalog_load_part_records(merger->context->catalog, merger->table->id, day, day, PART_LIVE,
                                  arena, &live, error) != STATUS_OK) {
        return error->status;
    }
    Part *expired = arena_zeroed(arena, live.count, sizeof *expired);
    PartRecord *others = arena_zeroed(arena, live.count, sizeof *others);
    PartRecordList kept = {.items = others};
    plan->expired = (PartList){.items = expired};
    for (size_t i = 0; i < live.count; i++) {
        if (live.items[i].part.max_time_us < merger->expiry_us) {
            expired[plan->expired.count++] = live.items[i].part;
        } else {
            others[kept.count++] = live.items[i];
        }
    }
    MergeRules rules = {.target_bytes = (uint64_t)merger->table->definition.merge_target_bytes,
                        .max_inputs = part_rewrite_max_inputs(merger->memory_bytes),
                        .is_finished = is_finished(merger, day, kept)};
    plan->groups = merge_plan_day(kept, rules, arena);
    return STATUS_OK;
}

/* STATUS_END if the day needs no further round. */
static Status run_round(Merger *merger, int64_t day, Arena *arena, Error *error) {
    const MergeRun *run = merger->run;
    DayPlan plan = {0};
    if (table_lease_keep(&merger->lease, error) != STATUS_OK ||
        plan_day(merger, day, arena, &plan, error) != STATUS_OK) {
        return error->status;
    }
    if (plan.expired.count + plan.groups.count == 0) {
        return STATUS_END;
    }
    if (!run->is_dry_run && !merger->lease.is_held) {
        /* The last holder may have done the work, so the next round plans again. */
        Status status = table_lease_take(&merger->lease, run->pace != MERGE_PATIENTLY, error);
        merger->is_ended = status != STATUS_OK;
        return status == STATUS_CONFLICT ? STATUS_END : status;
    }
    Status status = plan.expired.count == 0 ? STATUS_OK : expire(merger, plan.expired, error);
    for (size_t i = 0; i < plan.groups.count && status == STATUS_OK; i++) {
        status = merge_group(merger, plan.groups.items[i], arena, error);
    }
    return status == STATUS_OK && run->is_dry_run ? STATUS_END : status;
}

static Status tend_day(Merger *merger, int64_t day, Error *error) {
    Status status = STATUS_OK;
    for (int conflicts = 0; status == STATUS_OK;) {
        Arena arena = {0};
        status = run_round(merger, day, &arena, error);
        arena_free(&arena);
        if (status == STATUS_CONFLICT && !merger->is_ended && ++conflicts < MAX_CONFLICTS_PER_DAY) {
            logging_write(LOG_LEVEL_INFO, "merge", "%s; planning again", error->message);
            table_lease_release(&merger->lease);
            status = STATUS_OK;
        }
    }
    if (status == STATUS_END) {
        return STATUS_OK;
    }
    if (status == STATUS_CANCELLED || merger->is_ended) {
        return status;
    }
    error_prefix(error, "cannot merge %s of table \"%s\"", day_text(day).text,
                 merger->table->definition.name);
    return status == STATUS_CORRUPT || status == STATUS_NOT_FOUND
               ? error_hint(error,
                            "`varve verify` finds damaged parts, and `varve vacuum` repairs them")
               : status;
}

/* Gives the last failure, and logs the others. */
static Status tend_days(Merger *merger, DayList days, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < days.count && !merger->is_ended; i++) {
        Error failure;
        if (tend_day(merger, days.items[i], &failure) == STATUS_OK) {
            continue;
        }
        if (status != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "merge", error);
        }
        *error = failure;
        status = failure.status;
        merger->is_ended |= status == STATUS_CANCELLED || status == STATUS_NO_SPACE;
    }
    return status;
}

Status merge_table(const ArchiveContext *context, const Table *table, const MergeRun *run,
                   Error *error) {
    const TableDefinition *definition = &table->definition;
    int64_t now_us = clock_wall_us();
    Merger merger = {
        .context = context,
        .table = table,
        .run = run,
        .lease = table_lease_new(context->catalog, TABLE_LEASE_MERGE, table->uuid,
                                 (Cancellation){run->is_cancelled, run->context}),
        .now_us = now_us,
        .expiry_us = definition->ttl_us == 0 ? INT64_MIN : now_us - definition->ttl_us,
        .memory_bytes = run->archiver == NULL ? context->memory_bytes : context->memory_bytes / 4,
    };
    Arena arena = {0};
    DayList days = {0};
    Status status = catalog_load_days_to_tend(context->catalog, table->id, merger.expiry_us,
                                              definition->merge_target_bytes, &arena, &days, error);
    if (status == STATUS_OK) {
        status = tend_days(&merger, days, error);
    }
    table_lease_release(&merger.lease);
    arena_free(&arena);
    return status;
}
