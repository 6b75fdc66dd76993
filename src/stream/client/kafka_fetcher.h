/* Fetches one incarnation of a topic from its leaders, following them as they change, or from
 * the replicas that they name for client.rack.
 *
 * Each leader has one fetch under way, sent as soon as its last was answered, so the broker works
 * while the caller decodes. One response is held at a time; the others wait in their sockets. A
 * fetch goes by name, so each is followed by a request for the topic's id on the same connection.
 */
#pragma once

#include "stream/client/chunker.h"
#include "stream/client/driver.h"

typedef struct KafkaFetcher KafkaFetcher;

/* What came for one partition. */
typedef struct {
    int32_t partition;
    int64_t offset;      /* that was asked for */
    int64_t next_offset; /* after `batches` */
    int64_t end_offset;  /* the high watermark */
    Slice batches;       /* whole and checked */
    AbortedTransaction *aborted;
    size_t aborted_count;
    /* With either of these there are no batches, and the partition rests until it is moved. */
    bool is_out_of_range;
    const char *damage;
} FetchedRun;

typedef struct {
    const FetchedRun *items;
    size_t count;
} FetchedRuns;

/* As stream_reader_open. */
KafkaFetcher *kafka_fetcher_new(Stream *stream, const TopicState *topic, const int64_t *offsets);
void kafka_fetcher_free(KafkaFetcher *fetcher);

/* The runs of one response, which may be none, valid until the next call. A broker that has records
 * is given a moment past `timeout_us` to send them. STATUS_CONFLICT if the topic is gone. Brokers
 * that are down are no failure: they are warned of, and tried again. */
MUST_CHECK Status kafka_fetcher_next(KafkaFetcher *fetcher, int64_t timeout_us, FetchedRuns *runs,
                                     Error *error);
/* Goes on with a resting partition from `offset`; with a negative one, gives any partition up. */
void kafka_fetcher_move(KafkaFetcher *fetcher, int32_t partition, int64_t offset);
