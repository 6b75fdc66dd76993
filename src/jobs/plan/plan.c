#include "jobs/plan/plan.h"

#include "jobs/plan/setting_numbers.h"
#include "jobs/plan/table_plan.h"
#include "jobs/plan/topic_plan.h"
#include "jobs/plan/traffic.h"

typedef struct {
    Plan plan;
    Stream *stream; /* NULL once it has stopped answering, so as not to wait for it again */
    TopicSettingValues broker;
    TopicSummaries live_topics;
    TopicPlan *topics;
    TablePlan *tables;
    Arena *arena;
} Draft;

const char *figure_source_name(FigureSource source) {
    static const char *const names[] = {
        [FIGURES_EXPECTED] = "expected", [FIGURES_MEASURED] = "measured"};
    return names[source];
}

void plan_add_gap(Plan *plan, const char *what, const Error *cause, Arena *arena) {
    plan->gaps =
        arena_grow(arena, plan->gaps, &plan->gap_capacity, plan->gap_count + 1, sizeof *plan->gaps);
    plan->gaps[plan->gap_count++] = cause == NULL
                                        ? arena_string(arena, what)
                                        : arena_format(arena, "%s: %s", what, cause->message);
}

const TopicPlan *plan_find_topic(const Plan *plan, const char *name) {
    for (size_t i = 0; i < plan->topic_count; i++) {
        if (strcmp(plan->topics[i].name, name) == 0) {
            return &plan->topics[i];
        }
    }
    return NULL;
}

static void note_stream_gap(Draft *draft, const char *what, const Error *cause) {
    plan_add_gap(&draft->plan, what, cause, draft->arena);
    if (cause->status == STATUS_UNAVAILABLE) {
        draft->stream = NULL;
    }
}

static void read_brokers(Draft *draft) {
    LogHabits *habits = &draft->plan.habits;
    Error error;
    if (draft->stream != NULL &&
        stream_list_topics(draft->stream, draft->arena, &draft->live_topics, &error) != STATUS_OK) {
        plan_add_gap(&draft->plan, "the live topics were not looked at", &error, draft->arena);
        draft->stream = NULL;
    }
    if (draft->stream == NULL || !draft->plan.settings->uses_kafka) {
        return;
    }
    if (stream_describe_broker(draft->stream, draft->arena, &draft->broker, &error) != STATUS_OK) {
        draft->broker = (TopicSettingValues){0};
        note_stream_gap(draft, "Kafka's defaults stand in for the brokers' settings", &error);
    }
    habits->check_interval_ms =
        setting_number(draft->broker, "log.retention.check.interval.ms", habits->check_interval_ms);
    habits->delete_delay_ms =
        setting_number(draft->broker, "log.segment.delete.delay.ms", habits->delete_delay_ms);
}

static LiveTopic read_live_topic(Draft *draft, const char *name, Arena *scratch) {
    LiveTopic live = {.broker = draft->broker};
    Error error;
    for (size_t i = 0; draft->stream != NULL && i < draft->live_topics.count; i++) {
        if (strcmp(draft->live_topics.items[i].name, name) == 0) {
            live.summary = &draft->live_topics.items[i];
        }
    }
    if (live.summary == NULL) {
        return live;
    }
    if (stream_describe_topic(draft->stream, name, scratch, &live.settings, &error) != STATUS_OK) {
        note_stream_gap(draft, arena_format(scratch, "topic \"%s\" was not looked at", name),
                        &error);
        return (LiveTopic){.broker = draft->broker};
    }
    if (stream_describe_retention(draft->stream, name, scratch, &live.retention, &error) !=
        STATUS_OK) {
        live.retention = (DescribeRetentionResponse){0};
        note_stream_gap(draft, arena_format(scratch, "topic \"%s\" was not measured", name),
                        &error);
    }
    return live;
}

static void add_topic(Draft *draft, const char *name) {
    Plan *plan = &draft->plan;
    if (plan_find_topic(plan, name) == NULL) {
        Arena scratch = {0};
        LiveTopic live = read_live_topic(draft, name, &scratch);
        draft->topics[plan->topic_count] = topic_plan_make(plan, name, &live, draft->arena);
        plan->topic_count++;
        arena_free(&scratch);
    }
}

/* A cluster's other topics are other people's, and the embedded log's are all on Varve's disk. */
static void add_topics(Draft *draft) {
    Plan *plan = &draft->plan;
    const Settings *settings = plan->settings;
    size_t live_count = settings->uses_kafka ? 0 : draft->live_topics.count;
    plan->topics = draft->topics =
        arena_zeroed(draft->arena, settings->topic_count + plan->table_count + live_count + 1,
                     sizeof(TopicPlan));
    for (size_t i = 0; i < settings->topic_count; i++) {
        add_topic(draft, settings->topics[i].name);
    }
    for (size_t i = 0; i < plan->table_count; i++) {
        add_topic(draft, plan->tables[i].definition->topic);
    }
    for (size_t i = 0; i < live_count; i++) {
        add_topic(draft, draft->live_topics.items[i].name);
    }
    Error error;
    if (draft->stream != NULL &&
        traffic_count_consumers(draft->stream, draft->topics, plan->topic_count, draft->arena,
                                &error) != STATUS_OK) {
        note_stream_gap(draft, "the consumer groups were not all looked at", &error);
    }
}

/* A copy of which nothing else is known is expected to carry what its source does. */
static void inherit_traffic(const Plan *plan, TopicPlan *topic) {
    const TopicPlan *source = topic;
    for (size_t steps = 0; steps < plan->topic_count && source != NULL; steps++) {
        if (source->traffic.source != FIGURES_UNKNOWN) {
            if (source != topic) {
                topic->traffic = (Traffic){.source = FIGURES_EXPECTED,
                                           .bytes_per_second = source->traffic.bytes_per_second,
                                           .record_bytes = source->traffic.record_bytes};
            }
            return;
        }
        const char *name = source->definition != NULL ? source->definition->derived_from : NULL;
        source = name != NULL ? plan_find_topic(plan, name) : NULL;
    }
}

static void size_topics(Draft *draft) {
    Plan *plan = &draft->plan;
    for (TopicPlan *topic = draft->topics; topic < draft->topics + plan->topic_count; topic++) {
        inherit_traffic(plan, topic);
        topic->input.bytes_per_second = topic->traffic.bytes_per_second;
        topic->input.busiest_share = topic->traffic.busiest_share;
        topic->sizing = sizing_compute(&topic->input);
        if (topic->is_managed && topic->sizing.max_bytes == SIZING_NONE) {
            plan->unbounded_count++;
        } else if (topic->is_managed) {
            plan->max_bytes = sizing_add(plan->max_bytes, topic->sizing.max_bytes);
        }
    }
}

static TableList list_tables(Draft *draft, Catalog *catalog) {
    Plan *plan = &draft->plan;
    const Settings *settings = plan->settings;
    TableList stored = {0};
    Error error;
    if (catalog != NULL && catalog_list_tables(catalog, settings->project, draft->arena, &stored,
                                               &error) != STATUS_OK) {
        stored = (TableList){0};
        plan_add_gap(plan, "the stored tables were not looked at", &error, draft->arena);
    }
    plan->tables = draft->tables =
        arena_zeroed(draft->arena, settings->table_count + stored.count + 1, sizeof(TablePlan));
    for (size_t i = 0; i < settings->table_count; i++) {
        draft->tables[plan->table_count++].definition = &settings->tables[i];
    }
    for (size_t i = 0; i < stored.count; i++) {
        if (settings_find_table(settings, stored.items[i].definition.name) == NULL) {
            draft->tables[plan->table_count++].definition = &stored.items[i].definition;
        }
    }
    return stored;
}

static void size_table(Draft *draft, const PlanSources *sources, TableList stored,
                       TablePlan *table) {
    const TableDefinition *definition = table->definition;
    table_plan_expect(table, &plan_find_topic(&draft->plan, definition->topic)->traffic);
    for (const Table *each = stored.items; each != NULL && each < stored.items + stored.count;
         each++) {
        Error error;
        if ((&each->definition == definition ||
             settings_find_table(sources->settings, each->definition.name) == definition) &&
            table_plan_measure(table, sources, each, draft->arena, &error) != STATUS_OK) {
            plan_add_gap(
                &draft->plan,
                arena_format(draft->arena, "table \"%s\" was not fully measured", definition->name),
                &error, draft->arena);
        }
    }
}

Plan plan_make(const PlanSources *sources, Arena *arena) {
    const Settings *settings = sources->settings;
    Draft draft = {
        .plan = {.settings = settings,
                 .habits = settings->uses_kafka ? kafka_log_habits : embedded_log_habits},
        .stream = sources->stream,
        .arena = arena,
    };
    read_brokers(&draft);
    TableList stored = list_tables(&draft, sources->catalog);
    add_topics(&draft);
    size_topics(&draft);
    for (size_t i = 0; i < draft.plan.table_count; i++) {
        size_table(&draft, sources, stored, &draft.tables[i]);
    }
    return draft.plan;
}
