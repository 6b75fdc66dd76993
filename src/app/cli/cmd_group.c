#include "app/cli/commands.h"
#include "app/cli/position_flag.h"
#include "app/cli/terminal.h"
#include "base/logging.h"
#include "base/text.h"
#include "stream/client/groups.h"

/* A group, with the range that each of its partitions has now. */
typedef struct {
    GroupState state;
    const PartitionRange **ranges; /* NULL where the partition is gone or stopped */
} GroupView;

static Status view_group(Stream *stream, const char *group, Arena *arena, GroupView *view,
                         Error *error) {
    if (stream_describe_group(stream, group, arena, &view->state, error) != STATUS_OK) {
        return error->status;
    }
    view->ranges = arena_zeroed(arena, view->state.partition_count, sizeof(PartitionRange *));
    TopicState topic = {0};
    for (size_t i = 0; i < view->state.partition_count; i++) {
        const GroupPartition *partition = &view->state.partitions[i];
        if (topic.name == NULL || strcmp(topic.name, partition->topic) != 0) {
            topic = (TopicState){.name = partition->topic};
            Status status = stream_topic_survey(stream, partition->topic, arena, &topic, error);
            if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
                return status;
            }
        }
        if (partition->partition < 0 || partition->partition >= topic.partition_count) {
            continue;
        }
        if (topic.partitions[partition->partition].is_stopped) {
            logging_write(
                LOG_LEVEL_WARNING, "group",
                "partition %d of topic \"%s\" is stopped, so the lag of group \"%s\" leaves it out",
                partition->partition, topic.name, text_excerpt(slice_of_string(group)).text);
        } else {
            view->ranges[i] = &topic.partitions[partition->partition];
        }
    }
    return STATUS_OK;
}

/* The records that are there for the group to read. */
static int64_t lag_of(int64_t offset, const PartitionRange *range) {
    return range == NULL ? 0 : MAX_OF(range->end_offset - MAX_OF(offset, range->start_offset), 0);
}

static Cell offset_cell(int64_t offset) {
    return offset < 0 ? cell_null() : cell_integer(offset);
}

static bool begins_topic(const GroupState *state, size_t i) {
    return i == 0 || strcmp(state->partitions[i].topic, state->partitions[i - 1].topic) != 0;
}

static Status print_summary(Printer *printer, const char *group, const GroupView *view,
                            Error *error) {
    Buffer topics = {0};
    int64_t lag = 0;
    for (size_t i = 0; i < view->state.partition_count; i++) {
        if (begins_topic(&view->state, i)) {
            buffer_append_format(&topics, "%s%s", i > 0 ? "," : "",
                                 view->state.partitions[i].topic);
        }
        lag += lag_of(view->state.partitions[i].offset, view->ranges[i]);
    }
    Cell cells[] = {cell_string(group), cell_string(view->state.state),
                    cell_integer((int64_t)view->state.member_count),
                    cell_text(buffer_slice(&topics)), cell_integer(lag)};
    Status status = printer_row(printer, cells, error);
    buffer_free(&topics);
    return status;
}

static Printer *summary_printer(OutputFormat format) {
    static const char *const columns[] = {"group", "state", "members", "topics", "lag"};
    return printer_new(format, columns, COUNT_OF(columns));
}

static Status print_groups(const Invocation *call, Printer *printer, Error *error) {
    Stream *stream;
    GroupNames groups;
    if (workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        stream_list_groups(stream, call->arena, &groups, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < groups.count; i++) {
        Arena scratch = {0};
        GroupView view;
        Status status = view_group(stream, groups.items[i], &scratch, &view, error);
        if (status == STATUS_OK) {
            status = print_summary(printer, groups.items[i], &view, error);
        }
        arena_free(&scratch);
        if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
            return status;
        }
    }
    return STATUS_OK;
}

static Status run_list(const Invocation *call, Error *error) {
    Printer *printer = summary_printer(call->format);
    return printer_finish(printer,
                          workspace_is_absent(call->workspace) ? STATUS_OK
                                                               : print_groups(call, printer, error),
                          error);
}

static Status run_describe(const Invocation *call, Error *error) {
    static const char *const columns[] = {"group",      "topic", "partition", "offset",
                                          "end_offset", "lag",   "member",    "host"};
    const char *group = call->arguments[0];
    Stream *stream;
    GroupView view;
    if (workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        view_group(stream, group, call->arena, &view, error) != STATUS_OK) {
        return error->status;
    }
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (size_t i = 0; i < view.state.partition_count && status == STATUS_OK; i++) {
        const GroupPartition *partition = &view.state.partitions[i];
        const PartitionRange *range = view.ranges[i];
        Cell cells[] = {cell_string(group),
                        cell_string(partition->topic),
                        cell_integer(partition->partition),
                        offset_cell(partition->offset),
                        offset_cell(range != NULL ? range->end_offset : -1),
                        range != NULL ? cell_integer(lag_of(partition->offset, range))
                                      : cell_null(),
                        cell_string(partition->member),
                        cell_string(partition->host)};
        status = printer_row(printer, cells, error);
    }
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
    reset->old_offsets =
        memset(arena_zeroed(arena, count, sizeof(int64_t)), -1, count * sizeof(int64_t));
    reset->new_offsets = arena_zeroed(arena, count, sizeof(int64_t));
    for (size_t i = 0; i < state->partition_count; i++) {
        const GroupPartition *partition = &state->partitions[i];
        if (strcmp(partition->topic, topic) == 0 && (size_t)partition->partition < count) {
            reset->old_offsets[partition->partition] = partition->offset;
        }
    }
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
        if (begins_topic(&state, i) &&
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
                offset_cell(reset->old_offsets[p]),
                cell_integer(reset->new_offsets[p]),
                cell_integer(lag_of(reset->new_offsets[p], &reset->topic.partitions[p]))};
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
        view_group(stream, group, call->arena, &view, error) != STATUS_OK ||
        refuse_if_active(group, &view.state, error) != STATUS_OK ||
        (!flag_is_set(call, "--dry-run") &&
         (terminal_confirm(question, flag_is_set(call, "--yes"), error) != STATUS_OK ||
          stream_delete_group(stream, group, error) != STATUS_OK))) {
        return error->status;
    }
    Printer *printer = summary_printer(call->format);
    return printer_finish(printer, print_summary(printer, group, &view, error), error);
}

const Command group_list_command = {
    .name = "group list",
    .summary = "list the consumer groups, with their lag",
    .example = "varve group list",
    .run = run_list,
};

const Command group_describe_command = {
    .name = "group describe",
    .arguments = "GROUP",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show a group's offset, lag and reader for each partition",
    .example = "varve group describe billing",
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
    .run = run_delete,
};
