#include "app/cli/commands.h"
#include "app/cli/maintaining.h"
#include "app/cli/terminal.h"
#include "app/service/job_rows.h"
#include "base/logging.h"
#include "jobs/maintain/merge.h"

typedef struct {
    Printer *printer;
    bool is_dry_run;
    size_t step_count;
} MergeReport;

static Status print_step(void *context, const MergeStep *step, Error *error) {
    MergeReport *report = context;
    report->step_count++;
    return merge_step_row_put(step, report->is_dry_run, printer_sink(report->printer), error);
}

static Status choose_tables(const Invocation *call, ArchiveContext *context, TableList *tables,
                            Error *error) {
    if (call->argument_count > 0) {
        Table *table = arena_zeroed(call->arena, 1, sizeof *table);
        *tables = (TableList){table, 1};
        if (workspace_find_table(call->workspace, call->arguments[0], call->arena, table, error) !=
            STATUS_OK) {
            return error->status;
        }
        return maintaining_context(call, context, error);
    }
    if (workspace_has_no_catalog(call->workspace)) {
        return STATUS_OK;
    }
    if (maintaining_context(call, context, error) != STATUS_OK) {
        return error->status;
    }
    return catalog_list_tables(context->catalog, NULL, call->arena, tables, error);
}

/* One table's failure does not hold up the others. */
static Status merge_tables(const ArchiveContext *context, TableList tables, const MergeRun *run,
                           Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < tables.count && status != STATUS_CANCELLED; i++) {
        Error failure;
        Status outcome = merge_table(context, &tables.items[i], run, &failure);
        if (!run->is_dry_run) {
            outcome = publish_after_job(context, &tables.items[i], outcome, &failure);
        }
        if (outcome == STATUS_OK) {
            continue;
        }
        if (status != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "merge", error);
        }
        *error = failure;
        status = failure.status;
    }
    return status;
}

static Status run_merge(const Invocation *call, Error *error) {
    ArchiveContext context = {0};
    TableList tables = {0};
    if (choose_tables(call, &context, &tables, error) != STATUS_OK) {
        return error->status;
    }
    MergeReport report = {.printer = printer_for(call->format, merge_step_columns),
                          .is_dry_run = flag_is_set(call, "--dry-run")};
    MergeRun run = {.pace = flag_is_set(call, "--all") ? MERGE_ALL_DAYS : MERGE_PAST_DAYS,
                    .is_dry_run = report.is_dry_run,
                    .visit = print_step,
                    .is_cancelled = maintaining_cancellation().is_cancelled,
                    .context = &report};
    Status status = merge_tables(&context, tables, &run, error);
    if (status == STATUS_OK && report.step_count == 0) {
        terminal_note("nothing to merge or expire%s",
                      run.pace == MERGE_ALL_DAYS || tables.count == 0
                          ? ""
                          : "; --all packs today's parts too");
    }
    return printer_finish(report.printer, status, error);
}

static const Flag flags[] = {
    {.name = "--all", .help = "pack today's parts too, as if the day were over"},
    {.name = "--dry-run", .help = "show what would be done, and change nothing"},
    {0},
};

const Command merge_command = {
    .name = "merge",
    .arguments = "[TABLE]",
    .max_arguments = 1,
    .summary = "merge small parts, and expire those past a table's ttl",
    .details = "A past day becomes as few parts as merge_target allows; today's parts are "
               "merged\ntwelve or more at a time. Replaced and expired parts stay in storage until "
               "a vacuum\ndeletes them. `varve serve` does all this by itself.",
    .example = "varve merge\nvarve merge telemetry --dry-run",
    .flags = flags,
    .mode = WORKSPACE_CHANGE,
    .stores_definitions = true,
    .run = run_merge,
};
