#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/service/job_rows.h"
#include "app/service/vacuums.h"
#include "base/units.h"

typedef struct {
    const Invocation *call;
    ArchiveContext context;
    Printer *printer;
} Vacuuming;

static Status print_finding(void *context, const Finding *finding, Error *error) {
    const Vacuuming *vacuuming = context;
    return vacuum_finding_row_put(vacuuming->context.store, finding,
                                  printer_sink(vacuuming->printer), error);
}

static bool is_interrupted(void *context) {
    (void)context;
    return terminal_is_interrupted();
}

static Status open_stream(void *workspace, Stream **stream, Error *error) {
    return workspace_upkeep_stream(workspace, stream, error);
}

static Status run_one(Vacuuming *vacuuming, ScheduleKind kind, Error *error) {
    const Invocation *call = vacuuming->call;
    VacuumRun run = {.is_dry_run = flag_is_set(call, "--dry-run"),
                     .visit = print_finding,
                     .is_cancelled = is_interrupted,
                     .context = vacuuming};
    PartitionVacuumOptions options = {.grace_us = call->settings->partition_vacuum_grace_us,
                                      .is_forced = flag_is_set(call, "--force"),
                                      .adopts_deleted = flag_is_set(call, "--adopt"),
                                      .checks_checksums = flag_is_set(call, "--checksums"),
                                      .open_stream = open_stream,
                                      .stream_context = call->workspace};
    return vacuums_run(&vacuuming->context, call->settings, kind, options, &run, error);
}

/* A failure ends the run: storage that is not to be trusted for parts is not for the rest. */
static Status run_vacuum(const Invocation *call, Error *error) {
    size_t chosen = SCHEDULE_COUNT;
    if (call->argument_count == 1 &&
        units_parse_choice(call->arguments[0], vacuum_kind_names, SCHEDULE_COUNT, &chosen, error) !=
            STATUS_OK) {
        return error_prefix(error, "what to vacuum");
    }
    Vacuuming vacuuming = {.call = call};
    if (workspace_upkeep_context(call->workspace, &vacuuming.context, error) != STATUS_OK) {
        return error->status;
    }
    terminal_catch_interrupts();
    vacuuming.printer = printer_for(call->format, vacuum_finding_columns);
    Status status = STATUS_OK;
    for (ScheduleKind kind = 0; kind < SCHEDULE_COUNT && status == STATUS_OK; kind++) {
        if (chosen == SCHEDULE_COUNT || chosen == kind) {
            status = run_one(&vacuuming, kind, error);
        }
    }
    return printer_finish(vacuuming.printer, status, error);
}

const Command vacuum_command = {
    .name = "vacuum",
    .arguments = "[partitions|logs|rejects]",
    .max_arguments = 1,
    .summary = "repair damaged parts, and delete what is no longer needed",
    .details =
        "With no argument it runs all three. It prints a row for each finding. A part that cannot "
        "be\nrepaired is marked lost, what is left of it is deleted, and the command exits 1.",
    .example = "varve vacuum --dry-run\nvarve vacuum partitions --checksums",
    .flags =
        (const Flag[]){
            {.name = "--dry-run", .help = "say what would be done, and change nothing"},
            {.name = "--checksums",
             .help = "read every part, to find damage that sizes do not show"},
            {.name = "--force", .help = "give up damaged parts however many they are"},
            {.name = "--adopt",
             .help = "take a lost part back even if it may hold what was deleted since"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .stores_definitions = true,
    .run = run_vacuum,
};
