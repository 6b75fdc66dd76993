#include "app/cli/observing.h"

#include "app/cli/terminal.h"
#include "base/logging.h"
#include "jobs/plan/wording.h"

Status observe_for_command(const Invocation *call, bool covers_all, ObservationOptions options,
                           Observations *observations, Error *error) {
    const Settings *settings = call->settings;
    SettingsFlags flags = {.config = settings->file,
                           .environment = settings->environment,
                           .data_dir = flag_value(call, "--data-dir")};
    options.is_offline = flag_is_set(call, "--offline");
    if (observations_make(flags, settings->environments,
                          covers_all ? settings->environment_count : 0, options, call->arena,
                          observations, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < observations->count; i++) {
        const Plan *plan = &observations->items[i].plan;
        const char *environment = plan->settings->environment;
        for (size_t n = 0; n < plan->gap_count; n++) {
            logging_write(LOG_LEVEL_WARNING, "plan", "%s%s%s",
                          environment != NULL ? environment : "", environment != NULL ? ": " : "",
                          plan->gaps[n]);
        }
    }
    return STATUS_OK;
}

bool note_if_empty(Observations observations) {
    for (size_t i = 0; i < observations.count; i++) {
        if (observations.items[i].plan.topic_count > 0) {
            return false;
        }
    }
    const char *file = observations.items[0].settings.file;
    if (file != NULL) {
        terminal_note("%s has no topics or tables", file);
    } else {
        terminal_note("there are no topics, and no varve.yaml; \"varve init\" writes one");
    }
    return true;
}

Findings findings_of(Observations observations, Arena *arena) {
    Findings findings = {0};
    for (size_t i = 0; i < observations.count; i++) {
        findings_collect(&observations.items[i].plan, arena, &findings);
    }
    return findings;
}

const char *findings_summary(const Findings *findings, Arena *arena) {
    size_t errors = findings_error_count(findings);
    size_t warnings = findings->count - errors;
    if (findings->count == 0) {
        return "no risks";
    }
    return arena_format(arena, "%s%s%s",
                        errors > 0 ? spoken_count((int64_t)errors, "error", arena) : "",
                        errors > 0 && warnings > 0 ? " and " : "",
                        warnings > 0 ? spoken_count((int64_t)warnings, "warning", arena) : "");
}
