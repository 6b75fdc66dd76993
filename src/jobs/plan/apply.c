#include "jobs/plan/apply.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/fault.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/plan/change_steps.h"
#include "jobs/plan/repartition.h"

const char *unread_text(const Deletion *deletion, Arena *arena) {
    Buffer text = {0};
    for (size_t i = 0; i < deletion->unread_count; i++) {
        const UnreadLoss *loss = &deletion->unread[i];
        buffer_append_format(&text, "%s%s %s (%s%s)", i > 0 ? ", " : "", loss->kind, loss->name,
                             deletion->is_upper_bound ? "at most " : "",
                             units_count_text(loss->records).text);
    }
    const char *copy = arena_string(arena, buffer_string(&text));
    buffer_free(&text);
    return copy;
}

static Status check_change(const Change *change, bool allows_loss, Error *error) {
    if (change->refusal != NULL) {
        *error = *change->refusal;
        return error->status;
    }
    if (allows_loss || change->deletion.unread_count == 0) {
        return STATUS_OK;
    }
    Arena arena = {0};
    error_set(error, STATUS_CONFLICT,
              "the change to topic \"%s\" would delete records that are unread by %s", change->name,
              unread_text(&change->deletion, &arena));
    arena_free(&arena);
    return error_hint(error, "let them catch up, remove a group that is no longer used with "
                             "\"varve group delete\", or give --allow-data-loss");
}

Status apply_check(const ChangeSet *changes, bool allows_loss, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < changes->topic_count + changes->table_count; i++) {
        const Change *change = i < changes->topic_count
                                   ? &changes->topics[i].change
                                   : &changes->tables[i - changes->topic_count].change;
        Error failure;
        if (check_change(change, allows_loss, &failure) == STATUS_OK) {
            continue;
        }
        if (status != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "apply", error);
        }
        *error = failure;
        status = failure.status;
    }
    return status;
}

static void audit_deletion(const Change *change, Arena *arena) {
    const Deletion *deletion = &change->deletion;
    if (deletion->records > 0) {
        logging_audit("apply", "gave up to retention in topic \"%s\": %s", change->name,
                      deletion_text(deletion, "records", arena));
    }
    if (deletion->unread_count > 0) {
        logging_audit("apply", "allowed the loss of records of topic \"%s\" that are unread by %s",
                      change->name, unread_text(deletion, arena));
    }
}

static int64_t staged_limit(const TopicChange *topic) {
    return strtoll(change_find_difference(&topic->change, "retention.bytes")->wanted, NULL, 10);
}

static Status run_staged(const LiveState *live, const TopicChange *topic, Arena *arena,
                         const char **waits_for, Error *error) {
    RepartitionGoal goal = {topic->change.name, topic_wanted_partitions(topic),
                            staged_limit(topic)};
    RepartitionOutcome outcome;
    if (repartition_run(live, &goal, arena, &outcome, error) != STATUS_OK) {
        return error->status;
    }
    if (outcome.state.new_limit_bytes != goal.limit_bytes) {
        error_set(error, STATUS_CONFLICT, "topic \"%s\" was changed meanwhile", goal.topic);
        return error_hint(error, "apply again");
    }
    *waits_for = outcome.state.waits_for;
    return STATUS_OK;
}

Status apply_topic_change(const LiveState *live, const TopicChange *topic, Arena *arena,
                          const char **waits_for, Error *error) {
    const char *name = topic->change.name;
    Properties edits = topic_edits(topic, arena);
    int32_t partitions = topic_wanted_partitions(topic);
    *waits_for = NULL;
    if ((topic->ends_repartition && repartition_cancel(live->catalog, name, error) != STATUS_OK) ||
        (edits.count > 0 &&
         stream_alter_topic(live->stream, name, edits, ADMIN_APPLY, error) != STATUS_OK)) {
        return error->status;
    }
    audit_deletion(&topic->change, arena);
    if (fault_check("apply.altered", name, error) != STATUS_OK) {
        return error->status;
    }
    if (topic->staging.is_staged) {
        return run_staged(live, topic, arena, waits_for, error);
    }
    return partitions > topic->live_partitions
               ? stream_grow_topic(live->stream, name, partitions, ADMIN_APPLY, error)
               : STATUS_OK;
}

void apply_audit_expiry(const TableChange *table) {
    Arena arena = {0};
    if (table->change.deletion.records > 0) {
        logging_audit("apply", "gave up to expiry in table \"%s\": %s", table->change.name,
                      deletion_text(&table->change.deletion, "rows", &arena));
    }
    arena_free(&arena);
}
