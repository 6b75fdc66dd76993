#include "stream/client/kafka_fetcher.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/client/kafka.h"
#include "stream/client/request.h"

#define REST_US (250 * US_PER_MS)
#define EXPECTED_WITHIN_US US_PER_SECOND
/* A follower that has fallen behind does not say so. Its leader then names another. */
#define FOLLOWER_TRUSTED_US US_PER_MINUTE
#define WARN_AFTER_US (10 * US_PER_SECOND)
#define WARN_EVERY_US US_PER_MINUTE

typedef struct {
    int64_t offset; /* to ask for next; negative while it is left out */
    int32_t leader_id;
    int32_t node_id;       /* to read from: the leader, or a follower that it has named */
    int32_t asked_node_id; /* of the fetch under way, or ANY_NODE */
    bool is_at_end;
    int64_t rests_until_us;
    int64_t warn_at_us; /* 0 while nothing is wrong */
} Place;

typedef struct {
    int32_t node_id;
    KafkaLink *link;  /* NULL until it is needed */
    int64_t asked_us; /* 0 if no fetch is under way */
    bool expects_records;
    RequestHeader fetch;
    RequestHeader check;
    int32_t turn; /* the partition that is named first, and so served first */
} Source;

struct KafkaFetcher {
    Stream *stream;
    const KafkaSettings *settings;
    char *topic;
    Uuid incarnation;
    Place *places;
    int32_t partition_count;
    Source *sources;
    size_t source_count;
    size_t turn; /* the source that is looked at first */
    bool knows_leaders;
    bool may_lack_sources;
    int64_t looked_up_us;
    Buffer frame;
    Arena arena; /* of the response */
};

KafkaFetcher *kafka_fetcher_new(Stream *stream, const TopicState *topic, const int64_t *offsets) {
    KafkaFetcher *fetcher = memory_zeroed(1, sizeof *fetcher);
    *fetcher =
        (KafkaFetcher){.stream = stream,
                       .settings = kafka_settings_of(stream),
                       .topic = string_copy(topic->name),
                       .incarnation = topic->incarnation,
                       .places = memory_zeroed((size_t)topic->partition_count, sizeof(Place)),
                       .partition_count = topic->partition_count};
    for (int32_t p = 0; p < topic->partition_count; p++) {
        fetcher->places[p] = (Place){.offset = offsets[p],
                                     .leader_id = ANY_NODE,
                                     .node_id = ANY_NODE,
                                     .asked_node_id = ANY_NODE};
    }
    return fetcher;
}

void kafka_fetcher_free(KafkaFetcher *fetcher) {
    for (size_t i = 0; i < fetcher->source_count; i++) {
        kafka_link_close(fetcher->sources[i].link);
    }
    buffer_free(&fetcher->frame);
    arena_free(&fetcher->arena);
    free(fetcher->sources);
    free(fetcher->places);
    free(fetcher->topic);
    free(fetcher);
}

void kafka_fetcher_move(KafkaFetcher *fetcher, int32_t partition, int64_t offset) {
    fetcher->places[partition].offset = offset;
}

/* The partition is tried again in a moment, at whichever broker leads it then. */
static void note_trouble(KafkaFetcher *fetcher, int32_t partition, const char *cause) {
    Place *place = &fetcher->places[partition];
    int64_t now_us = clock_steady_us();
    fetcher->knows_leaders = false;
    place->rests_until_us = now_us + REST_US;
    if (place->warn_at_us == 0) {
        place->warn_at_us = now_us + WARN_AFTER_US;
    } else if (now_us >= place->warn_at_us) {
        place->warn_at_us = now_us + WARN_EVERY_US;
        logging_write(LOG_LEVEL_WARNING, "stream", "waiting for partition %d of topic \"%s\": %s",
                      partition, fetcher->topic, cause);
    }
}

static void add_source(KafkaFetcher *fetcher, int32_t node_id) {
    for (size_t i = 0; i < fetcher->source_count; i++) {
        if (fetcher->sources[i].node_id == node_id) {
            return;
        }
    }
    fetcher->sources = memory_resize(fetcher->sources, fetcher->source_count + 1, sizeof(Source));
    fetcher->sources[fetcher->source_count++] = (Source){.node_id = node_id};
}

static Status find_leaders(KafkaFetcher *fetcher, Error *error) {
    MetadataTopic topic = {0};
    Status status =
        request_topic_metadata(fetcher->stream, fetcher->topic, &fetcher->arena, &topic, error);
    if (status == STATUS_NOT_FOUND ||
        (status == STATUS_OK && !uuid_equal(topic.id, fetcher->incarnation))) {
        return reader_topic_is_gone(fetcher->topic, error);
    }
    if (status != STATUS_OK && status != STATUS_UNAVAILABLE) {
        return status;
    }
    fetcher->knows_leaders = true;
    fetcher->may_lack_sources = true;
    fetcher->looked_up_us = clock_steady_us();
    for (int32_t p = 0; p < fetcher->partition_count; p++) {
        Place *place = &fetcher->places[p];
        place->leader_id = status == STATUS_OK && (size_t)p < topic.partition_count
                               ? topic.partitions[p].leader_id
                               : ANY_NODE;
        place->node_id = place->leader_id;
        if (place->leader_id < 0 && place->offset >= 0) {
            note_trouble(fetcher, p, status == STATUS_OK ? "it has no leader" : error->message);
        }
    }
    return STATUS_OK;
}

/* Ends the fetch under way. Only a failure that will not pass by itself is passed on. */
static Status drop_source(KafkaFetcher *fetcher, Source *source, Error *error) {
    kafka_link_close(source->link);
    source->link = NULL;
    source->asked_us = 0;
    for (int32_t p = 0; p < fetcher->partition_count; p++) {
        if (fetcher->places[p].asked_node_id == source->node_id) {
            fetcher->places[p].asked_node_id = ANY_NODE;
            note_trouble(fetcher, p, error->message);
        }
    }
    return error->status == STATUS_UNAVAILABLE ? STATUS_OK : error->status;
}

static Status send_check(const KafkaFetcher *fetcher, Source *source, Error *error) {
    MetadataRequest request = {.topics = &(MetadataQuery){.name = fetcher->topic},
                               .topic_count = 1};
    return kafka_link_send(source->link, API_METADATA, &request, &source->check, error);
}

/* If this broker knows another topic of that name, or none, it may only be behind the others. */
static Status receive_check(KafkaFetcher *fetcher, Source *source, Error *error) {
    MetadataResponse response = {0};
    if (kafka_link_receive(source->link, &source->check, NULL, &fetcher->arena, &response, error) !=
        STATUS_OK) {
        return error->status;
    }
    return response.topic_count == 1 && uuid_equal(response.topics[0].id, fetcher->incarnation)
               ? STATUS_OK
               : error_set(error, STATUS_UNAVAILABLE, "broker %d does not know the topic",
                           source->node_id);
}

static Status ask(KafkaFetcher *fetcher, Source *source, Error *error) {
    const KafkaSettings *settings = fetcher->settings;
    FetchTopic topic = {.name = fetcher->topic,
                        .partitions =
                            arena_zeroed(&fetcher->arena, (size_t)fetcher->partition_count,
                                         sizeof(FetchPartition))};
    int64_t now_us = clock_steady_us();
    source->expects_records = false;
    for (int32_t i = 0; i < fetcher->partition_count; i++) {
        int32_t p = (source->turn + i) % fetcher->partition_count;
        Place *place = &fetcher->places[p];
        if (place->offset >= 0 && place->node_id == source->node_id &&
            place->asked_node_id == ANY_NODE && now_us >= place->rests_until_us) {
            topic.partitions[topic.partition_count++] =
                (FetchPartition){p, place->offset, settings->partition_fetch_max_bytes};
            place->asked_node_id = source->node_id;
            source->expects_records |= !place->is_at_end;
        }
    }
    if (topic.partition_count == 0) {
        return STATUS_OK;
    }
    FetchRequest request = {.max_wait_ms = source->expects_records ? 0 : settings->fetch_wait_ms,
                            .min_bytes = settings->fetch_min_bytes,
                            .max_bytes = settings->fetch_max_bytes,
                            .isolation_level = READ_COMMITTED,
                            .topics = &topic,
                            .topic_count = 1,
                            .rack = settings->rack};
    bool is_connected =
        source->link != NULL ||
        (kafka_connect(fetcher->stream, source->node_id, &source->link, error) == STATUS_OK &&
         send_check(fetcher, source, error) == STATUS_OK &&
         receive_check(fetcher, source, error) == STATUS_OK);
    if (!is_connected ||
        kafka_link_send(source->link, API_FETCH, &request, &source->fetch, error) != STATUS_OK ||
        send_check(fetcher, source, error) != STATUS_OK) {
        return drop_source(fetcher, source, error);
    }
    source->asked_us = clock_steady_us();
    return STATUS_OK;
}

/* False if it has nothing for the reader. */
static bool make_run(KafkaFetcher *fetcher, const FetchedPartition *fetched, FetchedRun *run) {
    Place *place = &fetcher->places[fetched->index];
    *run = (FetchedRun){.partition = fetched->index,
                        .offset = place->offset,
                        .next_offset = place->offset,
                        .end_offset = fetched->high_watermark,
                        .batches = fetched->records.bytes,
                        .aborted = fetched->aborted_transactions,
                        .aborted_count = fetched->aborted_transaction_count,
                        .is_out_of_range = fetched->error_code == KAFKA_OFFSET_OUT_OF_RANGE};
    Error damage;
    if (chunker_keep_whole(&run->batches, &run->next_offset, &damage) != STATUS_OK) {
        run->damage = arena_string(&fetcher->arena, damage.message);
    }
    bool rests = run->is_out_of_range || run->damage != NULL;
    place->offset = rests ? -1 : run->next_offset;
    place->is_at_end = !rests && run->next_offset >= fetched->last_stable_offset;
    place->warn_at_us = 0;
    return rests || run->next_offset > run->offset;
}

static Status make_runs(KafkaFetcher *fetcher, Source *source, const FetchedTopic *topic,
                        FetchedRuns *runs, Error *error) {
    FetchedRun *items = arena_zeroed(&fetcher->arena, topic->partition_count, sizeof *items);
    runs->items = items;
    for (size_t i = 0; i < topic->partition_count; i++) {
        const FetchedPartition *fetched = &topic->partitions[i];
        int32_t p = fetched->index;
        int code = fetched->error_code;
        if (p < 0 || p >= fetcher->partition_count || fetcher->places[p].offset < 0 ||
            fetcher->places[p].asked_node_id != source->node_id) {
            continue;
        }
        Place *place = &fetcher->places[p];
        place->asked_node_id = ANY_NODE;
        if (kafka_error_is_retriable(code)) {
            note_trouble(fetcher, p, kafka_error_name(code));
        } else if (code == KAFKA_OFFSET_OUT_OF_RANGE && source->node_id != place->leader_id) {
            place->node_id = place->leader_id;
        } else if (code == KAFKA_NONE && fetched->preferred_replica >= 0) {
            place->node_id = fetched->preferred_replica;
            fetcher->may_lack_sources = true;
        } else if (code != KAFKA_NONE && code != KAFKA_OFFSET_OUT_OF_RANGE) {
            return request_outcome(code, NULL, "topic", fetcher->topic, error);
        } else if (make_run(fetcher, fetched, &items[runs->count])) {
            runs->count++;
            source->turn = (p + 1) % fetcher->partition_count;
        }
    }
    return STATUS_OK;
}

static Status receive(KafkaFetcher *fetcher, Source *source, FetchedRuns *runs, Error *error) {
    FetchResponse response = {0};
    if (kafka_link_receive(source->link, &source->fetch, &fetcher->frame, &fetcher->arena,
                           &response, error) != STATUS_OK ||
        receive_check(fetcher, source, error) != STATUS_OK ||
        request_outcome(response.error_code, NULL, "topic", fetcher->topic, error) != STATUS_OK ||
        (response.topic_count > 0 &&
         make_runs(fetcher, source, response.topics, runs, error) != STATUS_OK)) {
        return drop_source(fetcher, source, error);
    }
    source->asked_us = 0;
    for (int32_t p = 0; p < fetcher->partition_count; p++) {
        Place *place = &fetcher->places[p];
        /* A broker that enforces a quota leaves partitions out. */
        if (place->asked_node_id == source->node_id) {
            place->asked_node_id = ANY_NODE;
            place->rests_until_us = clock_steady_us() + REST_US;
        }
    }
    return ask(fetcher, source, error);
}

static Status ask_idle_sources(KafkaFetcher *fetcher, Error *error) {
    int64_t age_us = clock_steady_us() - fetcher->looked_up_us;
    if (age_us >= (fetcher->knows_leaders ? FOLLOWER_TRUSTED_US : REST_US) &&
        find_leaders(fetcher, error) != STATUS_OK) {
        return error->status;
    }
    for (int32_t p = 0; fetcher->may_lack_sources && p < fetcher->partition_count; p++) {
        if (fetcher->places[p].node_id >= 0) {
            add_source(fetcher, fetcher->places[p].node_id);
        }
    }
    fetcher->may_lack_sources = false;
    for (size_t i = 0; i < fetcher->source_count; i++) {
        Source *source = &fetcher->sources[i];
        if (source->asked_us == 0 && ask(fetcher, source, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

/* The next in turn of those that have answered, or NULL. Gives up on those that are silent. */
static Source *await_answer(KafkaFetcher *fetcher, int64_t timeout_us) {
    size_t count = fetcher->source_count;
    struct pollfd *ready = arena_zeroed(&fetcher->arena, count, sizeof *ready);
    int64_t now_us = clock_steady_us();
    timeout_us = MIN_OF(timeout_us, REST_US);
    for (size_t i = 0; i < count; i++) {
        const Source *source = &fetcher->sources[i];
        bool is_asked = source->asked_us != 0;
        ready[i] = (struct pollfd){is_asked ? source->link->socket.descriptor : -1, POLLIN, 0};
        if (is_asked && source->expects_records) {
            timeout_us = MAX_OF(timeout_us, source->asked_us + EXPECTED_WITHIN_US - now_us);
        }
    }
    if (poll(ready, count, (int)((timeout_us + US_PER_MS - 1) / US_PER_MS)) < 0) {
        return NULL;
    }
    int64_t patience_us =
        fetcher->settings->silence_timeout_us + fetcher->settings->fetch_wait_ms * US_PER_MS;
    for (size_t tried = 0; tried < count; tried++) {
        size_t i = fetcher->turn++ % count;
        Source *source = &fetcher->sources[i];
        if (ready[i].revents != 0) {
            return source;
        }
        if (source->asked_us != 0 && now_us - source->asked_us > patience_us) {
            Error silence;
            error_set(&silence, STATUS_UNAVAILABLE, "broker %d does not answer", source->node_id);
            drop_source(fetcher, source, &silence);
        }
    }
    return NULL;
}

Status kafka_fetcher_next(KafkaFetcher *fetcher, int64_t timeout_us, FetchedRuns *runs,
                          Error *error) {
    *runs = (FetchedRuns){0};
    Source *source = NULL;
    /* An empty answer is followed by a look at the other brokers, each of them once. */
    size_t answers = 0;
    do {
        arena_free(&fetcher->arena);
        if (ask_idle_sources(fetcher, error) != STATUS_OK) {
            return error->status;
        }
        source = await_answer(fetcher, answers == 0 ? timeout_us : 0);
        if (source != NULL && receive(fetcher, source, runs, error) != STATUS_OK) {
            return error->status;
        }
    } while (source != NULL && runs->count == 0 && ++answers < fetcher->source_count);
    if (runs->count == 0) {
        buffer_free(&fetcher->frame);
    }
    return STATUS_OK;
}
