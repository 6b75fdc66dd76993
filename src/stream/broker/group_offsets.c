/* OffsetCommit, OffsetFetch and OffsetDelete. */
#include "stream/broker/group_offsets.h"

#include "stream/broker/coordinator.h"
#include "stream/broker/group_protocols.h"
#include "stream/broker/handlers.h"

enum {
    MAX_METADATA_BYTES = 4096,
    /* Bounds the answer to a request that names one partition over and over. */
    MAX_FETCHED_BYTES = 32 << 20,
};

static void on_written(void *context) {
    Request *request = context;
    request_resume(request, request->next_step);
}

void group_offsets_write(Request *request, const OffsetChange *changes, size_t count,
                         RequestStep *step) {
    OffsetWrite *write = request->state = request_array(request, 1, sizeof *write);
    *write = (OffsetWrite){
        .changes = changes, .change_count = count, .done = on_written, .context = request};
    if (count == 0) {
        step(request);
        return;
    }
    request->next_step = step;
    request_charge(request);
    offset_store_write(request->services->offsets, write);
}

int16_t group_offsets_outcome(const Request *request) {
    switch (((const OffsetWrite *)request->state)->status) {
    case STATUS_OK:
        return KAFKA_NONE;
    case STATUS_LIMIT:
        return KAFKA_INVALID_COMMIT_OFFSET_SIZE;
    default:
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    }
}

static void answer_with_outcome(Request *request, const TopicResults *topics, size_t count) {
    for (size_t t = 0; t < count; t++) {
        for (size_t p = 0; p < topics[t].partition_count; p++) {
            int16_t *code = &topics[t].partitions[p].error_code;
            if (*code == KAFKA_NONE) {
                *code = group_offsets_outcome(request);
            }
        }
    }
    request_answer(request);
}

static OffsetChange *new_change(Request *request, int8_t kind, const char *group, size_t capacity) {
    OffsetChange *change = request_array(request, 1, sizeof *change);
    *change = (OffsetChange){kind, group, "",
                             request_array(request, capacity, sizeof *change->offsets), 0};
    return change;
}

static int16_t check_committer(const Group *group, const OffsetCommitRequest *commit) {
    if (strlen(commit->group_id) > GROUP_MAX_NAME_BYTES) {
        return KAFKA_INVALID_GROUP_ID;
    }
    if (commit->generation < 0 && (group == NULL || group->state == GROUP_EMPTY)) {
        return KAFKA_NONE;
    }
    Member *member;
    int16_t code =
        group_check_in(group, commit->member_id, commit->instance_id, commit->generation, &member);
    /* While others are still joining, a member commits what it is about to give up. */
    if (code == KAFKA_NONE && group->state == GROUP_COMPLETING) {
        return KAFKA_REBALANCE_IN_PROGRESS;
    }
    return code;
}

static int16_t add_commit(OffsetChange *change, const LogTopic *topic, const char *name,
                          const CommitPartition *partition) {
    const char *metadata = partition->metadata != NULL ? partition->metadata : "";
    if (!topic_has_partition(topic, partition->index)) {
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (strlen(metadata) > MAX_METADATA_BYTES) {
        return KAFKA_OFFSET_METADATA_TOO_LARGE;
    }
    change->offsets[change->offset_count++] = (GroupOffset){name,
                                                            log_topic_incarnation(topic),
                                                            partition->index,
                                                            partition->offset,
                                                            partition->leader_epoch,
                                                            metadata};
    return KAFKA_NONE;
}

static void finish_commit(Request *request) {
    const OffsetCommitResponse *response = request->response;
    answer_with_outcome(request, response->topics, response->topic_count);
}

void start_offset_commit(Request *request) {
    const OffsetCommitRequest *commit = request->message;
    const Group *group = coordinator_find(request->services->coordinator, commit->group_id);
    int16_t refusal = check_committer(group, commit);
    size_t total = 0;
    for (size_t t = 0; t < commit->topic_count; t++) {
        total += commit->topics[t].partition_count;
    }
    OffsetChange *change = new_change(request, OFFSETS_COMMIT, commit->group_id, total);
    if (group != NULL) {
        change->protocol_type = arena_string(&request->arena, group->protocol_type);
    }
    TopicResults *results = request_array(request, commit->topic_count, sizeof *results);
    for (size_t t = 0; t < commit->topic_count; t++) {
        const CommitTopic *wanted = &commit->topics[t];
        PartitionResult *partitions =
            request_array(request, wanted->partition_count, sizeof *partitions);
        LogTopic *topic = request_acquire_topic(request, wanted->name);
        for (size_t p = 0; p < wanted->partition_count; p++) {
            partitions[p] = (PartitionResult){wanted->partitions[p].index, refusal};
            if (refusal == KAFKA_NONE) {
                partitions[p].error_code =
                    add_commit(change, topic, wanted->name, &wanted->partitions[p]);
            }
        }
        log_topic_release(topic);
        results[t] = (TopicResults){wanted->name, partitions, wanted->partition_count};
    }
    *(OffsetCommitResponse *)request->response =
        (OffsetCommitResponse){results, commit->topic_count};
    group_offsets_write(request, change, change->offset_count > 0, finish_commit);
}

static CommittedPartition committed(const GroupOffset *offset) {
    return (CommittedPartition){offset->partition, offset->offset, offset->leader_epoch,
                                offset->metadata, KAFKA_NONE};
}

static void fetch_all(Request *request, const char *group) {
    OffsetFetchResponse *response = request->response;
    size_t count;
    const GroupOffset *offsets =
        offset_store_list(request->services->offsets, group, &request->arena, &count);
    CommittedPartition *partitions = request_array(request, count, sizeof *partitions);
    response->topics = request_array(request, count, sizeof *response->topics);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(offsets[i].topic, offsets[i - 1].topic) != 0) {
            response->topics[response->topic_count++] =
                (CommittedTopic){offsets[i].topic, &partitions[i], 0};
        }
        partitions[i] = committed(&offsets[i]);
        response->topics[response->topic_count - 1].partition_count++;
    }
}

static CommittedTopic fetch_topic(Request *request, const char *group,
                                  const TopicPartitions *wanted) {
    CommittedPartition *partitions =
        request_array(request, wanted->partition_count, sizeof *partitions);
    LogTopic *topic = request_acquire_topic(request, wanted->name);
    for (size_t p = 0; p < wanted->partition_count; p++) {
        GroupOffset offset = {
            .partition = wanted->partitions[p], .offset = -1, .leader_epoch = -1, .metadata = ""};
        bool has_room = request->arena.allocated_bytes < MAX_FETCHED_BYTES;
        if (topic != NULL && has_room) {
            offset_store_find(request->services->offsets, group, topic, offset.partition,
                              &request->arena, &offset);
        }
        partitions[p] = committed(&offset);
        if (!has_room) {
            partitions[p].error_code = KAFKA_INVALID_REQUEST;
        }
    }
    log_topic_release(topic);
    return (CommittedTopic){wanted->name, partitions, wanted->partition_count};
}

void answer_offset_fetch(Request *request) {
    const OffsetFetchRequest *message = request->message;
    OffsetFetchResponse *response = request->response;
    if (message->topics == NULL) {
        fetch_all(request, message->group_id);
        return;
    }
    response->topics = request_array(request, message->topic_count, sizeof *response->topics);
    response->topic_count = message->topic_count;
    for (size_t t = 0; t < message->topic_count; t++) {
        response->topics[t] = fetch_topic(request, message->group_id, &message->topics[t]);
    }
}

/* False if the members are not consumers, whose topics can be told. */
static bool collect_subscriptions(const Group *group, Map *topics) {
    bool is_known = true;
    const Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        Arena arena = {0};
        ConsumerSubscription subscription;
        is_known = is_known &&
                   subscription_read(group, member->protocols[0].metadata, &arena, &subscription);
        for (size_t i = 0; is_known && i < subscription.topic_count; i++) {
            map_put(topics, slice_of_string(subscription.topics[i]), topics);
        }
        arena_free(&arena);
    }
    return is_known;
}

static TopicResults add_deletions(Request *request, OffsetChange *change,
                                  const TopicPartitions *wanted, bool is_subscribed) {
    PartitionResult *partitions =
        request_array(request, wanted->partition_count, sizeof *partitions);
    LogTopic *topic = request_acquire_topic(request, wanted->name);
    for (size_t p = 0; p < wanted->partition_count; p++) {
        partitions[p].index = wanted->partitions[p];
        if (!topic_has_partition(topic, wanted->partitions[p])) {
            partitions[p].error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        } else if (is_subscribed) {
            partitions[p].error_code = KAFKA_GROUP_SUBSCRIBED_TO_TOPIC;
        } else {
            change->offsets[change->offset_count++] =
                (GroupOffset){.topic = wanted->name,
                              .incarnation = log_topic_incarnation(topic),
                              .partition = wanted->partitions[p]};
        }
    }
    log_topic_release(topic);
    return (TopicResults){wanted->name, partitions, wanted->partition_count};
}

static void finish_delete(Request *request) {
    const OffsetDeleteRequest *message = request->message;
    const OffsetDeleteResponse *response = request->response;
    for (size_t t = 0; t < response->topic_count && group_offsets_outcome(request) == KAFKA_NONE;
         t++) {
        const TopicResults *topic = &response->topics[t];
        size_t count = 0;
        for (size_t p = 0; p < topic->partition_count; p++) {
            count += topic->partitions[p].error_code == KAFKA_NONE;
        }
        if (count > 0) {
            request_audit(
                request,
                "deleted the offsets of group \"%s\" in %zu of the partitions of topic \"%s\"",
                message->group_id, count, topic->name);
        }
    }
    answer_with_outcome(request, response->topics, response->topic_count);
}

void start_offset_delete(Request *request) {
    const OffsetDeleteRequest *message = request->message;
    OffsetDeleteResponse *response = request->response;
    const Group *group = coordinator_find(request->services->coordinator, message->group_id);
    Map subscribed = {0};
    if (group == NULL && offset_store_protocol_type(request->services->offsets, message->group_id,
                                                    &request->arena) == NULL) {
        response->error_code = KAFKA_GROUP_ID_NOT_FOUND;
    } else if (group != NULL && !collect_subscriptions(group, &subscribed)) {
        response->error_code = KAFKA_NON_EMPTY_GROUP;
    }
    size_t total = 0;
    for (size_t t = 0; t < message->topic_count; t++) {
        total += message->topics[t].partition_count;
    }
    OffsetChange *change = new_change(request, OFFSETS_DELETE, message->group_id, total);
    response->topics = request_array(request, message->topic_count, sizeof *response->topics);
    for (size_t t = 0; t < message->topic_count && response->error_code == KAFKA_NONE; t++) {
        const TopicPartitions *wanted = &message->topics[t];
        response->topics[response->topic_count++] = add_deletions(
            request, change, wanted, map_get(&subscribed, slice_of_string(wanted->name)) != NULL);
    }
    map_free(&subscribed);
    group_offsets_write(request, change, change->offset_count > 0, finish_delete);
}
