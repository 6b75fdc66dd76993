#include "app/cli/commands.h"
#include "app/cli/observing.h"
#include "app/cli/paragraph.h"
#include "app/cli/plan_text.h"
#include "app/cli/terminal.h"
#include "app/service/plan_rows.h"
#include "jobs/plan/apply.h"
#include "jobs/plan/wording.h"

static Status print_rows(const Invocation *call, Observations observations, Error *error) {
    Printer *printer = printer_for(call->format, plan_columns);
    Status status = STATUS_OK;
    for (size_t i = 0; i < observations.count && status == STATUS_OK; i++) {
        const Observation *each = &observations.items[i];
        status = plan_rows_put(&each->plan, each->changes, printer_sink(printer), error);
    }
    return printer_finish(printer, status, error);
}

static void append_check_line(Buffer *text, const Findings *findings, Arena *arena) {
    buffer_append_format(text, "\"varve check\" finds %s", findings_summary(findings, arena));
    for (size_t i = 0; i < findings->count; i++) {
        size_t first = 0;
        while (strcmp(findings->items[first].code, findings->items[i].code) != 0) {
            first++;
        }
        if (first == i) {
            buffer_append_format(text, "%s%s", i == 0 ? ": " : ", ", findings->items[i].code);
        }
    }
    buffer_append_string(text, ".\n");
}

static void append_apply_line(Buffer *text, const ChangeSet *changes, const Findings *findings,
                              Arena *arena) {
    size_t count = changes != NULL ? changes_count(changes) : 0;
    Error refusal;
    if (changes == NULL) {
        buffer_append_string(
            text, "What would change or be deleted is unknown without a look at what is live.\n");
    } else if (count > 0 && findings_error_count(findings) > 0) {
        buffer_append_string(text, "\"varve apply\" would refuse, until the errors are mended.\n");
    } else if (apply_check(changes, false, &refusal) != STATUS_OK) {
        paragraph_append(text, "", 0,
                         arena_format(arena, "\"varve apply\" would refuse: %s.", refusal.message));
    } else if (count == 0) {
        buffer_append_string(text, "There is nothing to apply.\n");
    } else {
        buffer_append_format(text, "\"varve apply\" would make %s.\n",
                             spoken_count((int64_t)count, "change", arena));
    }
}

static Status print_for_people(const Invocation *call, Observations observations, Error *error) {
    Buffer text = {0};
    if (observations.count > 1) {
        if (plan_comparison_print(observations, call->arena, error) != STATUS_OK) {
            return error->status;
        }
    } else {
        plan_text_append(&text, &observations.items[0], call->arena);
    }
    Findings findings = findings_of(observations, call->arena);
    buffer_append_byte(&text, '\n');
    append_check_line(&text, &findings, call->arena);
    if (observations.count == 1) {
        append_apply_line(&text, observations.items[0].changes, &findings, call->arena);
    }
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&text);
    return status;
}

static Status require_environment(const Settings *settings, Error *error) {
    if (settings->environment != NULL || settings->environment_count == 0) {
        return STATUS_OK;
    }
    Buffer names = {0};
    for (size_t i = 0; i < settings->environment_count; i++) {
        buffer_append_format(&names, "%s%s", i > 0 ? ", " : "", settings->environments[i]);
    }
    error_set(error, STATUS_USAGE, "%s has environments, and none was chosen", settings->file);
    error_hint(error, "give --all-envs, or --env with one of: %s", buffer_string(&names));
    buffer_free(&names);
    return STATUS_USAGE;
}

static Status run_plan(const Invocation *call, Error *error) {
    bool covers_all = flag_is_set(call, "--all-envs");
    const char *scan = flag_value(call, "--scan");
    ObservationOptions options = {.wants_changes = true};
    if (covers_all && flag_is_set(call, "--env")) {
        return error_set(error, STATUS_USAGE, "--all-envs and --env cannot both be given");
    }
    if (scan != NULL && units_parse_size(scan, &options.scan_bytes, error) != STATUS_OK) {
        return error_prefix(error, "--scan");
    }
    if (!covers_all && require_environment(call->settings, error) != STATUS_OK) {
        return error->status;
    }
    Observations observations;
    Status status = observe_for_command(call, covers_all, options, &observations, error);
    if (status == STATUS_OK && (!note_if_empty(observations) || call->format != OUTPUT_TABLE)) {
        status = (call->format == OUTPUT_TABLE ? print_for_people : print_rows)(call, observations,
                                                                                error);
    }
    observations_free(&observations);
    return status;
}

const Command plan_command = {
    .name = "plan",
    .summary = "show what the settings would change, cost and delete",
    .details =
        "It changes nothing. The figures come from measured traffic where there is some, and\n"
        "otherwise from each topic's \"expect\". What cannot be reached is planned from the file.",
    .example = "varve plan\nvarve plan --all-envs\nvarve plan --env production --format json",
    .flags =
        (const Flag[]){
            {"--all-envs", .help = "put every environment side by side"},
            {"--offline", .help = "go by the file alone, and connect to nothing"},
            {"--scan", "SIZE",
             .help = "how much of a Kafka topic to read, to tell what would be deleted"},
            {0},
        },
    .surveys_settings = true,
    .run = run_plan,
};
