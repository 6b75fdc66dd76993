/* What the server's settings cost and risk, and what other limits would. */
#include "app/http/api_handlers.h"
#include "app/service/plan_rows.h"
#include "base/units.h"
#include "jobs/plan/room.h"
#include "stream/log/topic_settings.h"

enum { USUAL_POINTS = 200, MAX_POINTS = 2000 };
#define MAX_SPAN_US (36500 * US_PER_DAY)

static Cell allotment_cell(const Settings *settings) {
    return settings->allotment_bytes > 0 ? cell_size(settings->allotment_bytes) : cell_null();
}

static void add_totals(Answer *answer, const Plan *plan) {
    int64_t topic_bytes = 0;
    int64_t table_bytes = 0;
    for (size_t i = 0; i < plan->topic_count; i++) {
        const TopicPlan *topic = &plan->topics[i];
        topic_bytes += topic->is_managed ? topic->size_bytes * topic->input.replicas : 0;
    }
    for (size_t i = 0; i < plan->table_count; i++) {
        table_bytes += plan->tables[i].size_bytes;
    }
    answer_add(answer, "environment", cell_string(plan->settings->environment));
    answer_add(answer, "allotment_bytes", allotment_cell(plan->settings));
    answer_add(answer, "max_bytes", cell_size(plan->max_bytes));
    answer_add(answer, "unbounded_topics", cell_integer((int64_t)plan->unbounded_count));
    answer_add(answer, "topic_bytes", cell_size(topic_bytes));
    answer_add(answer, "table_bytes", cell_size(table_bytes));
}

static Status put_gaps(Answer *answer, const Plan *plan, Error *error) {
    static const char *const names[] = {"message"};
    RowSink sink = answer_list(answer, "gaps", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->gap_count && status == STATUS_OK; i++) {
        status = row_sink_put(sink, (Cell[]){cell_string(plan->gaps[i])}, error);
    }
    return status;
}

Status api_get_plan(ApiCall *call, Error *error) {
    const Settings *settings = call->service->settings;
    ArchiveContext context;
    bool wants_changes = false;
    ChangeSet changes;
    if (api_bool(call, "changes", &wants_changes, error) != STATUS_OK ||
        api_context(call, &context, error) != STATUS_OK) {
        return error->status;
    }
    Plan plan = plan_make(&(PlanSources){.settings = settings,
                                         .stream = context.stream,
                                         .catalog = context.catalog,
                                         .store = context.store},
                          call->arena);
    LiveState live = {.stream = context.stream, .catalog = context.catalog};
    if (wants_changes && changes_find(&live, &plan, call->arena, &changes, error) != STATUS_OK) {
        return error->status;
    }
    Findings findings = {0};
    findings_collect(&plan, call->arena, &findings);
    Answer *answer = &call->answer;
    add_totals(answer, &plan);
    if (plan_rows_put(&plan, wants_changes ? &changes : NULL,
                      answer_list(answer, "topics", plan_columns), error) != STATUS_OK ||
        risk_rows_put(&findings, answer_list(answer, "findings", risk_columns), error) !=
            STATUS_OK) {
        return error->status;
    }
    return put_gaps(answer, &plan, error);
}

/* A size, or -1 for no limit. */
static Status read_bytes(const ApiCall *call, int64_t *limit_bytes, Error *error) {
    const char *text = api_text(call, "bytes");
    if (text != NULL && strcmp(text, "-1") == 0) {
        *limit_bytes = SIZING_NONE;
        return STATUS_OK;
    }
    return text == NULL ? STATUS_OK
                        : api_blame(units_parse_size(text, limit_bytes, error), "bytes", error);
}

static Status read_hours(const ApiCall *call, int64_t *limit_ms, Error *error) {
    const char *text = api_text(call, "hours");
    int64_t limit_us = SIZING_NONE * US_PER_MS;
    if (text == NULL) {
        return STATUS_OK;
    }
    if (strcmp(text, "-1") != 0 &&
        units_parse_duration(text, US_PER_HOUR, &limit_us, error) != STATUS_OK) {
        return api_blame(error->status, "hours", error);
    }
    *limit_ms = limit_us / US_PER_MS;
    return STATUS_OK;
}

static Status read_rate(const ApiCall *call, double *bytes_per_second, Error *error) {
    const char *text = api_text(call, "rate");
    int64_t size_bytes = 0;
    if (text == NULL) {
        return STATUS_OK;
    }
    size_t size = strlen(text);
    size -= size > 2 && strcmp(text + size - 2, "/s") == 0 ? 2 : 0;
    Status status =
        units_parse_size(arena_copy(call->arena, slice_of(text, size)), &size_bytes, error);
    *bytes_per_second = (double)size_bytes;
    return api_blame(status, "rate", error);
}

/* On a broker that does not fit segments to the limits, `apply` does, unless someone chose them. */
static void refit_segments(const TopicPlan *topic, SizingInput *input) {
    const SizingInput *before = &topic->input;
    input->segment_bytes = room_with_limit(topic, input->retention_bytes).segment_bytes;
    if (input->retention_ms >= 0 && input->retention_ms != before->retention_ms &&
        (!topic->has_chosen_time || before->retention_ms < 0 ||
         before->segment_ms == topic_segment_ms_for(before->retention_ms))) {
        input->segment_ms = topic_segment_ms_for(input->retention_ms);
    }
}

static Status suppose(const ApiCall *call, const TopicPlan *topic, SizingInput *input,
                      Error *error) {
    *input = topic->input;
    int64_t partitions = input->partitions;
    if (read_hours(call, &input->retention_ms, error) != STATUS_OK ||
        read_bytes(call, &input->retention_bytes, error) != STATUS_OK ||
        read_rate(call, &input->bytes_per_second, error) != STATUS_OK ||
        api_integer(call, "partitions", 1, TOPIC_MAX_PARTITIONS, &partitions, error) != STATUS_OK) {
        return error->status;
    }
    if (partitions != input->partitions) {
        input->partitions = (int32_t)partitions;
        input->busiest_share = 0; /* the keys fall anew */
    }
    if (!input->habits.fits_segments) {
        refit_segments(topic, input);
    }
    return STATUS_OK;
}

Status api_get_what_if(ApiCall *call, Error *error) {
    ArchiveContext context;
    int64_t span_us = 0;
    int64_t point_count = USUAL_POINTS;
    if (api_duration(call, "span", US_PER_SECOND, MAX_SPAN_US, &span_us, error) != STATUS_OK ||
        api_integer(call, "points", 2, MAX_POINTS, &point_count, error) != STATUS_OK ||
        api_context(call, &context, error) != STATUS_OK) {
        return error->status;
    }
    /* Without the store, no table's keys are counted. */
    Plan plan = plan_make(&(PlanSources){.settings = call->service->settings,
                                         .stream = context.stream,
                                         .catalog = context.catalog},
                          call->arena);
    const TopicPlan *topic = plan_find_topic(&plan, call->name);
    if (topic == NULL && plan.gap_count > 0) {
        return error_set(error, STATUS_UNAVAILABLE, "%s", plan.gaps[0]);
    }
    if (topic == NULL) {
        return error_set(error, STATUS_NOT_FOUND, "the plan has no topic \"%s\"", call->name);
    }
    SizingInput input;
    if (suppose(call, topic, &input, error) != STATUS_OK) {
        return error->status;
    }
    Answer *answer = &call->answer;
    answer_add(answer, "topic", cell_string(call->name));
    answer_add(answer, "traffic",
               cell_string(api_text(call, "rate") != NULL
                               ? "given"
                               : figure_source_name(topic->traffic.source)));
    answer_add(answer, "bytes_per_second", cell_double(input.bytes_per_second));
    answer_add(answer, "total_max_bytes", cell_size(room_total_with(&plan, topic, &input)));
    answer_add(answer, "allotment_bytes", allotment_cell(plan.settings));
    Report report =
        what_if_report(&input, (double)span_us / US_PER_SECOND, (size_t)point_count, call->arena);
    answer_add_report(answer, &report);
    return STATUS_OK;
}
