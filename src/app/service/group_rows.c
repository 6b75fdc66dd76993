#include "app/service/group_rows.h"

#include "base/logging.h"
#include "base/text.h"

static const char *const group_names[] = {"group", "state", "members", "topics", "lag"};
const Columns group_columns = {group_names, COUNT_OF(group_names)};

static const char *const group_partition_names[] = {"group",      "topic", "partition", "offset",
                                                    "end_offset", "lag",   "member",    "host"};
const Columns group_partition_columns = {group_partition_names, COUNT_OF(group_partition_names)};

Status group_view(Stream *stream, const char *group, Arena *arena, GroupView *view, Error *error) {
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

int64_t group_lag(int64_t offset, const PartitionRange *range) {
    return range == NULL ? 0 : MAX_OF(range->end_offset - MAX_OF(offset, range->start_offset), 0);
}

bool group_begins_topic(const GroupState *state, size_t i) {
    return i == 0 || strcmp(state->partitions[i].topic, state->partitions[i - 1].topic) != 0;
}

Status group_row_put(const char *group, const GroupView *view, RowSink sink, Error *error) {
    Buffer topics = {0};
    int64_t lag = 0;
    for (size_t i = 0; i < view->state.partition_count; i++) {
        if (group_begins_topic(&view->state, i)) {
            buffer_append_format(&topics, "%s%s", i > 0 ? "," : "",
                                 view->state.partitions[i].topic);
        }
        lag += group_lag(view->state.partitions[i].offset, view->ranges[i]);
    }
    Cell cells[] = {cell_string(group), cell_string(view->state.state),
                    cell_integer((int64_t)view->state.member_count),
                    cell_text(buffer_slice(&topics)), cell_integer(lag)};
    Status status = row_sink_put(sink, cells, error);
    buffer_free(&topics);
    return status;
}

Status group_partition_rows_put(const char *group, const GroupView *view, const char *topic,
                                RowSink sink, Error *error) {
    Status status = STATUS_OK;
    for (size_t i = 0; i < view->state.partition_count && status == STATUS_OK; i++) {
        const GroupPartition *partition = &view->state.partitions[i];
        const PartitionRange *range = view->ranges[i];
        if (topic != NULL && strcmp(partition->topic, topic) != 0) {
            continue;
        }
        Cell cells[] = {cell_string(group),
                        cell_string(partition->topic),
                        cell_integer(partition->partition),
                        cell_if_known(partition->offset),
                        cell_if_known(range != NULL ? range->end_offset : -1),
                        range != NULL ? cell_integer(group_lag(partition->offset, range))
                                      : cell_null(),
                        cell_string(partition->member),
                        cell_string(partition->host)};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}

/* A row for each group, or with `topic` for each of its partitions there. */
static Status put_groups(Stream *stream, const char *topic, RowSink sink, Error *error) {
    Arena arena = {0};
    GroupNames groups = {0};
    Status status = stream_list_groups(stream, &arena, &groups, error);
    for (size_t i = 0; i < groups.count && status == STATUS_OK; i++) {
        Arena scratch = {0};
        GroupView view;
        status = group_view(stream, groups.items[i], &scratch, &view, error);
        if (status == STATUS_OK) {
            status = topic == NULL
                         ? group_row_put(groups.items[i], &view, sink, error)
                         : group_partition_rows_put(groups.items[i], &view, topic, sink, error);
        } else if (status == STATUS_NOT_FOUND) {
            status = STATUS_OK; /* deleted since it was listed */
        }
        arena_free(&scratch);
    }
    arena_free(&arena);
    return status;
}

Status group_rows_put(Stream *stream, RowSink sink, Error *error) {
    return put_groups(stream, NULL, sink, error);
}

Status group_position_rows_put(Stream *stream, const char *topic, RowSink sink, Error *error) {
    return put_groups(stream, topic, sink, error);
}
