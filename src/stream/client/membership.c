#include "stream/client/membership.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/kafka_client.h"
#include "stream/client/request.h"

struct Membership {
    char *group;
    char *topic;
    rd_kafka_t *client;
    rd_kafka_queue_t *events;
    rd_kafka_topic_partition_list_t *share;
    rd_kafka_topic_partition_list_t *revoked; /* what the next poll gives up, or NULL */
};

static Status client_outcome(const Membership *membership, rd_kafka_resp_err_t code, Error *error) {
    /* librdkafka's own codes are negative; the others are Kafka's. */
    return request_outcome(code, rd_kafka_err2str(code), "group", membership->group, error);
}

static Status subscribe(Membership *membership, Stream *stream, Error *error) {
    const Property settings[] = {
        {"group.id", membership->group},
        {"enable.auto.commit", "false"},
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "500"},
        {"topic.metadata.refresh.interval.ms", "5000"}, /* to notice new partitions */
    };
    if (membership->group[0] == '\0') {
        return error_set(error, STATUS_USAGE, "a group's name cannot be empty");
    }
    rd_kafka_conf_t *conf = kafka_conf_new();
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE);
    if (kafka_conf_apply(conf, (Properties){settings, COUNT_OF(settings)}, error) != STATUS_OK ||
        kafka_conf_apply(conf, stream->client_settings, error) != STATUS_OK) {
        rd_kafka_conf_destroy(conf);
        return error->status;
    }
    if (kafka_client_start(stream, RD_KAFKA_CONSUMER, conf, &membership->client, error) !=
        STATUS_OK) {
        return error->status;
    }
    rd_kafka_poll_set_consumer(membership->client);
    membership->events = rd_kafka_queue_get_consumer(membership->client);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, membership->topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(membership->client, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return client_outcome(membership, code, error);
}

Status membership_join(Stream *stream, const char *group, const char *topic,
                       Membership **membership, Error *error) {
    Membership *joined = memory_zeroed(1, sizeof *joined);
    *joined = (Membership){.group = string_copy(group),
                           .topic = string_copy(topic),
                           .share = rd_kafka_topic_partition_list_new(0)};
    if (subscribe(joined, stream, error) != STATUS_OK) {
        membership_leave(joined);
        return error->status;
    }
    *membership = joined;
    return STATUS_OK;
}

/* librdkafka waits for an assignment after each rebalance event. It gets an empty one, so that it
 * fetches nothing. */
static void resume_rebalance(Membership *membership, bool is_grant) {
    rd_kafka_topic_partition_list_t *nothing = rd_kafka_topic_partition_list_new(0);
    if (strcmp(rd_kafka_rebalance_protocol(membership->client), "COOPERATIVE") != 0) {
        rd_kafka_assign(membership->client, is_grant ? nothing : NULL);
    } else if (is_grant) {
        rd_kafka_error_destroy(rd_kafka_incremental_assign(membership->client, nothing));
    } else {
        rd_kafka_error_destroy(rd_kafka_incremental_unassign(membership->client, nothing));
    }
    rd_kafka_topic_partition_list_destroy(nothing);
}

/* A cooperative group revokes only some partitions, and then grants more, if only none. */
static void give_up_revoked(Membership *membership) {
    if (membership->revoked == NULL) {
        return;
    }
    for (int i = 0; i < membership->revoked->cnt; i++) {
        rd_kafka_topic_partition_list_del(membership->share, membership->topic,
                                          membership->revoked->elems[i].partition);
    }
    rd_kafka_topic_partition_list_destroy(membership->revoked);
    membership->revoked = NULL;
    resume_rebalance(membership, false);
}

static void take_granted(Membership *membership, const rd_kafka_topic_partition_list_t *granted) {
    for (int i = 0; i < granted->cnt; i++) {
        if (!membership_has_partition(membership, granted->elems[i].partition)) {
            rd_kafka_topic_partition_list_add(membership->share, membership->topic,
                                              granted->elems[i].partition);
        }
    }
    rd_kafka_topic_partition_list_sort(membership->share, NULL, NULL);
    resume_rebalance(membership, true);
}

void membership_leave(Membership *membership) {
    if (membership == NULL) {
        return;
    }
    give_up_revoked(membership);
    rd_kafka_topic_partition_list_destroy(membership->share);
    if (membership->client != NULL) {
        rd_kafka_queue_destroy(membership->events);
        rd_kafka_destroy(membership->client);
    }
    free(membership->group);
    free(membership->topic);
    free(membership);
}

/* Everything else that librdkafka reports, it also recovers from. */
static bool is_refusal(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__FATAL || (code > 0 && !kafka_error_is_retriable(code));
}

Status membership_poll(Membership *membership, int64_t timeout_us, ShareChange *change,
                       Error *error) {
    give_up_revoked(membership);
    *change = SHARE_UNCHANGED;
    rd_kafka_event_t *event =
        rd_kafka_queue_poll(membership->events, (int)(timeout_us / US_PER_MS));
    if (event == NULL) {
        return STATUS_OK;
    }
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    if (code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        take_granted(membership, rd_kafka_event_topic_partition_list(event));
        *change = SHARE_GRANTED;
    } else if (code == RD_KAFKA_RESP_ERR__REVOKE_PARTITIONS) {
        membership->revoked =
            rd_kafka_topic_partition_list_copy(rd_kafka_event_topic_partition_list(event));
        *change = SHARE_ENDING;
    }
    rd_kafka_event_destroy(event);
    return is_refusal(code) ? client_outcome(membership, code, error) : STATUS_OK;
}

bool membership_has_partition(const Membership *membership, int32_t partition) {
    return rd_kafka_topic_partition_list_find(membership->share, membership->topic, partition) !=
           NULL;
}

const char *membership_share_text(const Membership *membership, Arena *arena) {
    Buffer text = {0};
    for (int i = 0; i < membership->share->cnt; i++) {
        buffer_append_format(&text, "%s%d", i > 0 ? ", " : "",
                             membership->share->elems[i].partition);
    }
    const char *copy = text.size > 0 ? arena_string(arena, buffer_string(&text)) : "none";
    buffer_free(&text);
    return copy;
}

Status membership_commit(Membership *membership, const int64_t *offsets, int32_t partition_count,
                         Error *error) {
    rd_kafka_topic_partition_list_t *places = rd_kafka_topic_partition_list_new(0);
    for (int i = 0; i < membership->share->cnt; i++) {
        int32_t partition = membership->share->elems[i].partition;
        if (partition >= 0 && partition < partition_count && offsets[partition] >= 0) {
            rd_kafka_topic_partition_list_add(places, membership->topic, partition)->offset =
                offsets[partition];
        }
    }
    rd_kafka_resp_err_t code = places->cnt > 0 ? rd_kafka_commit(membership->client, places, 0)
                                               : RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_topic_partition_list_destroy(places);
    Status status = client_outcome(membership, code, error);
    if (status != STATUS_OK && (code < 0 || code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
                                status == STATUS_UNAVAILABLE)) {
        status = error->status = STATUS_CONFLICT;
    }
    return status;
}
