#include "app/cli/commands.h"
#include "app/cli/position_flag.h"
#include "app/cli/terminal.h"
#include "app/service/group_rows.h"
#include "base/logging.h"
#include "base/text.h"

static Status print_groups(const Invocation *call, Printer *printer, Error *error) {
    Stream *stream;
    return workspace_stream(call->workspace, &stream, error) == STATUS_OK
               ? group_rows_put(stream, printer_sink(printer), error)
               : error->status;
}

static Status run_list(const Invocation *call, Error *error) {
    Printer *printer = printer_for(call->format, group_columns);
    return printer_finish(
        printer,
        workspace_has_no_topics(call->workspace) ? STATUS_OK : print_groups(call, printer, error),
        error);
}

static Status run_describe(const Invocation *call, Error *error) {
    const char *group = call->arguments[0];
    Stream *stream;
    GroupView view;
    if (workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        group_view(stream, group, call->arena, &view, error) != STATUS_OK) {
        return error->status;
    }
    Printer *printer = printer_for(call->format, group_partition_columns);
    Status status = group_partition_rows_put(group, &view, NULL, printer_sink(printer), error);
    return printer_finish(printer, status, error);
}

typedef struct {
    TopicState topic;
    int64_t *old_offsets; /* -1 for none */
    int64_t *new_offsets;
} TopicReset;

typedef struct {
    const char *group;
    TopicReset *topics;
    size_t topic_count;
} ResetPlan;

static Status plan_topic(Stream *stream, const char *topic, const GroupState *state,
                         StreamPosition position, Arena *arena, TopicReset *reset, Error *error) {
    if (stream_topic_state(stream, topic, arena, &reset->topic, error) != STATUS_OK) {
        return error->status;
    }
    size_t count = (size_t)reset->topic.partition_count;
    reset->old_offsets = group_offsets_in(state, &reset->topic, arena);
    reset->new_offsets = arena_zeroed(arena, count, sizeof(int64_t));
    return stream_resolve_position(stream, &reset->topic, position, reset->new_offsets, error);
}

static Status refuse_if_active(const char *group, const GroupState *state, Error *error) {
    if (state->member_count == 0) {
        return STATUS_OK;
    }
    error_set(error, STATUS_CONFLICT, "group \"%s\" has active members",
              text_excerpt(slice_of_string(group)).text);
    return error_hint(error, "stop its consumers first; `varve group describe` shows them");
}

static Status plan_reset(const Invocation *call, Stream *stream, StreamPosition position,
                         ResetPlan *plan, Error *error) {
    const char *only_topic = flag_value(call, "--topic");
    GroupState state = {0};
    *plan = (ResetPlan){.group = call->arguments[0]};
    Status status = stream_describe_group(stream, plan->group, call->arena, &state, error);
    if (status == STATUS_NOT_FOUND && only_topic == NULL) {
        return error_hint(error, "with --topic it is made");
    }
    if ((status != STATUS_OK && status != STATUS_NOT_FOUND) ||
        refuse_if_active(plan->group, &state, error) != STATUS_OK) {
        return error->status;
    }
    plan->topics = arena_zeroed(call->arena, state.partition_count + 1, sizeof(TopicReset));
    if (only_topic != NULL) {
        return plan_topic(stream, only_topic, &state, position, call->arena,
                          &plan->topics[plan->topic_count++], error);
    }
    for (size_t i = 0; i < state.partition_count; i++) {
        if (group_begins_topic(&state, i) &&
            plan_topic(stream, state.partitions[i].topic, &state, position, call->arena,
                       &plan->topics[plan->topic_count++], error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status apply_reset(const Invocation *call, Stream *stream, const ResetPlan *plan,
                          Error *error) {
    const char *question =
        arena_format(call->arena, "Move group \"%s\" to %s?",
                     text_excerpt(slice_of_string(plan->group)).text, flag_value(call, "--to"));
    Status status = terminal_confirm(question, flag_is_set(call, "--yes"), error);
    for (size_t t = 0; t < plan->topic_count && status == STATUS_OK; t++) {
        status = stream_commit_offsets(stream, plan->group, &plan->topics[t].topic,
                                       plan->topics[t].new_offsets, error);
        if (status == STATUS_OK) {
            logging_audit("group", "moved group \"%s\" to %s in topic \"%s\"", plan->group,
                          flag_value(call, "--to"), plan->topics[t].topic.name);
        }
    }
    return status;
}

static Status print_reset(const ResetPlan *plan, OutputFormat format, Error *error) {
    static const char *const columns[] = {"group",      "topic",  "partition",
                                          "old_offset", "offset", "lag"};
    Printer *printer = printer_new(format, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (const TopicReset *reset = plan->topics; reset < plan->topics + plan->topic_count;
         reset++) {
        for (int32_t p = 0; p < reset->topic.partition_count && status == STATUS_OK; p++) {
            Cell cells[] = {
                cell_string(plan->group),
                cell_string(reset->topic.name),
                cell_integer(p),
                cell_if_known(reset->old_offsets[p]),
                cell_integer(reset->new_offsets[p]),
                cell_integer(group_lag(reset->new_offsets[p], &reset->topic.partitions[p]))};
            status = printer_row(printer, cells, error);
        }
    }
    return printer_finish(printer, status, error);
}

static Status run_reset(const Invocation *call, Error *error) {
    StreamPosition position = {0};
    Stream *stream;
    ResetPlan plan;
    if (flag_position(call, "--to", &position, error) != STATUS_OK ||
        workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        plan_reset(call, stream, position, &plan, error) != STATUS_OK ||
        (!flag_is_set(call, "--dry-run") && apply_reset(call, stream, &plan, error) != STATUS_OK)) {
        return error->status;
    }
    return print_reset(&plan, call->format, error);
}

static Status run_delete(const Invocation *call, Error *error) {
    const char *group = call->arguments[0];
    Stream *stream;
    GroupView view;
    const char *question = arena_format(call->arena, "Delete group \"%s\" and its offsets?",
                                        text_excerpt(slice_of_string(group)).text);
    if (workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        group_view(stream, group, call->arena, &view, error) != STATUS_OK ||
        refuse_if_active(group, &view.state, error) != STATUS_OK ||
        (!flag_is_set(call, "--dry-run") &&
         (terminal_confirm(question, flag_is_set(call, "--yes"), error) != STATUS_OK ||
          stream_delete_group(stream, group, error) != STATUS_OK))) {
        return error->status;
    }
    Printer *printer = printer_for(call->format, group_columns);
    return printer_finish(printer, group_row_put(group, &view, printer_sink(printer), error),
                          error);
}

const Command group_list_command = {
    .name = "group list",
    .summary = "list the consumer groups, with their lag",
    .example = "varve group list",
    .mode = WORKSPACE_LOOK,
    .run = run_list,
};

const Command group_describe_command = {
    .name = "group describe",
    .arguments = "GROUP",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show a group's offset, lag and reader for each partition",
    .example = "varve group describe billing",
    .mode = WORKSPACE_LOOK,
    .run = run_describe,
};

const Command group_reset_command = {
    .name = "group reset",
    .arguments = "GROUP",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "move a group's offsets",
    .details = "The group must have no active members. A table keeps its own offsets, so this "
               "never moves one.",
    .example = "varve group reset billing --to earliest --dry-run\n"
               "varve group reset billing --topic clicks --to 2025-01-15T10:00:00Z --yes",
    .flags =
        (const Flag[]){
            {.name = "--to",
             .value = "PLACE",
             .help = "earliest, latest, an offset, a time or an age",
             .is_required = true},
            {.name = "--topic",
             .value = "TOPIC",
             .help = "this topic, rather than all that the group has offsets for"},
            {.name = "--dry-run", .help = "only show the new offsets"},
            {.name = "--yes", .help = "do not ask"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .run = run_reset,
};

const Command group_delete_command = {
    .name = "group delete",
    .arguments = "GROUP",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "delete a group and its offsets",
    .example = "varve group delete billing --yes",
    .flags =
        (const Flag[]){
            {.name = "--dry-run", .help = "only show what would go"},
            {.name = "--yes", .help = "do not ask"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .run = run_delete,
};
