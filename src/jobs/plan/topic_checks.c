#include <math.h>

#include "jobs/plan/checks.h"
#include "jobs/plan/producer_checks.h"
#include "jobs/plan/room.h"
#include "jobs/plan/wording.h"

enum {
    /* What one partition, and one consumer of it, can be relied on to carry. */
    PARTITION_BYTES_PER_SECOND = 10000000,
    /* Where the consumers are unknown, how many times what the rate calls for is still sensible. */
    SPARE_PARTITION_FACTOR = 4,
};

/* The largest round retention.bytes whose bound is within `room_bytes`, or 0 if none is. */
static int64_t limit_that_fits(const TopicPlan *topic, int64_t room_bytes) {
    int64_t best = 0;
    for (int64_t step = 100000; step <= INT64_MAX / 100; step *= 10) {
        for (int64_t digits = 10; digits < 100; digits++) {
            SizingInput input = room_with_limit(topic, digits * step);
            if (sizing_compute(&input).max_bytes > room_bytes) {
                return best;
            }
            best = input.retention_bytes;
        }
    }
    return best;
}

void check_allotment(const Checker *checker, const Plan *plan) {
    int64_t allotment_bytes = plan->settings->allotment_bytes;
    if (allotment_bytes == 0 || plan->max_bytes <= allotment_bytes) {
        return;
    }
    const TopicPlan *largest = plan->topics;
    for (const TopicPlan *each = plan->topics; each < plan->topics + plan->topic_count; each++) {
        if (each->is_managed &&
            (!largest->is_managed || each->sizing.max_bytes > largest->sizing.max_bytes)) {
            largest = each;
        }
    }
    Arena *arena = checker->arena;
    int64_t excess_bytes = plan->max_bytes - allotment_bytes;
    int64_t limit_bytes = limit_that_fits(largest, largest->sizing.max_bytes - excess_bytes);
    const char *lowering =
        limit_bytes == 0 ? "lower retention.bytes, or the partitions or replicas, of the topics"
                         : arena_format(arena, "set \"retention.bytes: %s\" on topic \"%s\"",
                                        written_size(limit_bytes).text, largest->name);
    checker_add(checker,
                (Risk){"over-allotment", SEVERITY_ERROR, .subject = "allotment",
                       .message = arena_format(arena,
                                               "the topics can take %s, which is %s more than the "
                                               "allotment of %s; the largest is \"%s\" with %s",
                                               units_size_text(plan->max_bytes).text,
                                               units_size_text(excess_bytes).text,
                                               units_size_text(allotment_bytes).text, largest->name,
                                               units_size_text(largest->sizing.max_bytes).text),
                       .fix = arena_format(arena, "%s, or set \"allotment: %s\"", lowering,
                                           written_size(plan->max_bytes).text)});
}

/* An allotment means nothing if the file itself asks for a topic that can pass it. */
static void check_bound(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    const Sizing *sizing = &topic->sizing;
    if (!topic->is_managed || sizing->max_bytes != SIZING_NONE) {
        return;
    }
    Arena *arena = checker->arena;
    const char *outlook = "and no time limit either, so it grows until the disk is full";
    const char *fix =
        "set retention.bytes to the disk that each partition may take, such as \"retention.bytes: "
        "10GB\"; given an expected rate, plan says how long that lasts";
    bool defeats_allotment =
        plan->settings->allotment_bytes > 0 && topic->definition != NULL && !topic->only_compacts;
    if (topic->only_compacts) {
        outlook = "since it is only compacted: it grows with its number of keys";
        fix = "set \"cleanup.policy: compact,delete\" and retention.bytes, if old keys may go";
    } else if (sizing->limited_by == LIMITED_BY_TIME) {
        outlook = arena_format(arena, "so it takes whatever arrives in %s",
                               spoken_duration(sizing->retention_seconds).text);
    }
    if (sizing->bytes_for_time != SIZING_NONE) {
        outlook = arena_format(arena, "%s: %s at %s, and more in a surge", outlook,
                               units_size_text(sizing->full_bytes).text,
                               spoken_rate(&topic->traffic, arena));
        fix =
            arena_format(arena, "set \"retention.bytes: %s\" or more, which holds %s at that rate",
                         written_size(sizing->bytes_for_time).text,
                         spoken_duration(sizing->retention_seconds).text);
    }
    if (defeats_allotment) {
        outlook = arena_format(arena, "%s; nothing keeps it within the allotment of %s", outlook,
                               units_size_text(plan->settings->allotment_bytes).text);
    }
    checker_add(checker,
                (Risk){"unbounded-topic", defeats_allotment ? SEVERITY_ERROR : SEVERITY_WARNING,
                       .subject = topic->name,
                       .message = arena_format(arena, "topic \"%s\" has no size limit, %s",
                                               topic->name, outlook),
                       .fix = fix});
}

/* Of disk, once `topic` has this retention.bytes. */
static const char *cost_text(const Plan *plan, const TopicPlan *topic, int64_t limit_bytes,
                             Arena *arena) {
    int64_t allotment_bytes = plan->settings->allotment_bytes;
    SizingInput input = room_with_limit(topic, limit_bytes);
    int64_t max_bytes = sizing_compute(&input).max_bytes;
    int64_t total_bytes = room_total_with(plan, topic, &input);
    bool fits = !topic->is_managed || allotment_bytes == 0 || total_bytes <= allotment_bytes;
    return arena_format(arena, "up to %s of disk%s%s", units_size_text(max_bytes).text,
                        fits ? "" : " and an allotment of ",
                        fits ? "" : written_size(total_bytes).text);
}

static void check_hours(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    const Sizing *sizing = &topic->sizing;
    if (!topic->has_chosen_time || sizing->limited_by != LIMITED_BY_BYTES ||
        sizing->bytes_for_time == SIZING_NONE) {
        return;
    }
    Arena *arena = checker->arena;
    const char *fix = arena_format(arena, "set \"retention.bytes: %s\", which takes %s",
                                   written_size(sizing->bytes_for_time).text,
                                   cost_text(plan, topic, sizing->bytes_for_time, arena));
    /* A time limit that is cut to fit one import would delete all that the topic has. */
    fix = traffic_may_be_burst(&topic->traffic)
              ? arena_format(arena, "if that rate lasts, %s", fix)
              : arena_format(arena, "%s; or promise only \"retention.ms: %s\"", fix,
                             written_duration(sizing->retention_seconds).text);
    checker_add(
        checker,
        (Risk){"bytes-before-hours", SEVERITY_WARNING, .subject = topic->name,
               .message = arena_format(
                   arena,
                   "topic \"%s\" promises %s, but at %s its %s for each partition fill in %s, and "
                   "older records are deleted",
                   topic->name, spoken_duration((double)topic->input.retention_ms / 1000).text,
                   spoken_rate(&topic->traffic, arena),
                   units_size_text(topic->input.retention_bytes).text,
                   spoken_duration(sizing->retention_seconds).text),
               .fix = fix});
}

static const char *consumers_text(const TopicPlan *topic, Arena *arena) {
    return topic->consumer_group == NULL
               ? spoken_count(topic->consumers, "expected consumer", arena)
               : arena_format(arena, "%s in group \"%s\"",
                              spoken_count(topic->consumers, "consumer", arena),
                              topic->consumer_group);
}

static int64_t partitions_for_rate(const Traffic *traffic) {
    return (int64_t)fmin(ceil(traffic->bytes_per_second / PARTITION_BYTES_PER_SECOND), INT32_MAX);
}

static void check_too_many_partitions(const Checker *checker, const TopicPlan *topic) {
    int64_t needed = MAX_OF(topic->consumers, partitions_for_rate(&topic->traffic));
    int64_t tolerated = topic->consumers > 0 ? needed : needed * SPARE_PARTITION_FACTOR;
    if (needed == 0 || topic->input.partitions <= tolerated) {
        return;
    }
    Arena *arena = checker->arena;
    bool has_rate = topic->traffic.source != FIGURES_UNKNOWN;
    const char *message =
        arena_format(arena, "topic \"%s\" has %d partitions, where %lld would do for %s%s%s",
                     topic->name, topic->input.partitions, (long long)needed,
                     topic->consumers > 0 ? consumers_text(topic, arena) : "",
                     topic->consumers > 0 && has_rate ? " and " : "",
                     has_rate ? spoken_rate(&topic->traffic, arena) : "");
    const char *fix =
        topic->is_live
            ? arena_format(arena,
                           "partitions cannot be removed: run %d consumers, lower retention.bytes, "
                           "or move to a new topic with \"partitions: %lld\"",
                           topic->input.partitions, (long long)needed)
            : arena_format(arena,
                           "set \"partitions: %lld\": each takes its own retention.bytes, and they "
                           "can be added later but never removed",
                           (long long)needed);
    checker_add(checker, (Risk){"idle-partitions", SEVERITY_WARNING, .subject = topic->name,
                                .message = message, .fix = fix});
}

static void check_too_few_partitions(const Checker *checker, const TopicPlan *topic) {
    const Traffic *traffic = &topic->traffic;
    int64_t needed =
        MAX_OF(topic->consumers, traffic_may_be_burst(traffic) ? 0 : partitions_for_rate(traffic));
    int32_t partitions = topic->input.partitions;
    if (needed <= partitions) {
        return;
    }
    Arena *arena = checker->arena;
    const char *demand =
        topic->consumers > partitions
            ? arena_format(arena, "%s, of which %d can have nothing to read",
                           consumers_text(topic, arena), topic->consumers - partitions)
            : arena_format(arena, "%s, so consumers that are added to keep up would be idle",
                           spoken_rate(traffic, arena));
    const char *fix = arena_format(arena, "set \"partitions: %lld\"", (long long)needed);
    if (topic->input.retention_bytes > 0) {
        double total_bytes = (double)topic->input.retention_bytes * partitions;
        fix = arena_format(arena, "%s and, for the same total, \"retention.bytes: %s\"", fix,
                           written_size((int64_t)(total_bytes / (double)needed)).text);
    }
    checker_add(checker, (Risk){"idle-consumers", SEVERITY_WARNING, .subject = topic->name,
                                .message = arena_format(
                                    arena, "topic \"%s\" has %s for %s", topic->name,
                                    spoken_count(partitions, "partition", arena), demand),
                                .fix = fix});
}

static void check_replicas(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    Arena *arena = checker->arena;
    int32_t replicas = topic->input.replicas;
    int32_t minimum = topic->min_insync_replicas;
    bool uses_kafka = plan->settings->uses_kafka;
    Risk risk = {.severity = SEVERITY_WARNING, .subject = topic->name};
    const char *outcome = NULL;
    risk.fix = replicas >= 3 ? arena_format(arena, "set \"min.insync.replicas: %d\"", replicas - 1)
                             : "set \"replication.factor: 3\" and \"min.insync.replicas: 2\"";
    if (minimum > replicas) {
        risk.code = "min-isr-unreachable";
        risk.severity = topic->has_assumed_replicas ? SEVERITY_WARNING : SEVERITY_ERROR;
        outcome = uses_kafka ? "Kafka lowers the minimum unasked, or before 3.7 refuses acks=all"
                             : "every write with acks=all is refused";
        if (!uses_kafka && replicas == 1) {
            risk.fix = "set \"min.insync.replicas: 1\": the embedded log keeps one copy";
        }
    } else if (minimum == replicas && replicas > 1) {
        risk.code = "min-isr-no-slack";
        outcome = "one broker that fails or restarts stops every write with acks=all";
    } else if (minimum == 1 && replicas > 1) {
        risk.code = "min-isr-one";
        outcome = "acks=all may be answered when only one broker has the record";
    } else {
        return;
    }
    risk.message = arena_format(
        arena, "topic \"%s\" has min.insync.replicas %d and %s%s: %s", topic->name, minimum,
        spoken_count(replicas, "replica", arena),
        topic->has_assumed_replicas ? ", unless the cluster's default is more" : "", outcome);
    checker_add(checker, risk);
}

static void check_replication(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    if (!plan->settings->uses_kafka && topic->input.replicas > 1) {
        checker_add(checker,
                    (Risk){"replicas-unavailable", SEVERITY_WARNING, .subject = topic->name,
                           .message = arena_format(checker->arena,
                                                   "topic \"%s\" asks for %d replicas, which the "
                                                   "embedded log refuses: it keeps one copy",
                                                   topic->name, topic->input.replicas),
                           .fix = "set replication.factor only in an environment that has "
                                  "\"kafka:\""});
    }
    check_replicas(checker, plan, topic);
}

/* A topic's producer settings lie over those for all of the cluster's clients. */
static void check_own_producer(const Checker *checker, const Settings *settings,
                               const TopicDefinition *topic) {
    const PropertyList *layers[] = {&settings->kafka, &topic->producer};
    PropertyList properties = {0};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        for (size_t n = 0; n < layers[i]->count; n++) {
            const Property *each = &layers[i]->items[n];
            properties_set(&properties, each->name, each->value, checker->arena);
        }
    }
    check_producer(checker, &(ProducerUnderCheck){.client = CLIENT_VARVE,
                                                  .properties = &properties,
                                                  .subject = topic->name,
                                                  .is_loss_tolerant = topic->is_loss_tolerant});
}

void check_topic(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    check_bound(checker, plan, topic);
    check_hours(checker, plan, topic);
    if (topic->is_managed || topic->is_live) {
        check_too_many_partitions(checker, topic);
        check_too_few_partitions(checker, topic);
    }
    if (topic->is_managed || topic->is_live || topic->definition->replication_factor > 0) {
        check_replication(checker, plan, topic);
    }
    check_flow(checker, plan, topic);
    if (topic->definition != NULL) {
        check_own_producer(checker, plan->settings, topic->definition);
    }
}
