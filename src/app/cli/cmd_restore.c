#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/progress.h"
#include "app/cli/terminal.h"
#include "config/topic_name.h"
#include "jobs/archive/restore.h"

/* A topic that the settings name is made as they say, or is someone else's to make. */
static Status ensure_topic(const Invocation *call, Restore *restore, const char *topic,
                           Error *error) {
    bool was_created = false;
    Status status = settings_find_topic(call->settings, topic) != NULL
                        ? workspace_ensure_topic(call->workspace, topic, &was_created, error)
                        : restore_create_topic(restore, topic, &was_created, error);
    if (was_created) {
        terminal_note("created topic \"%s\"", topic);
    }
    return status;
}

static Status send_and_report(const Invocation *call, Restore *restore, const Table *table,
                              const char *topic, Error *error) {
    static const char *const columns[] = {"table", "topic", "rows", "acknowledged"};
    Progress progress = progress_begin("restoring", PROGRESS_RECORDS);
    ProducerTotals totals;
    Status status =
        restore_send(restore, topic, (ArchiveProgress){progress_report, &progress}, &totals, error);
    progress_end(&progress);
    int64_t row_count = restore_plan(restore).record_count;
    if (status != STATUS_OK) {
        terminal_note("%" PRId64 " of %" PRId64 " records were acknowledged; %" PRId64
                      " more may be in the topic",
                      totals.acknowledged, row_count, totals.unconfirmed);
        return status;
    }
    Cell cells[] = {cell_string(table->definition.name), cell_string(topic),
                    cell_integer(row_count), cell_integer(totals.acknowledged)};
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    return printer_finish(printer, printer_row(printer, cells, error), error);
}

static Status run_restore(const Invocation *call, Error *error) {
    const char *topic = flag_value(call, "--to");
    Table table;
    if (topic_name_check(topic, error) != STATUS_OK ||
        workspace_find_table(call->workspace, call->arguments[0], call->arena, &table, error) !=
            STATUS_OK) {
        return error->status;
    }
    if (strcmp(topic, table.definition.topic) == 0 && !flag_is_set(call, "--force")) {
        error_set(error, STATUS_USAGE,
                  "table \"%s\" archives topic \"%s\", so it would have the restored rows twice",
                  table.definition.name, topic);
        return error_hint(error, "name another topic, or add --force");
    }
    ArchiveContext context;
    if (workspace_check_takes_records(call->workspace, topic, error) != STATUS_OK ||
        workspace_archive_context(call->workspace, &context, error) != STATUS_OK) {
        return error->status;
    }
    terminal_catch_interrupts();
    Restore *restore = NULL;
    RestoreOptions options = {.where = flag_value(call, "--where"),
                              .as_json = flag_is_set(call, "--json"),
                              .is_cancelled = terminal_is_interrupted};
    Status status = restore_open(&context, &table, options, &restore, error);
    if (status == STATUS_OK) {
        status = ensure_topic(call, restore, topic, error);
    }
    if (status == STATUS_OK) {
        status = send_and_report(call, restore, &table, topic, error);
    }
    restore_close(restore);
    return status;
}

const Command restore_command = {
    .name = "restore",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "send archived rows back into a topic",
    .details = "Key, headers, timestamp and partition are kept, and so is each partition's order. "
               "The value\n"
               "is the same bytes under keep_raw, which Avro needs; JSON is otherwise rebuilt from "
               "the columns.",
    .example = "varve restore telemetry --to again --where \"eventTime >= '2025-01-15 10:00'\"",
    .flags =
        (const Flag[]){
            {.name = "--to",
             .value = "TOPIC",
             .help = "the topic, created if need be",
             .is_required = true},
            {.name = "--where",
             .value = "SQL",
             .help = "only the rows that satisfy this condition"},
            {.name = "--json", .help = "send JSON made from the columns, whatever was archived"},
            {.name = "--force",
             .help = "allow the table's own topic, which archives the rows again"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .run = run_restore,
};
