/* table alter, table delete and table drop. */
#include "app/cli/commands.h"
#include "app/cli/maintaining.h"
#include "app/cli/terminal.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/maintain/alter.h"
#include "jobs/maintain/delete.h"
#include "jobs/maintain/drop.h"

#define DRY_RUN_FLAG                                                                               \
    { .name = "--dry-run", .help = "show what would be done, and change nothing" }
#define YES_FLAG                                                                                   \
    { .name = "--yes", .help = "do not ask" }

static bool must_count_first(const Invocation *call) {
    return flag_is_set(call, "--dry-run") || !flag_is_set(call, "--yes");
}

static Status print_one_row(const Invocation *call, const char *const *columns, const Cell *cells,
                            size_t count, Error *error) {
    Printer *printer = printer_new(call->format, columns, count);
    return printer_finish(printer, printer_row(printer, cells, error), error);
}

static Status open_table(const Invocation *call, ArchiveContext *context, Table *table,
                         Error *error) {
    if (workspace_find_table(call->workspace, call->arguments[0], call->arena, table, error) !=
        STATUS_OK) {
        return error->status;
    }
    return maintaining_context(call, context, error);
}

static Status read_alter_request(const Invocation *call, AlterRequest *request, Error *error) {
    static const char *const types[] = {"bool", "long", "double", "timestamp", "string", "json"};
    const char *retype = flag_value(call, "--retype");
    *request =
        (AlterRequest){.column = flag_value(call, "--drop"),
                       .is_drop = retype == NULL,
                       .configured = settings_find_table(call->settings, call->arguments[0])};
    const char *equals = retype == NULL ? NULL : strrchr(retype, '=');
    if ((retype == NULL) == (request->column == NULL) || (retype != NULL && equals == NULL)) {
        error_set(error, STATUS_USAGE,
                  "table alter takes either --retype COLUMN=TYPE or --drop COLUMN");
        return error_hint(error, "for example: varve table alter telemetry --retype speed=double");
    }
    if (retype == NULL) {
        return STATUS_OK;
    }
    size_t type = 0;
    if (units_parse_choice(equals + 1, types, COUNT_OF(types), &type, error) != STATUS_OK) {
        return error_prefix(error, "--retype");
    }
    request->column = arena_format(call->arena, "%.*s", (int)(equals - retype), retype);
    column_type_from_name(types[type], &request->new_type);
    return STATUS_OK;
}

static const char *alter_question(const AlterPlan *plan, const ColumnOutcome *outcome,
                                  Arena *arena) {
    ValueCounts values = outcome->values;
    const char *table = plan->change.table->definition.name;
    if (plan->change.is_drop) {
        return arena_format(arena, "Drop column \"%s\" of table \"%s\" with its %s values?",
                            plan->column, table,
                            units_count_text(values.dropped + values.dropped_from_rest).text);
    }
    return arena_format(arena,
                        "Make column \"%s\" of table \"%s\" a %s, rewriting %s? %s values come "
                        "back from _rest and %s go there.",
                        plan->column, table, column_type_name(plan->change.new_type),
                        units_size_text((int64_t)outcome->part_bytes).text,
                        units_count_text(values.restored).text,
                        units_count_text(values.displaced).text);
}

static Status print_alteration(const Invocation *call, const AlterPlan *plan,
                               const ColumnOutcome *outcome, Error *error) {
    static const char *const columns[] = {"table",     "column",    "old_type", "new_type",
                                          "converted", "from_rest", "to_rest",  "dropped",
                                          "parts",     "bytes"};
    const ColumnChange *change = &plan->change;
    ValueCounts values = outcome->values;
    if (change->is_drop && change->table->definition.infer) {
        terminal_note(
            "a later record that has the field makes the column anew, unless `infer: false`");
    } else if (!change->is_drop && !plan->is_declared && change->new_type == COLUMN_LONG) {
        terminal_note(
            "a later fraction widens the column again, unless it is declared under `columns:`");
    }
    Cell cells[] = {cell_string(change->table->definition.name),
                    cell_string(plan->column),
                    cell_string(column_type_name(plan->old_type)),
                    cell_string(change->is_drop ? NULL : column_type_name(change->new_type)),
                    cell_integer(values.converted),
                    cell_integer(values.restored),
                    cell_integer(values.displaced),
                    cell_integer(values.dropped + values.dropped_from_rest),
                    cell_integer((int64_t)outcome->part_count),
                    cell_size((int64_t)outcome->part_bytes)};
    return print_one_row(call, columns, cells, COUNT_OF(columns), error);
}

static Status run_alter(const Invocation *call, Error *error) {
    AlterRequest request;
    ArchiveContext context;
    Table table;
    AlterPlan plan;
    /* The file may declare the new type already, which only this command can bring about. */
    workspace_leave_tables_as_stored(call->workspace);
    if (read_alter_request(call, &request, error) != STATUS_OK ||
        open_table(call, &context, &table, error) != STATUS_OK ||
        alter_plan(&context, &table, &request, call->arena, &plan, error) != STATUS_OK) {
        return error->status;
    }
    ColumnOutcome outcome = {0};
    if (plan.is_done_already) {
        terminal_note("column \"%s\" is a %s already", plan.column,
                      column_type_name(plan.old_type));
        return flag_is_set(call, "--dry-run")
                   ? STATUS_OK
                   : publish_after_job(&context, &table, STATUS_OK, error);
    }
    if (must_count_first(call) &&
        alter_run(&context, &plan, true, (Cancellation){0}, &outcome, error) != STATUS_OK) {
        return error->status;
    }
    if (!flag_is_set(call, "--dry-run") &&
        (terminal_confirm(alter_question(&plan, &outcome, call->arena), flag_is_set(call, "--yes"),
                          error) != STATUS_OK ||
         publish_after_job(
             &context, &table,
             alter_run(&context, &plan, false, maintaining_cancellation(), &outcome, error),
             error) != STATUS_OK)) {
        return error->status;
    }
    return print_alteration(call, &plan, &outcome, error);
}

static Status run_delete(const Invocation *call, Error *error) {
    static const char *const columns[] = {"table", "rows", "parts_rewritten", "parts_emptied"};
    const char *where = flag_value(call, "--where");
    ArchiveContext context;
    Table table;
    DeleteOutcome outcome = {0};
    if (open_table(call, &context, &table, error) != STATUS_OK ||
        (must_count_first(call) && delete_rows(&context, &table, where, true, (Cancellation){0},
                                               &outcome, error) != STATUS_OK)) {
        return error->status;
    }
    const char *question =
        arena_format(call->arena, "Delete %s rows of table \"%s\"?",
                     units_count_text(outcome.row_count).text, table.definition.name);
    bool has_work = !flag_is_set(call, "--dry-run") &&
                    (outcome.row_count > 0 || outcome.lost_parts > 0 || !must_count_first(call));
    if (has_work && (terminal_confirm(question, flag_is_set(call, "--yes"), error) != STATUS_OK ||
                     publish_after_job(&context, &table,
                                       delete_rows(&context, &table, where, false,
                                                   maintaining_cancellation(), &outcome, error),
                                       error) != STATUS_OK)) {
        return error->status;
    }
    if (has_work && outcome.row_count > 0) {
        terminal_note("the old parts keep these rows in storage until a vacuum deletes them");
    }
    if (outcome.lost_parts > 0) {
        terminal_note("lost parts are out of reach, so one that comes back will need `varve vacuum "
                      "--adopt`, and then this command again");
    }
    Cell cells[] = {cell_string(table.definition.name), cell_integer(outcome.row_count),
                    cell_integer((int64_t)outcome.rewritten_parts),
                    cell_integer((int64_t)outcome.emptied_parts)};
    return print_one_row(call, columns, cells, COUNT_OF(columns), error);
}

static bool is_topic_configured(const Settings *settings, const char *topic) {
    for (size_t i = 0; i < settings->table_count; i++) {
        if (strcmp(settings->tables[i].topic, topic) == 0) {
            return true;
        }
    }
    return settings_find_topic(settings, topic) != NULL;
}

static const char *drop_question(const DropPlan *plan, Arena *arena) {
    const DroppedTable *table = &plan->table;
    const char *topic =
        table->removes_topic ? arena_format(arena, ", and topic \"%s\"", table->topic) : "";
    if (plan->table_id == 0) {
        return arena_format(arena, "Finish dropping table \"%s\"%s?", table->name, topic);
    }
    return arena_format(arena,
                        "Drop table \"%s\" with its %s rows (%s) and its rejects%s, for good?",
                        table->name, units_count_text(plan->totals.row_count).text,
                        units_size_text((int64_t)plan->totals.size_bytes).text, topic);
}

static Status run_drop(const Invocation *call, Error *error) {
    static const char *const columns[] = {"table", "rows", "parts", "bytes", "deleted_topic"};
    const Settings *settings = call->settings;
    ArchiveContext context;
    DropPlan plan;
    workspace_leave_tables_as_stored(call->workspace);
    if (maintaining_context(call, &context, error) != STATUS_OK ||
        drop_plan(context.catalog, settings->project, call->arguments[0], call->arena, &plan,
                  error) != STATUS_OK) {
        return error->status;
    }
    DroppedTable *table = &plan.table;
    table->removes_topic &= !is_topic_configured(settings, table->topic);
    if (plan.topic_sharer != NULL) {
        terminal_note("topic \"%s\" stays, since table \"%s\" reads it", table->topic,
                      plan.topic_sharer);
    }
    if (settings_find_table(settings, table->name) != NULL) {
        logging_write(LOG_LEVEL_WARNING, "drop",
                      "%s still has table \"%s\", so the next command creates it anew%s",
                      settings->file, table->name,
                      table->removes_topic ? "" : ", and it can archive its topic's records again");
    }
    if (!flag_is_set(call, "--dry-run") &&
        (terminal_confirm(drop_question(&plan, call->arena), flag_is_set(call, "--yes"), error) !=
             STATUS_OK ||
         workspace_stream(call->workspace, &context.stream, error) != STATUS_OK ||
         drop_apply(&context, &plan, maintaining_cancellation(), error) != STATUS_OK)) {
        return error->status;
    }
    Cell cells[] = {cell_string(table->name), cell_integer(plan.totals.row_count),
                    cell_integer(plan.totals.part_count),
                    cell_size((int64_t)plan.totals.size_bytes),
                    cell_string(table->removes_topic ? table->topic : NULL)};
    return print_one_row(call, columns, cells, COUNT_OF(columns), error);
}

static const Flag alter_flags[] = {
    {.name = "--retype",
     .value = "COLUMN=TYPE",
     .help = "bool, long, double, timestamp, string or json"},
    {.name = "--drop", .value = "COLUMN", .help = "remove the column and its values"},
    DRY_RUN_FLAG,
    YES_FLAG,
    {0},
};

const Command table_alter_command = {
    .name = "table alter",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "retype or drop a column",
    .details = "A retype loses nothing: values in _rest that fit the new type come back, and "
               "those\nthat no longer fit go there.",
    .example = "varve table alter telemetry --retype speed=double\nvarve table alter telemetry "
               "--drop diag.temp --dry-run",
    .flags = alter_flags,
    .mode = WORKSPACE_CHANGE,
    .run = run_alter,
};

static const Flag delete_flags[] = {
    {.name = "--where",
     .value = "SQL",
     .help = "the rows that meet this condition",
     .is_required = true},
    DRY_RUN_FLAG,
    YES_FLAG,
    {0},
};

const Command table_delete_command = {
    .name = "table delete",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "delete rows by rewriting their parts",
    .details = "Only archived rows are deleted: not rejects, nor records in the topic.",
    .example = "varve table delete telemetry --where \"vehicleId = 'v-0042'\" --dry-run",
    .flags = delete_flags,
    .mode = WORKSPACE_CHANGE,
    .stores_definitions = true,
    .run = run_delete,
};

static const Flag drop_flags[] = {DRY_RUN_FLAG, YES_FLAG, {0}};

const Command table_drop_command = {
    .name = "table drop",
    .arguments = "TABLE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "remove a table with all its files",
    .details = "A topic that `varve import` made for the table goes too. There is no grace period.",
    .example = "varve table drop telemetry --yes",
    .flags = drop_flags,
    .mode = WORKSPACE_CHANGE,
    .run = run_drop,
};
