#include "jobs/plan/repartition.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/plan/change_steps.h"
#include "jobs/plan/repartition_wait.h"
#include "jobs/plan/setting_numbers.h"

#define LEASE_US US_PER_MINUTE
#define LEASE_PATIENCE_US (10 * US_PER_SECOND)
#define LEASE_RETRY_US (50 * US_PER_MS)
#define PAUSE_US US_PER_SECOND
#define FAILURE_PAUSE_US (30 * US_PER_SECOND)
/* Looking may read the topic, and should take a small share of the time. */
enum { PAUSES_PER_LOOK = 5 };

#define WAITS_FOR_PARTITIONS "the partitions to be added"

typedef struct {
    const LiveState *live;
    const char *name;
    Arena *arena;
    const Lease *lease; /* NULL when only foreseeing */
    TopicState topic;
    TopicSettingValues settings;
    int64_t limit_bytes;
    const Repartition *pending;
} Worker;

int64_t repartition_total_bytes(int64_t limit_bytes, int64_t partitions) {
    int64_t total_bytes = 0;
    return __builtin_mul_overflow(limit_bytes, partitions, &total_bytes) ? INT64_MAX : total_bytes;
}

int64_t repartition_share_bytes(int64_t total_bytes, int32_t partitions) {
    return total_bytes <= 0 ? total_bytes : MAX_OF(total_bytes / partitions, 1);
}

static Status look_at_topic(Worker *worker, Error *error) {
    Stream *stream = worker->live->stream;
    if (stream_topic_survey(stream, worker->name, worker->arena, &worker->topic, error) !=
            STATUS_OK ||
        stream_describe_topic(stream, worker->name, worker->arena, &worker->settings, error) !=
            STATUS_OK) {
        return error->status;
    }
    worker->limit_bytes = setting_number(worker->settings, "retention.bytes", -1);
    return STATUS_OK;
}

/* Why a stored repartition no longer applies; or NULL. */
static const char *find_lapse(const Worker *worker, bool exists) {
    const Repartition *pending = worker->pending;
    if (!exists || !uuid_equal(pending->incarnation, worker->topic.incarnation)) {
        return "the topic has been deleted";
    }
    return worker->limit_bytes != pending->old_limit_bytes &&
                   worker->limit_bytes != pending->new_limit_bytes
               ? "its retention.bytes has been changed by other means"
               : NULL;
}

static Status look(Worker *worker, Error *error) {
    Catalog *catalog = worker->live->catalog;
    if (catalog != NULL && catalog_find_repartition(catalog, worker->name, worker->arena,
                                                    &worker->pending, error) != STATUS_OK) {
        return error->status;
    }
    Status status = look_at_topic(worker, error);
    const char *lapse =
        worker->pending != NULL && (status == STATUS_OK || status == STATUS_NOT_FOUND)
            ? find_lapse(worker, status == STATUS_OK)
            : NULL;
    if (lapse == NULL) {
        return status;
    }
    worker->pending = NULL;
    if (worker->lease != NULL) {
        if (catalog_remove_repartition(catalog, worker->lease, worker->name, error) != STATUS_OK) {
            return error->status;
        }
        logging_audit("topic", "gave up the repartition of topic \"%s\": %s", worker->name, lapse);
    }
    return status;
}

/* A new goal starts from the one under way, whose total is the one to keep. */
static Status choose_state(const Worker *worker, const RepartitionGoal *goal, Repartition *state,
                           Error *error) {
    int32_t count = worker->topic.partition_count;
    int64_t limit_bytes = worker->limit_bytes;
    *state = (Repartition){
        .topic = worker->name,
        .incarnation = worker->topic.incarnation,
        .old_partitions = count,
        .new_partitions = count,
        .old_limit_bytes = limit_bytes,
        .new_limit_bytes = limit_bytes,
        .total_bytes = limit_bytes < 0 ? -1 : repartition_total_bytes(limit_bytes, count),
        .started_us = clock_wall_us(),
        .waits_for = WAITS_FOR_PARTITIONS,
    };
    if (worker->pending != NULL) {
        *state = *worker->pending;
    }
    if (goal->partitions == 0) {
        return STATUS_OK;
    }
    if (goal->partitions < count) {
        return error_set(error, STATUS_USAGE,
                         "topic \"%s\" has %d partitions, and partitions can only be added",
                         worker->name, count);
    }
    if (goal->partitions > state->new_partitions) {
        state->started_us = clock_wall_us();
    }
    if (goal->limit_bytes != REPARTITION_SCALED) {
        state->total_bytes = repartition_total_bytes(goal->limit_bytes, goal->partitions);
        state->new_limit_bytes = goal->limit_bytes;
    } else if (goal->partitions != state->new_partitions) {
        state->new_limit_bytes = repartition_share_bytes(state->total_bytes, goal->partitions);
    }
    state->new_partitions = goal->partitions;
    state->old_limit_bytes = limit_bytes;
    return STATUS_OK;
}

static Status find_extra_bytes(const Worker *worker, RepartitionOutcome *outcome, Error *error) {
    const Repartition *state = &outcome->state;
    TopicSummaries topics;
    if (stream_list_topics(worker->live->stream, worker->arena, &topics, error) != STATUS_OK) {
        return error->status;
    }
    outcome->extra_bytes = -1;
    for (size_t i = 0; i < topics.count && state->old_limit_bytes >= 0; i++) {
        if (strcmp(topics.items[i].name, worker->name) == 0) {
            outcome->extra_bytes = repartition_total_bytes(
                state->old_limit_bytes, (int64_t)(state->new_partitions - state->old_partitions) *
                                            topics.items[i].replica_count);
        }
    }
    return STATUS_OK;
}

static Status prepare(Worker *worker, const RepartitionGoal *goal, RepartitionOutcome *outcome,
                      Error *error) {
    *outcome = (RepartitionOutcome){0};
    if (look(worker, error) != STATUS_OK ||
        choose_state(worker, goal, &outcome->state, error) != STATUS_OK) {
        return error->status;
    }
    int32_t partitions = outcome->state.new_partitions;
    outcome->adds_partitions = partitions > worker->topic.partition_count;
    if (worker->pending == NULL && !outcome->adds_partitions) {
        outcome->state.new_limit_bytes = worker->limit_bytes;
        outcome->state.waits_for = NULL;
        return STATUS_OK;
    }
    outcome->step = REPARTITION_WAITING;
    /* So that no goal is stored which the broker will always refuse. */
    if (outcome->adds_partitions && goal->partitions != 0 &&
        stream_grow_topic(worker->live->stream, worker->name, partitions, ADMIN_CHECK_ONLY,
                          error) != STATUS_OK) {
        return error->status;
    }
    return goal->partitions == 0 ? STATUS_OK : find_extra_bytes(worker, outcome, error);
}

static Status find_wait(const Worker *worker, RepartitionOutcome *outcome, Error *error) {
    Repartition *state = &outcome->state;
    const char *waits_for = NULL;
    if (worker->limit_bytes != state->new_limit_bytes &&
        repartition_find_wait(worker->live, state, &worker->topic, worker->settings, worker->arena,
                              &waits_for, error) != STATUS_OK) {
        return error->status;
    }
    state->waits_for = waits_for;
    outcome->step = waits_for == NULL ? REPARTITION_DONE : REPARTITION_WAITING;
    return STATUS_OK;
}

Status repartition_foresee(const LiveState *live, const RepartitionGoal *goal, Arena *arena,
                           RepartitionOutcome *outcome, Error *error) {
    Worker worker = {.live = live, .name = goal->topic, .arena = arena};
    Status status = prepare(&worker, goal, outcome, error);
    return status == STATUS_OK && outcome->step != REPARTITION_NONE
               ? find_wait(&worker, outcome, error)
               : status;
}

static Status record_goal(const Worker *worker, const Repartition *state, Error *error) {
    const Repartition *pending = worker->pending;
    if (pending != NULL && pending->new_partitions == state->new_partitions &&
        pending->new_limit_bytes == state->new_limit_bytes) {
        return STATUS_OK;
    }
    if (catalog_store_repartition(worker->live->catalog, worker->lease, state, error) !=
        STATUS_OK) {
        return error->status;
    }
    logging_audit(
        "topic",
        "began to repartition topic \"%s\" from %d partitions with retention.bytes=%" PRId64
        " to %d with %" PRId64,
        worker->name, state->old_partitions, state->old_limit_bytes, state->new_partitions,
        state->new_limit_bytes);
    return fault_check("repartition.recorded", worker->name, error);
}

static Status add_partitions(Worker *worker, int32_t partitions, Error *error) {
    if (stream_grow_topic(worker->live->stream, worker->name, partitions, ADMIN_APPLY, error) !=
            STATUS_OK ||
        fault_check("repartition.grown", worker->name, error) != STATUS_OK) {
        return error->status;
    }
    return look_at_topic(worker, error);
}

/* A worker that stalled while another took over finds out before it touches the topic. */
static Status finish(const Worker *worker, const Repartition *state, Error *error) {
    const LiveState *live = worker->live;
    Property limit = {"retention.bytes",
                      arena_format(worker->arena, "%" PRId64, state->new_limit_bytes)};
    if (worker->limit_bytes != state->new_limit_bytes &&
        (fault_check("repartition.ready", worker->name, error) != STATUS_OK ||
         catalog_renew_lease(live->catalog, worker->lease, LEASE_US, error) != STATUS_OK ||
         stream_alter_topic(live->stream, worker->name, (Properties){&limit, 1}, ADMIN_APPLY,
                            error) != STATUS_OK ||
         fault_check("repartition.lowered", worker->name, error) != STATUS_OK)) {
        return error->status;
    }
    if (catalog_remove_repartition(live->catalog, worker->lease, worker->name, error) !=
        STATUS_OK) {
        return error->status;
    }
    logging_audit("topic", "repartitioned topic \"%s\": partitions=%d, retention.bytes=%s",
                  worker->name, state->new_partitions, limit.value);
    return STATUS_OK;
}

static Status take_steps(Worker *worker, const RepartitionGoal *goal, RepartitionOutcome *outcome,
                         Error *error) {
    const Repartition *state = &outcome->state;
    Status status = prepare(worker, goal, outcome, error);
    if (status != STATUS_OK || outcome->step == REPARTITION_NONE) {
        return status;
    }
    const char *stored_wait = state->waits_for;
    if (record_goal(worker, state, error) != STATUS_OK ||
        (outcome->adds_partitions &&
         add_partitions(worker, state->new_partitions, error) != STATUS_OK) ||
        find_wait(worker, outcome, error) != STATUS_OK) {
        return error->status;
    }
    if (outcome->step == REPARTITION_DONE) {
        return finish(worker, state, error);
    }
    if (strcmp(stored_wait, state->waits_for) != 0 &&
        catalog_store_repartition(worker->live->catalog, worker->lease, state, error) !=
            STATUS_OK) {
        return error->status;
    }
    return fault_check("repartition.waiting", worker->name, error);
}

static Status take_lease(Catalog *catalog, const char *topic, int64_t patience_us, Arena *arena,
                         Lease *lease, Error *error) {
    const char *name = arena_format(arena, "repartition/%s", topic);
    int64_t deadline_us = clock_steady_us() + patience_us;
    Status status;
    while ((status = catalog_take_lease(catalog, name, LEASE_US, lease, error)) ==
               STATUS_CONFLICT &&
           clock_steady_us() < deadline_us) {
        clock_sleep_us(LEASE_RETRY_US);
    }
    return status == STATUS_CONFLICT
               ? error_hint(error, "another worker is repartitioning the topic; try again")
               : status;
}

static Status run_in_turn(const LiveState *live, const RepartitionGoal *goal, int64_t patience_us,
                          Arena *arena, RepartitionOutcome *outcome, Error *error) {
    Lease lease;
    if (take_lease(live->catalog, goal->topic, patience_us, arena, &lease, error) != STATUS_OK) {
        return error->status;
    }
    Worker worker = {.live = live, .name = goal->topic, .arena = arena, .lease = &lease};
    Status status = take_steps(&worker, goal, outcome, error);
    catalog_release_lease_or_warn(live->catalog, &lease, "topic");
    return status;
}

Status repartition_run(const LiveState *live, const RepartitionGoal *goal, Arena *arena,
                       RepartitionOutcome *outcome, Error *error) {
    return run_in_turn(live, goal, LEASE_PATIENCE_US, arena, outcome, error);
}

Status repartition_cancel(Catalog *catalog, const char *topic, Error *error) {
    Arena arena = {0};
    Lease lease;
    Status status = take_lease(catalog, topic, LEASE_PATIENCE_US, &arena, &lease, error);
    if (status == STATUS_OK) {
        status = catalog_remove_repartition(catalog, &lease, topic, error);
        catalog_release_lease_or_warn(catalog, &lease, "topic");
    }
    if (status == STATUS_OK) {
        logging_audit("topic", "ended the repartition of topic \"%s\"", topic);
    }
    arena_free(&arena);
    return status;
}

int64_t repartitions_advance(const LiveState *live) {
    int64_t started_us = clock_steady_us();
    Arena arena = {0};
    RepartitionList list;
    Error error;
    bool is_well = catalog_list_repartitions(live->catalog, &arena, &list, &error) == STATUS_OK;
    if (!is_well) {
        logging_write_error(LOG_LEVEL_ERROR, "topic", &error);
        list.count = 0;
    }
    for (size_t i = 0; i < list.count; i++) {
        RepartitionGoal goal = {.topic = list.items[i].topic};
        RepartitionOutcome outcome;
        Status status = run_in_turn(live, &goal, 0, &arena, &outcome, &error);
        if (status != STATUS_OK && status != STATUS_CONFLICT && status != STATUS_NOT_FOUND) {
            error_prefix(&error, "cannot go on repartitioning topic \"%s\"", goal.topic);
            logging_write_error(LOG_LEVEL_ERROR, "topic", &error);
            is_well = false;
        }
    }
    arena_free(&arena);
    int64_t pause_us = MAX_OF((clock_steady_us() - started_us) * PAUSES_PER_LOOK, PAUSE_US);
    return is_well ? MIN_OF(pause_us, FAILURE_PAUSE_US) : FAILURE_PAUSE_US;
}

const char *repartition_waiting_text(const RepartitionOutcome *outcome, Arena *arena) {
    const char *room = outcome->extra_bytes < 0
                           ? "without a size limit"
                           : arena_format(arena, "with up to %s of extra room",
                                          units_size_text(outcome->extra_bytes).text);
    return arena_format(arena,
                        "retention.bytes becomes %" PRId64 " later: the topic waits, %s, for %s",
                        outcome->state.new_limit_bytes, room, outcome->state.waits_for);
}
