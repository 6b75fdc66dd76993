#include "stream/client/groups.h"

#include <stdlib.h>

#include "base/logging.h"
#include "stream/client/request.h"

static Status try_list(Stream *stream, Arena *arena, GroupNames *groups, Error *error) {
    MetadataResponse cluster;
    if (request_brokers(stream, arena, &cluster, error) != STATUS_OK) {
        return error->status;
    }
    *groups = (GroupNames){arena_zeroed(arena, 1, sizeof(char *)), 0};
    size_t capacity = 1;
    for (size_t b = 0; b < cluster.broker_count; b++) {
        ListGroupsResponse listed;
        if (request_send(stream,
                         (StreamCall){API_LIST_GROUPS, cluster.brokers[b].node_id,
                                      &(ListGroupsRequest){0}, &listed},
                         arena, error) != STATUS_OK ||
            request_outcome(listed.error_code, NULL, "broker", cluster.brokers[b].host, error) !=
                STATUS_OK) {
            return error->status;
        }
        groups->items = arena_grow(arena, groups->items, &capacity,
                                   groups->count + listed.group_count, sizeof(char *));
        for (size_t i = 0; i < listed.group_count; i++) {
            groups->items[groups->count++] = listed.groups[i].group_id;
        }
    }
    qsort(groups->items, groups->count, sizeof(char *), compare_by_leading_name);
    return STATUS_OK;
}

Status stream_list_groups(Stream *stream, Arena *arena, GroupNames *groups, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        status = try_list(stream, arena, groups, error);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

static Status ask_coordinator(Stream *stream, const char *group, StreamCall call, Arena *arena,
                              Error *error) {
    FindCoordinatorRequest request = {
        .key = group, .key_type = COORDINATOR_GROUP, .keys = &group, .key_count = 1};
    FindCoordinatorResponse response;
    if (request_send(stream, (StreamCall){API_FIND_COORDINATOR, ANY_NODE, &request, &response},
                     arena, error) != STATUS_OK) {
        return error->status;
    }
    FoundCoordinator found = response.coordinator_count > 0
                                 ? response.coordinators[0]
                                 : (FoundCoordinator){.node_id = response.node_id,
                                                      .error_code = response.error_code,
                                                      .error_message = response.error_message};
    if (request_outcome(found.error_code, found.error_message, "group", group, error) !=
        STATUS_OK) {
        return error->status;
    }
    call.node_id = found.node_id;
    return request_send(stream, call, arena, error);
}

typedef struct {
    Arena *arena;
    GroupPartition *items;
    size_t count;
    size_t capacity;
} PartitionList;

static void add_partition(PartitionList *list, GroupPartition partition) {
    list->items =
        arena_grow(list->arena, list->items, &list->capacity, list->count + 1, sizeof partition);
    list->items[list->count++] = partition;
}

static int compare_partitions(const void *a, const void *b) {
    const GroupPartition *first = a;
    const GroupPartition *second = b;
    int order = strcmp(first->topic, second->topic);
    return order != 0
               ? order
               : (first->partition > second->partition) - (first->partition < second->partition);
}

/* An assignment is whatever the group's leader wrote, so one that cannot be read is left out. */
static void add_assignment(PartitionList *list, const DescribedMember *member) {
    ConsumerAssignment assignment;
    WireReader reader = {
        .rest = member->assignment, .arena = list->arena, .items_left = REQUEST_MAX_ITEMS};
    wire_read(&reader, &consumer_assignment_layout, (WireVersion){0}, &assignment);
    for (size_t t = 0; reader.problem == NULL && t < assignment.topic_count; t++) {
        const TopicPartitions *topic = &assignment.topics[t];
        for (size_t p = 0; p < topic->partition_count; p++) {
            add_partition(list, (GroupPartition){topic->name, topic->partitions[p], -1,
                                                 member->member_id, member->client_host});
        }
    }
}

/* Joins each partition's entry from the offsets with its entry from the assignments. */
static void merge_partitions(PartitionList *list) {
    if (list->count == 0) {
        return;
    }
    qsort(list->items, list->count, sizeof *list->items, compare_partitions);
    GroupPartition *last = list->items;
    for (const GroupPartition *next = last + 1; next < list->items + list->count; next++) {
        if (compare_partitions(last, next) != 0) {
            *++last = *next;
            continue;
        }
        int64_t offset = MAX_OF(last->offset, next->offset);
        if (next->member != NULL) {
            *last = *next;
        }
        last->offset = offset;
    }
    list->count = (size_t)(last - list->items) + 1;
}

static Status try_describe(Stream *stream, const char *group, Arena *arena, GroupState *state,
                           Error *error) {
    DescribeGroupsResponse described;
    OffsetFetchResponse offsets;
    if (ask_coordinator(stream, group,
                        (StreamCall){API_DESCRIBE_GROUPS, ANY_NODE,
                                     &(DescribeGroupsRequest){&group, 1}, &described},
                        arena, error) != STATUS_OK ||
        request_expect_one(described.group_count, error) != STATUS_OK) {
        return error->status;
    }
    const DescribedGroup *found = &described.groups[0];
    bool is_dead = strcmp(found->state, "Dead") == 0;
    if (request_outcome(found->error_code, NULL, "group", group, error) != STATUS_OK ||
        ask_coordinator(stream, group,
                        (StreamCall){API_OFFSET_FETCH, ANY_NODE,
                                     &(OffsetFetchRequest){.group_id = group}, &offsets},
                        arena, error) != STATUS_OK ||
        request_outcome(offsets.error_code, NULL, "group", group, error) != STATUS_OK) {
        return error->status;
    }
    PartitionList list = {.arena = arena};
    for (size_t t = 0; t < offsets.topic_count; t++) {
        const CommittedTopic *topic = &offsets.topics[t];
        for (size_t p = 0; p < topic->partition_count; p++) {
            add_partition(&list, (GroupPartition){.topic = topic->name,
                                                  .partition = topic->partitions[p].index,
                                                  .offset = topic->partitions[p].offset});
        }
    }
    for (size_t m = 0; m < found->member_count && strcmp(found->protocol_type, "consumer") == 0;
         m++) {
        add_assignment(&list, &found->members[m]);
    }
    /* A group of Kafka 4's newer protocol is described as dead, and shows only by its offsets. */
    if (is_dead && list.count == 0) {
        return request_outcome(KAFKA_GROUP_ID_NOT_FOUND, NULL, "group", group, error);
    }
    merge_partitions(&list);
    *state = (GroupState){is_dead ? "Unknown" : found->state, found->member_count, list.items,
                          list.count};
    return STATUS_OK;
}

Status stream_describe_group(Stream *stream, const char *group, Arena *arena, GroupState *state,
                             Error *error) {
    Retry retry = {0};
    Status status;
    do {
        status = try_describe(stream, group, arena, state, error);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

static Status change_outcome(int code, const char *group, Error *error) {
    if (code != KAFKA_NON_EMPTY_GROUP && code != KAFKA_UNKNOWN_MEMBER_ID &&
        code != KAFKA_REBALANCE_IN_PROGRESS) {
        return request_outcome(code, NULL, "group", group, error);
    }
    Status status = request_outcome(code, "it has active members", "group", group, error);
    error_hint(error, "stop its consumers first");
    return status;
}

static Status try_commit(Stream *stream, const char *group, const TopicState *topic,
                         const int64_t *offsets, Error *error) {
    Arena scratch = {0};
    CommitTopic commit = {.name = topic->name,
                          .partitions = arena_zeroed(&scratch, (size_t)topic->partition_count,
                                                     sizeof(CommitPartition))};
    for (int32_t p = 0; p < topic->partition_count; p++) {
        if (offsets[p] >= 0) {
            commit.partitions[commit.partition_count++] = (CommitPartition){p, offsets[p], -1, ""};
        }
    }
    OffsetCommitRequest request = {
        .group_id = group, .generation = -1, .member_id = "", .topics = &commit, .topic_count = 1};
    OffsetCommitResponse response;
    Status status = ask_coordinator(stream, group,
                                    (StreamCall){API_OFFSET_COMMIT, ANY_NODE, &request, &response},
                                    &scratch, error);
    if (status == STATUS_OK) {
        status = request_expect_one(response.topic_count, error);
    }
    for (size_t p = 0; status == STATUS_OK && p < response.topics[0].partition_count; p++) {
        int code = response.topics[0].partitions[p].error_code;
        status = code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION
                     ? request_outcome(code, NULL, "topic", topic->name, error)
                     : change_outcome(code, group, error);
    }
    arena_free(&scratch);
    return status;
}

int64_t *group_offsets_in(const GroupState *group, const TopicState *topic, Arena *arena) {
    int64_t *offsets = arena_zeroed(arena, (size_t)topic->partition_count, sizeof *offsets);
    for (int32_t p = 0; p < topic->partition_count; p++) {
        offsets[p] = -1;
    }
    for (size_t i = 0; i < group->partition_count; i++) {
        const GroupPartition *known = &group->partitions[i];
        if (strcmp(known->topic, topic->name) == 0 && known->partition >= 0 &&
            known->partition < topic->partition_count) {
            offsets[known->partition] = known->offset;
        }
    }
    return offsets;
}

Status stream_commit_offsets(Stream *stream, const char *group, const TopicState *topic,
                             const int64_t *offsets, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        status = try_commit(stream, group, topic, offsets, error);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

static Status try_delete(Stream *stream, const char *group, Error *error) {
    Arena scratch = {0};
    DeleteGroupsResponse response;
    bool is_done = ask_coordinator(stream, group,
                                   (StreamCall){API_DELETE_GROUPS, ANY_NODE,
                                                &(DeleteGroupsRequest){&group, 1}, &response},
                                   &scratch, error) == STATUS_OK &&
                   request_expect_one(response.group_count, error) == STATUS_OK &&
                   change_outcome(response.groups[0].error_code, group, error) == STATUS_OK;
    if (is_done) {
        logging_audit("group", "deleted group \"%s\" and its offsets", group);
    }
    arena_free(&scratch);
    return is_done ? STATUS_OK : error->status;
}

Status stream_delete_group(Stream *stream, const char *group, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        status = try_delete(stream, group, error);
    } while (request_should_retry(stream, &retry, status));
    return status;
}
