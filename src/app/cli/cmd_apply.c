#include <errno.h>
#include <unistd.h>

#include "app/cli/change_report.h"
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/service/lost_catalog.h"
#include "base/units.h"
#include "jobs/plan/apply.h"
#include "jobs/plan/findings.h"
#include "jobs/plan/vetting.h"

/* Whether nothing has been run with these settings yet. */
static bool is_untouched(const Settings *settings) {
    if (access(settings->data_dir, F_OK) == 0 || errno != ENOENT) {
        return false;
    }
    Catalog *catalog = NULL;
    Error error;
    Status status =
        catalog_open_existing(settings->catalog, settings->environment, &catalog, &error);
    if (status == STATUS_OK) {
        catalog_close(catalog);
    }
    return status == STATUS_NOT_FOUND && lost_catalog_check_absent(settings, &error) == STATUS_OK;
}

/* A dry run makes no catalog and no log. `*own_stream` is then its connection to a cluster. */
static Status open_live_state(const Invocation *call, LiveState *live, Stream **own_stream,
                              Error *error) {
    const char *scan = flag_value(call, "--scan");
    *live = (LiveState){0};
    if (scan != NULL && units_parse_size(scan, &live->scan_bytes, error) != STATUS_OK) {
        return error_prefix(error, "--scan");
    }
    if (call->settings->file == NULL) {
        error_set(error, STATUS_USAGE, "there is no varve.yaml to apply");
        return error_hint(error, "\"varve init\" writes one, and --config names another");
    }
    if (settings_vet(call->settings, error) != STATUS_OK) {
        return error_prefix(error, "nothing was changed");
    }
    if (call->settings->topic_count + call->settings->table_count == 0) {
        return STATUS_OK;
    }
    if (flag_is_set(call, "--dry-run") &&
        (workspace_has_no_catalog(call->workspace) || is_untouched(call->settings))) {
        StreamOptions options = {.kafka = properties_of(&call->settings->kafka)};
        Status status =
            call->settings->uses_kafka ? stream_open(&options, own_stream, error) : STATUS_OK;
        live->stream = *own_stream;
        return status;
    }
    return workspace_catalog_as_is(call->workspace, &live->catalog, error) == STATUS_OK
               ? workspace_upkeep_stream(call->workspace, &live->stream, error)
               : error->status;
}

static Status check_risks(const Invocation *call, const LiveState *live, Plan *plan, Error *error) {
    PlanSources sources = {
        .settings = call->settings, .stream = live->stream, .catalog = live->catalog};
    *plan = plan_make(&sources, call->arena);
    Findings findings = {0};
    findings_collect(plan, call->arena, &findings);
    findings_log(&findings);
    size_t count = findings_error_count(&findings);
    if (count == 0) {
        return STATUS_OK;
    }
    error_set(error, STATUS_INVALID, "nothing was changed: the check found %zu error%s", count,
              count == 1 ? "" : "s");
    return error_hint(error, "\"varve check\" lists them, each with its fix");
}

/* NULL if nothing would be deleted. */
static const char *find_question(const ChangeSet *changes, Arena *arena) {
    const char *question = NULL;
    for (size_t i = 0; i < changes->table_count; i++) {
        const Change *change = &changes->tables[i].change;
        if (change_deletes(change)) {
            return arena_format(arena,
                                "Archived rows of table \"%s\" would expire. Apply, "
                                "and delete all that is shown?",
                                change->name);
        }
    }
    for (size_t i = 0; i < changes->topic_count; i++) {
        const TopicChange *topic = &changes->topics[i];
        if (topic->keeps_less_by_default) {
            return arena_format(arena,
                                "The file leaves out a retention limit of topic \"%s\", and the "
                                "default keeps less. Apply all the same?",
                                topic->change.name);
        }
        if (change_deletes(&topic->change)) {
            question = "Apply, and delete the records that are shown?";
        }
    }
    return question;
}

/* New tables come first, so that they hold their topics before any limit is lowered. */
static Status carry_out(const Invocation *call, const LiveState *live, const ChangeSet *changes,
                        Error *error) {
    Stream *stream = NULL;
    workspace_let_rows_expire(call->workspace);
    if (workspace_stream(call->workspace, &stream, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < changes->table_count; i++) {
        apply_audit_expiry(&changes->tables[i]);
    }
    size_t waiting_count = 0;
    for (size_t i = 0; i < changes->topic_count; i++) {
        const TopicChange *topic = &changes->topics[i];
        const char *waits_for = NULL;
        if (topic->change.kind == CHANGE_ALTER &&
            apply_topic_change(live, topic, call->arena, &waits_for, error) != STATUS_OK) {
            return error->status;
        }
        if (waits_for != NULL) {
            waiting_count++;
            terminal_note("topic \"%s\" keeps its retention.bytes for now, waiting for %s",
                          topic->change.name, waits_for);
        }
    }
    terminal_note("%s", waiting_count == 0 ? "applied"
                                           : "applied so far; \"varve serve\" or another \"varve "
                                             "apply\" does the rest");
    return STATUS_OK;
}

static Status show_and_apply(const Invocation *call, const LiveState *live, Error *error) {
    bool allows_loss = flag_is_set(call, "--allow-data-loss");
    Plan plan;
    ChangeSet changes;
    if (check_risks(call, live, &plan, error) != STATUS_OK ||
        changes_find(live, &plan, call->arena, &changes, error) != STATUS_OK ||
        changes_print(&changes, call->format, error) != STATUS_OK ||
        terminal_flush(error) != STATUS_OK) {
        return error->status;
    }
    if (apply_check(&changes, allows_loss, error) != STATUS_OK) {
        return error_prefix(error, "nothing was changed");
    }
    if (flag_is_set(call, "--dry-run") || changes_count(&changes) == 0) {
        return STATUS_OK;
    }
    /* A script that allows the loss of unread records has agreed to that of any others. */
    bool has_agreed = flag_is_set(call, "--yes") || (allows_loss && !isatty(STDIN_FILENO));
    const char *question = has_agreed ? NULL : find_question(&changes, call->arena);
    if (question != NULL && terminal_confirm(question, false, error) != STATUS_OK) {
        return error->status;
    }
    /* The question may have waited long for its answer. */
    if (question != NULL && (changes_find(live, &plan, call->arena, &changes, error) != STATUS_OK ||
                             apply_check(&changes, allows_loss, error) != STATUS_OK)) {
        return error_prefix(error, "nothing was changed");
    }
    return carry_out(call, live, &changes, error);
}

static Status run_apply(const Invocation *call, Error *error) {
    LiveState live;
    Stream *own_stream = NULL;
    Status status = open_live_state(call, &live, &own_stream, error);
    if (status == STATUS_OK) {
        status = show_and_apply(call, &live, error);
    }
    stream_close(own_stream);
    return status;
}

const Command apply_command = {
    .name = "apply",
    .summary = "make the topics and tables what the file says",
    .details = "Shows the changes and makes them. It can be repeated, and never deletes a topic or "
               "table.\nAn error of \"varve check\" stops it, and so do unread records that it "
               "would delete.\nIt asks before it deletes anything else; a script gives --yes.",
    .example = "varve apply --dry-run\nvarve apply",
    .flags =
        (const Flag[]){
            {.name = "--dry-run",
             .help = "only show the changes, and fail if they would be refused"},
            {.name = "--yes", .help = "do not ask"},
            {.name = "--allow-data-loss", .help = "also delete what a group or table has not read"},
            {.name = "--scan",
             .value = "SIZE",
             .help = "on Kafka, how much of a topic to read for exact figures (default 512MiB)"},
            {0},
        },
    .mode = WORKSPACE_WRITE,
    .stores_definitions = true,
    .run = run_apply,
};
