#include "app/cli/archiving.h"
#include "app/cli/commands.h"
#include "app/cli/progress.h"
#include "app/cli/terminal.h"
#include "app/service/job_rows.h"
#include "base/logging.h"

static Status archive_to_end(const Invocation *call, const ArchiveContext *context,
                             const Table *table, Printer *printer, Error *error) {
    const char *name = table->definition.name;
    Progress progress =
        progress_begin(arena_format(call->arena, "archiving %s", name), PROGRESS_RECORDS);
    ArchiveTotals totals = {0};
    Status status =
        archive_once(context, table, (ArchiveProgress){progress_report, &progress}, &totals, error);
    progress_end(&progress);
    if (status != STATUS_OK) {
        return status;
    }
    return archived_row_put(table, &totals, printer_sink(printer), error);
}

/* One table's failure does not hold up the others. */
static Status archive_all_to_end(const Invocation *call, const ArchiveContext *context,
                                 TableList tables, Error *error) {
    Printer *printer = printer_for(call->format, archived_columns);
    Status status = STATUS_OK;
    size_t failure_count = 0;
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        status = archive_to_end(call, context, &tables.items[i], printer, error);
        if (status != STATUS_OK && status != STATUS_CANCELLED && tables.count > 1) {
            logging_write_error(LOG_LEVEL_ERROR, "archive", error);
            failure_count++;
            status = STATUS_OK;
        }
    }
    if (status == STATUS_OK && failure_count > 0) {
        status = error_set(error, STATUS_IO, "%zu of %zu tables could not be archived",
                           failure_count, tables.count);
    }
    return printer_finish(printer, status, error);
}

static Status follow(const Invocation *call, const ArchiveContext *context, const Table *table,
                     Error *error) {
    Archiver *archiver = NULL;
    if (archiver_start(context, table, &archiver, error) != STATUS_OK) {
        return error->status;
    }
    logging_set_style(LOG_STYLE_SERVICE);
    logging_write(LOG_LEVEL_INFO, "varve", "archiving %s until stopped",
                  table != NULL ? table->definition.name : "every table");
    archiving_wait(call->workspace);
    return archiver_stop(archiver, error);
}

static Status run_archive(const Invocation *call, Error *error) {
    bool is_one_table = call->argument_count == 1;
    Table table;
    TableList tables = {&table, 1};
    ArchiveContext context;
    if (is_one_table && workspace_find_table(call->workspace, call->arguments[0], call->arena,
                                             &table, error) != STATUS_OK) {
        return error->status;
    }
    if (workspace_archive_context(call->workspace, &context, error) != STATUS_OK) {
        return error->status;
    }
    terminal_catch_interrupts();
    if (!flag_is_set(call, "--once")) {
        return follow(call, &context, is_one_table ? &table : NULL, error);
    }
    if (!is_one_table &&
        catalog_list_tables(context.catalog, NULL, call->arena, &tables, error) != STATUS_OK) {
        return error->status;
    }
    if (tables.count == 0) {
        logging_write(LOG_LEVEL_WARNING, "archive",
                      "there are no tables; add one to varve.yaml, or use \"varve import\"");
    }
    return archive_all_to_end(call, &context, tables, error);
}

const Command archive_command = {
    .name = "archive",
    .arguments = "[TABLE]",
    .max_arguments = 1,
    .summary = "run the archiver alone, for one table or all",
    .details = "It follows the topics until SIGTERM or Ctrl-C, and then flushes. With --once it "
               "prints a row\nfor each table, saying what this run added.",
    .example = "varve archive telemetry --once",
    .flags =
        (const Flag[]){
            {.name = "--once", .help = "go to the topic's present end, commit and exit"},
            {0},
        },
    .mode = WORKSPACE_WRITE,
    .stores_definitions = true,
    .runs_until_stopped = true,
    .run = run_archive,
};
