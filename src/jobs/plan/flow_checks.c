/* A flow is the topics that `derived_from` links. */
#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/plan/checks.h"

enum { TOO_MANY_COPIES = 3 };

static const char *source_name(const TopicPlan *topic) {
    return topic != NULL && topic->definition != NULL ? topic->definition->derived_from : NULL;
}

/* The name that the chain of `derived_from` starts with, which may be of no topic in the plan. */
static const char *origin_of(const Plan *plan, const TopicPlan *topic) {
    const char *name = topic->name;
    for (size_t steps = 0; steps < plan->topic_count && source_name(topic) != NULL; steps++) {
        name = source_name(topic);
        topic = plan_find_topic(plan, name);
    }
    return name;
}

/* A slip in the name would hide a flow, and the traffic that the topic takes from its source. */
static void check_source(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    const char *source = source_name(topic);
    Arena *arena = checker->arena;
    Risk risk = {"unknown-source", SEVERITY_WARNING, .subject = topic->name};
    if (source_name(plan_find_topic(plan, origin_of(plan, topic))) != NULL) {
        risk.message = arena_format(
            arena, "topic \"%s\" is derived from \"%s\", and the chain goes round in a circle",
            topic->name, source);
        risk.fix = "remove derived_from from the topic where the flow starts";
    } else if (source != NULL && plan_find_topic(plan, source) == NULL) {
        const char **names = arena_zeroed(arena, plan->topic_count, sizeof *names);
        for (size_t i = 0; i < plan->topic_count; i++) {
            names[i] = plan->topics[i].name;
        }
        const char *nearest = text_nearest(source, names, plan->topic_count);
        risk.message = arena_format(
            arena, "topic \"%s\" is derived from \"%s\", which is not among the topics",
            topic->name, source);
        risk.fix =
            arena_format(arena, "add it to the file with \"managed: false\"%s",
                         nearest == NULL || nearest == topic->name
                             ? ""
                             : arena_format(arena, ", or set \"derived_from: %s\"", nearest));
    } else {
        return;
    }
    checker_add(checker, risk);
}

static const char *total_text(int64_t total_bytes, bool is_whole, Arena *arena) {
    if (total_bytes == 0) {
        return "and none of them has a known size";
    }
    return arena_format(arena, "which takes up to %s%s", units_size_text(total_bytes).text,
                        is_whole ? " in all" : ", and more for those without a known bound");
}

/* Each topic of a flow comes to the same finding, so only the first makes it. */
static void check_copies(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    if (source_name(topic) == NULL) {
        return;
    }
    const char *origin = origin_of(plan, topic);
    Buffer names = {0};
    bool is_sum_whole = plan_find_topic(plan, origin) != NULL;
    size_t copies = 1;
    int64_t total_bytes = 0;
    for (const TopicPlan *each = plan->topics; each < plan->topics + plan->topic_count; each++) {
        if (strcmp(origin_of(plan, each), origin) != 0) {
            continue;
        }
        if (source_name(each) != NULL && each < topic) {
            buffer_free(&names);
            return;
        }
        if (source_name(each) != NULL) {
            buffer_append_format(&names, ", %s", each->name);
            copies++;
        }
        const Sizing *sizing = &each->sizing;
        is_sum_whole &= sizing->max_bytes != SIZING_NONE;
        total_bytes =
            sizing_add(total_bytes, MAX_OF(MAX_OF(sizing->max_bytes, sizing->full_bytes), 0));
    }
    Arena *arena = checker->arena;
    if (copies >= TOO_MANY_COPIES) {
        checker_add(
            checker,
            (Risk){"duplicated-flow", SEVERITY_WARNING, .subject = origin,
                   .message = arena_format(arena, "one flow is stored %zu times (%s%s), %s", copies,
                                           origin, buffer_string(&names),
                                           total_text(total_bytes, is_sum_whole, arena)),
                   .fix = arena_format(arena,
                                       "join the steps so that \"%s\" is not needed, or keep the "
                                       "copies briefly and the history in a table on \"%s\"",
                                       topic->name, origin)});
    }
    buffer_free(&names);
}

void check_flow(const Checker *checker, const Plan *plan, const TopicPlan *topic) {
    check_source(checker, plan, topic);
    check_copies(checker, plan, topic);
}
