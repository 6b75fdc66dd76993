#include "jobs/plan/topic_deletion.h"

#include "base/instant.h"
#include "jobs/plan/change_steps.h"
#include "jobs/plan/topic_readers.h"

static bool compacts_more(Keeping present, Keeping wanted) {
    return wanted.is_compacted &&
           (!present.is_compacted || wanted.uncompacted_ms < present.uncompacted_ms ||
            wanted.tombstone_ms < present.tombstone_ms);
}

static bool keeps_less(Keeping present, Keeping wanted) {
    const char *held = present.hold_groups != NULL ? present.hold_groups : "";
    return limit_is_lower(wanted.limits.size_bytes, present.limits.size_bytes) ||
           limit_is_lower(wanted.limits.age_ms, present.limits.age_ms) ||
           compacts_more(present, wanted) ||
           (*held != '\0' && (wanted.hold_groups == NULL || strcmp(held, wanted.hold_groups) != 0));
}

/* Whether any record at all may go, for all that can be seen. */
static bool is_unforeseeable(Keeping present, Keeping wanted) {
    return compacts_more(present, wanted) ||
           (wanted.is_tiered &&
            limit_is_lower(wanted.limits.size_bytes, present.limits.size_bytes));
}

static int64_t lowest_hold(TopicReaders readers, int32_t partition) {
    int64_t offset = INT64_MAX;
    for (size_t i = 0; i < readers.count; i++) {
        if (readers.items[i].holds) {
            offset = MIN_OF(offset, readers.items[i].offsets[partition]);
        }
    }
    return offset;
}

/* A producer can give a record any timestamp. */
static int64_t instant_of(int64_t timestamp_ms) {
    return MAX_OF(MIN_OF(timestamp_ms, INSTANT_MAX_US / US_PER_MS), 0) * US_PER_MS;
}

/* Another's hold only puts a reader's loss off, so that goes by all that is due. */
static void add_partition(Deletion *deletion, const RetentionPartition *partition,
                          const Forecast *forecast, TopicReaders readers, UnreadLoss *losses) {
    deletion_add(deletion, forecast->unheld.next_offset - partition->start_offset,
                 forecast->unheld.size_bytes, instant_of(forecast->first_timestamp_ms),
                 instant_of(forecast->unheld.max_timestamp_ms));
    deletion->is_upper_bound |= forecast->is_upper_bound;
    deletion->held_records += forecast->due.next_offset - forecast->unheld.next_offset;
    deletion->held_bytes += forecast->due.size_bytes - forecast->unheld.size_bytes;
    for (size_t i = 0; i < readers.count; i++) {
        const TopicReader *reader = &readers.items[i];
        int64_t offset = MAX_OF(reader->offsets[partition->index], partition->start_offset);
        if (!reader->holds && offset < forecast->due.next_offset) {
            losses[i].records += forecast->due.next_offset - offset;
        }
    }
}

static void keep_losses(Deletion *deletion, TopicReaders readers, UnreadLoss *losses) {
    deletion->unread = losses;
    for (size_t i = 0; i < readers.count; i++) {
        if (losses[i].records > 0) {
            losses[deletion->unread_count++] =
                (UnreadLoss){readers.items[i].kind, readers.items[i].name, losses[i].records};
        }
    }
}

static void add_notes(Change *change, TopicReaders readers, bool stops_producers, Arena *arena) {
    if (stops_producers) {
        change_add_note(change,
                        "more would be held than retention.hold.bytes allows, so producers are "
                        "refused until the holders have caught up",
                        arena);
    }
    if (readers.hidden_group != NULL && change_deletes(change)) {
        change_add_note(change,
                        arena_format(arena,
                                     "group %s is rebalancing and has committed nothing, so it "
                                     "cannot be seen whether it reads this topic",
                                     readers.hidden_group),
                        arena);
    }
}

Status topic_deletion_find(const LiveState *live, const Settings *settings, Keeping present,
                           Keeping wanted, Arena *arena, Change *change, Error *error) {
    const char *topic = change->name;
    Deletion *deletion = &change->deletion;
    if (!keeps_less(present, wanted)) {
        return STATUS_OK;
    }
    /* The readers come first, so that under load they seem further behind than they are. */
    TopicState state;
    TopicReaders readers;
    DescribeRetentionResponse retention;
    if (stream_topic_survey(live->stream, topic, arena, &state, error) != STATUS_OK ||
        topic_readers_find(live, settings, &state, wanted.hold_groups, arena, &readers, error) !=
            STATUS_OK ||
        stream_describe_retention(live->stream, topic, arena, &retention, error) != STATUS_OK) {
        return error->status;
    }
    bool may_take_all = is_unforeseeable(present, wanted);
    RetentionLimits limits = may_take_all ? (RetentionLimits){0, -1} : wanted.limits;
    UnreadLoss *losses = arena_zeroed(arena, readers.count + 1, sizeof *losses);
    int64_t most_held_bytes = 0;
    for (int32_t p = 0; p < state.partition_count && (size_t)p < retention.partition_count; p++) {
        ForecastSubject subject = {topic, &retention.partitions[p],
                                   may_take_all ? 0
                                                : live_scan_bytes(live, retention.partition_count)};
        if (!partition_is_visible(&state, subject.partition)) {
            return error_set(error, STATUS_UNAVAILABLE,
                             "cannot tell what the change would delete from topic \"%s\": %s",
                             topic, subject.partition->problem);
        }
        Forecast forecast;
        if (stream_forecast_retention(live->stream, &subject, limits, lowest_hold(readers, p),
                                      &forecast, error) != STATUS_OK) {
            return error_prefix(error, "cannot tell what the change would delete");
        }
        most_held_bytes =
            MAX_OF(most_held_bytes, forecast.due.size_bytes - forecast.unheld.size_bytes);
        add_partition(deletion, subject.partition, &forecast, readers, losses);
    }
    keep_losses(deletion, readers, losses);
    add_notes(change, readers, limit_is_lower(wanted.hold_bytes, most_held_bytes), arena);
    return STATUS_OK;
}
