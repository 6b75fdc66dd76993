#include "stream/client/consumer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/groups.h"
#include "stream/client/membership.h"

#define WAIT_US (100 * US_PER_MS)
#define UPKEEP_EVERY_US US_PER_SECOND
#define COMMIT_PATIENCE_US (30 * US_PER_SECOND)

typedef struct {
    int64_t next_offset;
    int64_t end_offset;
    bool has_moved; /* `next_offset` is this consumer's own progress, not just where to begin */
} Place;

struct StreamConsumer {
    Stream *stream;
    ConsumerOptions options;
    Uuid incarnation;
    Place *places;
    int32_t partition_count;

    Membership *membership; /* NULL without a group */
    StreamReader *reader;   /* NULL between shares, and when it must be opened afresh */
    bool is_out_of_step;    /* the reader has gone further than what was given out */
    int32_t unfinished_count;
    bool has_share;
    bool is_idle;
    bool must_commit;
    int64_t next_upkeep_us;
};

Status stream_resolve_position(Stream *stream, const TopicState *topic, StreamPosition position,
                               int64_t *offsets, Error *error) {
    if (position.kind == POSITION_TIME) {
        return stream_offsets_at_time(stream, topic, position.value, offsets, error);
    }
    for (int32_t p = 0; p < topic->partition_count; p++) {
        offsets[p] = MIN_OF(MAX_OF(position.value, topic->partitions[p].start_offset),
                            topic->partitions[p].end_offset);
    }
    return STATUS_OK;
}

static void close_reader(StreamConsumer *consumer) {
    stream_reader_close(consumer->reader);
    consumer->reader = NULL;
}

/* Gives a place to each partition that has none: `from` at first, and the start for those added. */
static Status survey_topic(StreamConsumer *consumer, Arena *scratch, TopicState *topic,
                           Error *error) {
    if (stream_topic_state(consumer->stream, consumer->options.topic, scratch, topic, error) !=
        STATUS_OK) {
        return error->status;
    }
    bool is_first = consumer->places == NULL;
    if (!is_first && !uuid_equal(topic->incarnation, consumer->incarnation)) {
        return error_set(error, STATUS_CONFLICT, "topic \"%s\" was deleted while it was being read",
                         topic->name);
    }
    if (topic->partition_count <= consumer->partition_count) {
        return STATUS_OK;
    }
    int64_t *offsets = arena_zeroed(scratch, (size_t)topic->partition_count, sizeof *offsets);
    if (stream_resolve_position(consumer->stream, topic,
                                is_first ? consumer->options.from : (StreamPosition){0}, offsets,
                                error) != STATUS_OK) {
        return error->status;
    }
    consumer->places =
        memory_resize(consumer->places, (size_t)topic->partition_count, sizeof(Place));
    for (int32_t p = consumer->partition_count; p < topic->partition_count; p++) {
        consumer->places[p] = (Place){
            .next_offset = offsets[p],
            .end_offset = consumer->options.follows ? INT64_MAX : topic->partitions[p].end_offset};
    }
    consumer->partition_count = topic->partition_count;
    consumer->incarnation = topic->incarnation;
    close_reader(consumer);
    return STATUS_OK;
}

static Status notice_new_partitions(StreamConsumer *consumer, Error *error) {
    Arena scratch = {0};
    TopicState topic;
    Status status = survey_topic(consumer, &scratch, &topic, error);
    arena_free(&scratch);
    return status;
}

/* A follower outlasts brokers that are down, which its reader warns of. */
static Status watch_topic(StreamConsumer *consumer, Error *error) {
    Arena scratch = {0};
    TopicState now = {0};
    Status status =
        stream_topic_outline(consumer->stream, consumer->options.topic, &scratch, &now, error);
    if (status == STATUS_OK && (now.partition_count > consumer->partition_count ||
                                !uuid_equal(now.incarnation, consumer->incarnation))) {
        status = notice_new_partitions(consumer, error);
    }
    arena_free(&scratch);
    return status == STATUS_UNAVAILABLE && stream_traits(consumer->stream)->replicates ? STATUS_OK
                                                                                       : status;
}

/* A new owner of the log knows no members, so a commit can be refused and the same share come
 * back. Progress that is ahead of the group's is kept, and nothing is given out twice. */
static Status adopt_group_offsets(StreamConsumer *consumer, Error *error) {
    Arena scratch = {0};
    TopicState topic;
    GroupState group = {0};
    Status status = survey_topic(consumer, &scratch, &topic, error);
    if (status == STATUS_OK) {
        status = stream_describe_group(consumer->stream, consumer->options.group, &scratch, &group,
                                       error);
        /* After a hand-over a group with no offsets is unknown until its members join again. */
        status = status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    for (size_t i = 0; i < group.partition_count; i++) {
        const GroupPartition *committed = &group.partitions[i];
        int32_t p = committed->partition;
        if (strcmp(committed->topic, topic.name) == 0 && p >= 0 && p < topic.partition_count &&
            committed->offset >= 0) {
            Place *place = &consumer->places[p];
            int64_t offset = MIN_OF(committed->offset, topic.partitions[p].end_offset);
            place->next_offset = place->has_moved ? MAX_OF(place->next_offset, offset) : offset;
        }
    }
    arena_free(&scratch);
    return status;
}

static int64_t *next_offsets(const StreamConsumer *consumer) {
    int64_t *offsets = memory_zeroed((size_t)consumer->partition_count, sizeof *offsets);
    for (int32_t p = 0; p < consumer->partition_count; p++) {
        offsets[p] = consumer->places[p].next_offset;
    }
    return offsets;
}

static Status open_reader(StreamConsumer *consumer, Error *error) {
    int64_t *offsets = next_offsets(consumer);
    consumer->unfinished_count = 0;
    for (int32_t p = 0; p < consumer->partition_count; p++) {
        bool is_mine =
            consumer->membership == NULL || membership_has_partition(consumer->membership, p);
        if (is_mine && offsets[p] < consumer->places[p].end_offset) {
            consumer->unfinished_count++;
        } else {
            offsets[p] = -1;
        }
    }
    TopicState topic = {.name = consumer->options.topic,
                        .incarnation = consumer->incarnation,
                        .partition_count = consumer->partition_count};
    Status status = stream_reader_open(consumer->stream, &topic, offsets, &consumer->reader, error);
    free(offsets);
    return status;
}

/* Leaves `must_commit` set if the group would not take the offsets just now. */
static Status try_commit(StreamConsumer *consumer, Error *error) {
    if (consumer->options.settle(consumer->options.context, error) != STATUS_OK) {
        return error->status;
    }
    if (consumer->membership == NULL || !consumer->must_commit || !consumer->has_share) {
        return STATUS_OK;
    }
    int64_t *offsets = next_offsets(consumer);
    Status status =
        membership_commit(consumer->membership, offsets, consumer->partition_count, error);
    free(offsets);
    consumer->must_commit = status != STATUS_OK;
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

static Status follow_group(StreamConsumer *consumer, int64_t timeout_us, Error *error) {
    ShareChange change;
    Status status = membership_poll(consumer->membership, timeout_us, &change, error);
    if (status != STATUS_OK || change == SHARE_UNCHANGED) {
        return status;
    }
    close_reader(consumer);
    status = change == SHARE_GRANTED ? adopt_group_offsets(consumer, error)
                                     : try_commit(consumer, error);
    consumer->has_share = change == SHARE_GRANTED;
    consumer->must_commit |= consumer->has_share; /* so that `from` is resolved once only */
    return status;
}

Status stream_consumer_open(Stream *stream, const ConsumerOptions *options,
                            StreamConsumer **consumer, Error *error) {
    StreamConsumer *opened = memory_zeroed(1, sizeof *opened);
    *opened = (StreamConsumer){.stream = stream,
                               .options = *options,
                               .has_share = options->group == NULL,
                               .next_upkeep_us = clock_steady_us() + UPKEEP_EVERY_US};
    if (notice_new_partitions(opened, error) != STATUS_OK ||
        (options->group != NULL && membership_join(stream, options->group, options->topic,
                                                   &opened->membership, error) != STATUS_OK)) {
        stream_consumer_close(opened);
        return error->status;
    }
    *consumer = opened;
    return STATUS_OK;
}

static Status keep_up(StreamConsumer *consumer, Error *error) {
    if (consumer->membership != NULL &&
        follow_group(consumer, consumer->has_share ? 0 : WAIT_US, error) != STATUS_OK) {
        return error->status;
    }
    if (clock_steady_us() < consumer->next_upkeep_us) {
        return STATUS_OK;
    }
    consumer->next_upkeep_us = clock_steady_us() + UPKEEP_EVERY_US;
    if (try_commit(consumer, error) != STATUS_OK) {
        return error->status;
    }
    return consumer->options.follows ? watch_topic(consumer, error) : STATUS_OK;
}

/* Cuts the chunk to what is wanted, and moves its partition on. */
static void advance(StreamConsumer *consumer, size_t max_records, StreamChunk *chunk) {
    Place *place = &consumer->places[chunk->partition];
    bool was_unfinished = place->next_offset < place->end_offset;
    size_t count = MIN_OF(chunk->record_count, max_records);
    while (count > 0 && chunk->records[count - 1].offset >= place->end_offset) {
        count--;
    }
    consumer->is_out_of_step = count < chunk->record_count;
    if (consumer->is_out_of_step) {
        chunk->next_offset = chunk->records[count].offset;
        chunk->record_count = count;
    }
    place->next_offset = chunk->next_offset;
    place->has_moved = true;
    consumer->must_commit = true;
    consumer->unfinished_count -= was_unfinished && place->next_offset >= place->end_offset;
}

Status stream_consumer_next(StreamConsumer *consumer, size_t max_records, StreamChunk *chunk,
                            Error *error) {
    *chunk = (StreamChunk){0};
    if (consumer->is_out_of_step) {
        close_reader(consumer);
    }
    consumer->is_out_of_step = false;
    if (keep_up(consumer, error) != STATUS_OK) {
        return error->status;
    }
    if (!consumer->has_share) {
        return STATUS_OK;
    }
    if (consumer->reader == NULL && open_reader(consumer, error) != STATUS_OK) {
        return error->status;
    }
    if (consumer->unfinished_count == 0 && !consumer->options.follows) {
        return STATUS_END;
    }

    Status status =
        stream_reader_next(consumer->reader, consumer->is_idle ? WAIT_US : 0, chunk, error);
    consumer->is_idle = status == STATUS_END;
    if (consumer->is_idle) {
        *chunk = (StreamChunk){0};
        return consumer->options.settle(consumer->options.context, error);
    }
    if (status == STATUS_OK) {
        advance(consumer, max_records, chunk);
    }
    return status;
}

Status stream_consumer_commit(StreamConsumer *consumer, Error *error) {
    int64_t deadline_us = clock_steady_us() + COMMIT_PATIENCE_US;
    while (try_commit(consumer, error) == STATUS_OK) {
        if (consumer->membership == NULL || !consumer->must_commit) {
            return STATUS_OK;
        }
        if (clock_steady_us() > deadline_us) {
            return error_set(
                error, STATUS_UNAVAILABLE,
                "group \"%s\" did not take the offsets, so the last records will be read again",
                consumer->options.group);
        }
        if (follow_group(consumer, WAIT_US, error) != STATUS_OK) {
            break;
        }
    }
    return error->status;
}

void stream_consumer_close(StreamConsumer *consumer) {
    close_reader(consumer);
    membership_leave(consumer->membership);
    free(consumer->places);
    free(consumer);
}
