#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/topic_guard.h"
#include "base/clock.h"
#include "base/logging.h"
#include "jobs/plan/repartition.h"
#include "jobs/plan/room.h"

#define WAIT_PAUSE_US (500 * US_PER_MS)

static Status open_live_state(const Invocation *call, LiveState *live, Error *error) {
    *live = (LiveState){0};
    return topic_open_for_change(call, &live->stream, error) == STATUS_OK
               ? workspace_catalog(call->workspace, &live->catalog, error)
               : error->status;
}

static int64_t present_limit(const RepartitionOutcome *outcome) {
    return outcome->step == REPARTITION_WAITING ? outcome->state.old_limit_bytes
                                                : outcome->state.new_limit_bytes;
}

/* Or the next `apply` would undo the limit, or be refused for the count. */
static void remind_of_file(const Settings *settings, const Repartition *state, Arena *arena) {
    const TopicDefinition *configured = settings_find_topic(settings, state->topic);
    if (configured == NULL) {
        return;
    }
    const char *written = properties_get(&configured->kafka, "retention.bytes");
    const char *limit = arena_format(arena, "%" PRId64, state->new_limit_bytes);
    if (configured->partitions != state->new_partitions ||
        strcmp(written != NULL ? written : "-1", limit) != 0) {
        logging_write(LOG_LEVEL_WARNING, "topic",
                      "the file should state the final values: write partitions: %d and "
                      "retention.bytes: %s (%s)",
                      state->new_partitions, limit, configured->origin);
    }
}

static Status check_room(const Invocation *call, const LiveState *live, const RepartitionGoal *goal,
                         Error *error) {
    RepartitionOutcome outcome;
    if (call->settings->allotment_bytes == 0) {
        return STATUS_OK;
    }
    Status status = repartition_foresee(live, goal, call->arena, &outcome, error);
    if (status != STATUS_OK || !outcome.adds_partitions) {
        return status;
    }
    PlanSources sources = {
        .settings = call->settings, .stream = live->stream, .catalog = live->catalog};
    Plan plan = plan_make(&sources, call->arena);
    return room_check_growth(&plan, goal->topic, goal->partitions, present_limit(&outcome), error);
}

static Status wait_to_finish(const LiveState *live, const char *topic, Error *error) {
    RepartitionGoal goal = {.topic = topic};
    RepartitionOutcome outcome = {.step = REPARTITION_WAITING};
    Status status = STATUS_OK;
    while (status == STATUS_CONFLICT ||
           (status == STATUS_OK && outcome.step == REPARTITION_WAITING)) {
        Arena scratch = {0};
        clock_sleep_us(WAIT_PAUSE_US);
        status = repartition_run(live, &goal, &scratch, &outcome, error);
        arena_free(&scratch);
    }
    return status;
}

/* Another worker may have finished it, or given it up. */
static Status see_through(const LiveState *live, Arena *arena, RepartitionOutcome *outcome,
                          Error *error) {
    RepartitionGoal goal = {.topic = outcome->state.topic};
    RepartitionOutcome last;
    if (wait_to_finish(live, goal.topic, error) != STATUS_OK ||
        repartition_foresee(live, &goal, arena, &last, error) != STATUS_OK) {
        return error->status;
    }
    if (last.state.new_limit_bytes != outcome->state.new_limit_bytes) {
        return error_set(error, STATUS_CONFLICT,
                         "topic \"%s\" was changed meanwhile, and has retention.bytes %" PRId64,
                         goal.topic, last.state.new_limit_bytes);
    }
    outcome->step = REPARTITION_DONE;
    outcome->state.waits_for = NULL;
    return STATUS_OK;
}

static Status print_outcome(const RepartitionOutcome *outcome, OutputFormat format, Error *error) {
    static const char *const columns[] = {"topic",           "state",       "partitions",
                                          "retention_bytes", "final_bytes", "extra_bytes",
                                          "waits_for"};
    const Repartition *state = &outcome->state;
    bool is_waiting = outcome->step == REPARTITION_WAITING;
    Cell cells[] = {cell_string(state->topic),
                    cell_string(is_waiting ? "waiting" : "done"),
                    cell_integer(state->new_partitions),
                    cell_integer(present_limit(outcome)),
                    cell_integer(state->new_limit_bytes),
                    outcome->extra_bytes < 0 ? cell_null() : cell_size(outcome->extra_bytes),
                    cell_string(state->waits_for)};
    Printer *printer = printer_new(format, columns, COUNT_OF(columns));
    return printer_finish(printer, printer_row(printer, cells, error), error);
}

static Status run_repartition(const Invocation *call, Error *error) {
    bool is_dry_run = flag_is_set(call, "--dry-run");
    int64_t partitions = 0;
    LiveState live;
    if (flag_integer(call, "--partitions", 1, INT32_MAX, &partitions, error) != STATUS_OK ||
        open_live_state(call, &live, error) != STATUS_OK) {
        return error->status;
    }
    RepartitionGoal goal = {call->arguments[0], (int32_t)partitions, REPARTITION_SCALED};
    RepartitionOutcome outcome;
    if (check_room(call, &live, &goal, error) != STATUS_OK ||
        (is_dry_run ? repartition_foresee : repartition_run)(&live, &goal, call->arena, &outcome,
                                                             error) != STATUS_OK) {
        return error->status;
    }
    if (outcome.adds_partitions) {
        logging_write(LOG_LEVEL_WARNING, "topic", REPARTITION_WARNING);
    }
    if (outcome.step != REPARTITION_NONE) {
        remind_of_file(call->settings, &outcome.state, call->arena);
    }
    if (outcome.step == REPARTITION_WAITING) {
        terminal_note("%s", repartition_waiting_text(&outcome, call->arena));
    }
    if (outcome.step == REPARTITION_WAITING && !is_dry_run && flag_is_set(call, "--wait") &&
        see_through(&live, call->arena, &outcome, error) != STATUS_OK) {
        return error->status;
    }
    return print_outcome(&outcome, call->format, error);
}

const Command topic_repartition_command = {
    .name = "topic repartition",
    .arguments = "TOPIC",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "add partitions, then scale retention.bytes down without losing unread records",
    .details = "Adds the partitions at once. When traffic has reached them and no group needs what "
               "the lower\nlimit would delete, retention.bytes is scaled so that the topic's total "
               "is what it was.\n\"varve serve\" takes that step, and so does running this again.",
    .example = "varve topic repartition clicks --partitions 3",
    .flags =
        (const Flag[]){
            {.name = "--partitions",
             .value = "N",
             .help = "how many there are to be",
             .is_required = true},
            {.name = "--wait", .help = "return only when the limit has been lowered"},
            {.name = "--dry-run", .help = "only show how far it would come"},
            {.name = "--yes", .help = "changes nothing, since it deletes only what has been read"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .run = run_repartition,
};
