#include "jobs/plan/room.h"

#include "jobs/plan/change_steps.h"
#include "jobs/plan/setting_numbers.h"
#include "jobs/plan/wording.h"
#include "stream/log/topic_settings.h"

static int64_t fitted_segment_bytes(const SizingInput *input) {
    return MAX_OF(topic_segment_bytes_for(input->retention_bytes),
                  input->max_batch_bytes > 0 ? input->max_batch_bytes
                                             : TOPIC_DEFAULT_MAX_MESSAGE_BYTES);
}

/* On a broker that does not fit segments to the limit, Varve does, unless someone chose them. */
static bool has_fitted_segments(const TopicPlan *topic) {
    const SizingInput *input = &topic->input;
    bool is_stated = topic->definition != NULL &&
                     properties_get(&topic->definition->kafka, "segment.bytes") != NULL;
    return !input->habits.fits_segments && topic->is_managed && !is_stated &&
           (input->retention_bytes < 0 || input->segment_bytes == fitted_segment_bytes(input));
}

SizingInput room_with_limit(const TopicPlan *topic, int64_t retention_bytes) {
    SizingInput input = topic->input;
    input.retention_bytes = retention_bytes;
    if (retention_bytes >= 0 && has_fitted_segments(topic)) {
        input.segment_bytes = fitted_segment_bytes(&input);
    }
    return input;
}

int64_t room_total_with(const Plan *plan, const TopicPlan *topic, const SizingInput *input) {
    int64_t total_bytes = 0;
    for (const TopicPlan *each = plan->topics; each < plan->topics + plan->topic_count; each++) {
        int64_t max_bytes =
            each == topic ? sizing_compute(input).max_bytes : each->sizing.max_bytes;
        total_bytes = sizing_add(total_bytes, each->is_managed ? MAX_OF(max_bytes, 0) : 0);
    }
    return total_bytes;
}

static Status check_peak(const Plan *plan, const char *name, int64_t peak_bytes, Error *error) {
    int64_t allotment_bytes = plan->settings->allotment_bytes;
    if (allotment_bytes == 0 || peak_bytes <= allotment_bytes) {
        return STATUS_OK;
    }
    error_set(error, STATUS_CONFLICT,
              "while topic \"%s\" is repartitioned the topics can take %s, which is more than the "
              "allotment of %s",
              name, units_size_text(peak_bytes).text, units_size_text(allotment_bytes).text);
    return error_hint(error,
                      "set \"allotment: %s\" meanwhile if the disks have that room, or lower "
                      "retention.bytes before adding the partitions",
                      written_size(peak_bytes).text);
}

Status room_check_growth(const Plan *plan, const char *name, int32_t partitions,
                         int64_t limit_bytes, Error *error) {
    const TopicPlan *topic = plan_find_topic(plan, name);
    if (topic == NULL || limit_bytes < 0) {
        return STATUS_OK;
    }
    SizingInput input = room_with_limit(topic, limit_bytes);
    input.partitions = partitions;
    return check_peak(plan, name, room_total_with(plan, topic, &input), error);
}

/* Over its final bound. A topic that has no limit yet is no worse off for more partitions. */
static int64_t waiting_bytes(const Plan *plan, const TopicChange *change) {
    const TopicPlan *topic = plan_find_topic(plan, change->change.name);
    if (topic == NULL || change->staging.waits_for == NULL) {
        return 0;
    }
    SizingInput input =
        room_with_limit(topic, setting_number(change->live_settings, "retention.bytes", -1));
    return input.retention_bytes < 0 || topic->sizing.max_bytes < 0
               ? 0
               : MAX_OF(sizing_compute(&input).max_bytes - topic->sizing.max_bytes, 0);
}

void room_check_changes(const Plan *plan, ChangeSet *changes, Arena *arena) {
    int64_t peak_bytes = plan->max_bytes;
    for (size_t i = 0; i < changes->topic_count; i++) {
        peak_bytes = sizing_add(peak_bytes, waiting_bytes(plan, &changes->topics[i]));
    }
    for (size_t i = 0; i < changes->topic_count; i++) {
        TopicChange *topic = &changes->topics[i];
        Error error;
        if (waiting_bytes(plan, topic) == 0 ||
            check_peak(plan, topic->change.name, peak_bytes, &error) == STATUS_OK) {
            continue;
        }
        if (topic_wanted_partitions(topic) > topic->live_partitions) {
            change_refuse(&topic->change, &error, arena);
        } else {
            change_add_note(&topic->change, arena_string(arena, error.message), arena);
        }
    }
}
