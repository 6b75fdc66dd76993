#include "stream/client/producer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/client/admin.h"
#include "stream/client/producer_bulk.h"
#include "stream/client/producer_settings.h"
#include "stream/client/request.h"

enum {
    BATCH_OVERHEAD_BYTES = 128, /* a batch's header, and the framing of its one record */
    HEADER_OVERHEAD_BYTES = 10,
    USUAL_MAX_HEADERS = 32,
    WAIT_MS = 50,
    ABORT_MS = 5000,
};

#define COLLECT_EVERY_US US_PER_MS
#define EXPLAIN_AFTER_US US_PER_SECOND

struct StreamProducer {
    Stream *stream;
    char *topic_name;
    BulkProducer *bulk; /* or else the next two */
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    Uuid incarnation;
    ProducerTerms terms;
    bool is_gapless;
    bool (*is_cancelled)(void);

    int64_t pending_count;
    int64_t collected_us;
    int64_t progress_us; /* of the last outcome, or since when there is something to wait for */
    int64_t inquired_us; /* when the broker was last asked what is wrong */
    bool has_explained_wait;
    const char *vague_cause; /* of `first_error`, until the broker has been asked for more */
    bool is_in_transaction;
    bool is_stopped;
    ProducerTotals totals;
    Error first_error;
};

static void note_failure(StreamProducer *producer, Status status, const char *cause) {
    if (producer->first_error.status == STATUS_OK) {
        error_set(&producer->first_error, status, "cannot produce to topic \"%s\": %s",
                  producer->topic_name, cause);
    }
}

/* After a fatal error the code says only that, and the client has the cause. */
static void note_client_failure(StreamProducer *producer, rd_kafka_t *client,
                                rd_kafka_resp_err_t code) {
    char fatal_cause[ERROR_HINT_BYTES];
    bool is_fatal =
        rd_kafka_fatal_error(client, fatal_cause, sizeof fatal_cause) != RD_KAFKA_RESP_ERR_NO_ERROR;
    note_failure(producer, STATUS_IO, is_fatal ? fatal_cause : rd_kafka_err2str(code));
    producer->is_stopped |= is_fatal;
}

/* NULL for a refusal that says all there is to say. */
static const char *vague_cause_of(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
        return "not enough replicas";
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
        return "the broker's disk failed or is full";
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
        return "the broker could not confirm a write";
    default:
        return NULL;
    }
}

static void count_outcome(rd_kafka_t *client, const rd_kafka_message_t *message, void *opaque) {
    (void)opaque;
    StreamProducer *producer = message->_private;
    ProducerTotals *totals = &producer->totals;
    producer->pending_count--;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        if (producer->first_error.status == STATUS_OK) {
            producer->vague_cause = vague_cause_of(message->err);
        }
        note_client_failure(producer, client, message->err);
        producer->is_stopped |= producer->is_gapless;
        if (rd_kafka_message_status(message) == RD_KAFKA_MSG_STATUS_NOT_PERSISTED) {
            totals->failed++;
        } else {
            totals->unconfirmed++;
        }
    } else if (producer->terms.acks == ACKS_NONE) {
        totals->unconfirmed++;
    } else {
        totals->acknowledged++;
        totals->last_offset = MAX_OF(message->offset, -1);
    }
}

typedef struct {
    const char *cause; /* NULL if none is known */
    bool is_lasting;
} Refusal;

static int64_t setting_number(TopicSettingValues settings, const char *name, int64_t fallback) {
    const char *value = topic_setting_value(settings, name);
    return value != NULL ? strtoll(value, NULL, 10) : fallback;
}

/* librdkafka keeps the errors that it retries to itself, so the broker is asked what is wrong. */
static Refusal find_refusal(const StreamProducer *producer, Arena *arena) {
    Error error;
    MetadataTopic metadata;
    TopicSettingValues settings;
    DescribeRetentionResponse retention = {0};
    const StreamTraits *traits = stream_traits(producer->stream);
    if (request_topic_metadata(producer->stream, producer->topic_name, arena, &metadata, &error) !=
            STATUS_OK ||
        stream_describe_topic(producer->stream, producer->topic_name, arena, &settings, &error) !=
            STATUS_OK ||
        (traits->holds_retention &&
         stream_describe_retention(producer->stream, producer->topic_name, arena, &retention,
                                   &error) != STATUS_OK)) {
        return (Refusal){arena_string(arena, error.message), error.status != STATUS_UNAVAILABLE};
    }
    size_t needed = producer->terms.acks == ACKS_ALL
                        ? (size_t)setting_number(settings, "min.insync.replicas", 1)
                        : 0;
    for (size_t p = 0; p < metadata.partition_count; p++) {
        const MetadataPartition *partition = &metadata.partitions[p];
        if (partition->leader_id < 0) {
            return (Refusal){arena_format(arena, "partition %zu has no leader", p), false};
        }
        /* Kafka, from 3.7 on, needs no more copies than a partition can have. */
        bool has_too_few = partition->replica_count < needed;
        if (partition->in_sync_replica_count < needed &&
            !(traits->replicates && partition->in_sync_replica_count == partition->replica_count)) {
            return (Refusal){arena_format(arena,
                                          "not enough replicas: partition %zu has %zu in sync, and "
                                          "min.insync.replicas needs %zu",
                                          p, partition->in_sync_replica_count, needed),
                             has_too_few && !traits->replicates};
        }
    }
    for (size_t p = 0; p < retention.partition_count; p++) {
        if (retention.partitions[p].problem[0] != '\0') {
            return (Refusal){retention.partitions[p].problem, false};
        }
    }
    return (Refusal){0};
}

static void watch_wait(StreamProducer *producer, int64_t waited_us) {
    if (waited_us >= EXPLAIN_AFTER_US && producer->is_cancelled != NULL &&
        producer->is_cancelled()) {
        note_failure(producer, STATUS_CANCELLED, "interrupted");
        producer->is_stopped = true;
        return;
    }
    bool is_out_of_time =
        producer->terms.patience_us > 0 && waited_us >= producer->terms.patience_us;
    if (!is_out_of_time && (producer->has_explained_wait || waited_us < EXPLAIN_AFTER_US ||
                            clock_steady_us() - producer->inquired_us < EXPLAIN_AFTER_US)) {
        return;
    }
    Arena scratch = {0};
    Refusal refusal = find_refusal(producer, &scratch);
    producer->inquired_us = clock_steady_us();
    producer->has_explained_wait = refusal.cause != NULL;
    if (is_out_of_time || refusal.is_lasting) {
        const char *silence = arena_format(
            &scratch, "nothing was acknowledged for %" PRId64 " ms (delivery.timeout.ms)",
            producer->terms.patience_us / US_PER_MS);
        note_failure(producer, STATUS_UNAVAILABLE, refusal.cause != NULL ? refusal.cause : silence);
        producer->is_stopped = true;
    } else if (refusal.cause != NULL) {
        const char *limit = arena_format(&scratch, "; giving up after %.6g s (delivery.timeout.ms)",
                                         (double)producer->terms.patience_us / US_PER_SECOND);
        logging_write(LOG_LEVEL_WARNING, "producer", "waiting for topic \"%s\": %s%s",
                      producer->topic_name, refusal.cause,
                      producer->terms.patience_us > 0 ? limit : "");
    }
    arena_free(&scratch);
}

static void explain_failure(StreamProducer *producer) {
    Arena scratch = {0};
    Refusal refusal = find_refusal(producer, &scratch);
    producer->first_error.status = STATUS_OK;
    note_failure(producer, STATUS_IO,
                 refusal.cause != NULL ? refusal.cause : producer->vague_cause);
    producer->vague_cause = NULL;
    arena_free(&scratch);
}

/* Takes note of the outcomes since `pending_before` records were pending. */
static void track_progress(StreamProducer *producer, int64_t pending_before) {
    if (producer->vague_cause != NULL) {
        explain_failure(producer);
    }
    producer->collected_us = clock_steady_us();
    if (producer->pending_count < pending_before || producer->pending_count == 0) {
        producer->progress_us = producer->collected_us;
        producer->has_explained_wait = false;
    } else if (!producer->is_stopped) {
        watch_wait(producer, producer->collected_us - producer->progress_us);
    }
    if (producer->is_stopped && producer->bulk != NULL) {
        bulk_producer_give_up(producer->bulk);
    } else if (producer->is_stopped) {
        rd_kafka_purge(producer->client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    }
}

static void collect_outcomes(StreamProducer *producer, int wait_ms) {
    int64_t pending_before = producer->pending_count;
    rd_kafka_poll(producer->client, wait_ms);
    track_progress(producer, pending_before);
}

static bool is_drained(const BulkProducer *bulk) {
    return bulk_producer_queued_records(bulk) == 0;
}

static void poll_bulk_until(StreamProducer *producer, bool (*is_enough)(const BulkProducer *)) {
    producer->progress_us = clock_steady_us();
    int wait_ms = 0;
    do {
        int64_t pending_before = bulk_producer_queued_records(producer->bulk);
        Error error;
        if (!producer->is_stopped &&
            bulk_producer_poll(producer->bulk, wait_ms, &error) != STATUS_OK) {
            note_failure(producer, error.status, error.message);
            producer->is_stopped = true;
        }
        producer->pending_count = bulk_producer_queued_records(producer->bulk);
        track_progress(producer, pending_before);
        wait_ms = WAIT_MS;
    } while (!producer->is_stopped && !is_enough(producer->bulk));
}

static Status start_client(StreamProducer *producer, const ProducerOptions *options, Error *error) {
    Arena scratch = {0};
    MetadataTopic metadata = {0};
    TopicSettingValues settings;
    rd_kafka_conf_t *conf = kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, count_outcome);
    bool is_set_up =
        request_topic_metadata(producer->stream, options->topic, &scratch, &metadata, error) ==
            STATUS_OK &&
        stream_describe_topic(producer->stream, options->topic, &scratch, &settings, error) ==
            STATUS_OK &&
        producer_settings_apply(conf, producer->stream, options,
                                setting_number(settings, "max.message.bytes", INT32_MAX),
                                &producer->terms, error) == STATUS_OK;
    producer->incarnation = metadata.id;
    arena_free(&scratch);
    if (!is_set_up) {
        rd_kafka_conf_destroy(conf);
        return error->status;
    }
    if (options->is_bulk && producer->terms.is_plain &&
        stream_traits(producer->stream)->takes_batches) {
        rd_kafka_conf_destroy(conf);
        producer->bulk =
            bulk_producer_new(producer->stream, options, (int32_t)metadata.partition_count,
                              (size_t)producer->terms.max_batch_bytes, &producer->totals);
        return STATUS_OK;
    }
    if (kafka_client_start(producer->stream, RD_KAFKA_PRODUCER, conf, &producer->client, error) !=
        STATUS_OK) {
        return error->status;
    }
    producer->topic = rd_kafka_topic_new(producer->client, options->topic, NULL);
    if (producer->topic == NULL) {
        return error_set(error, STATUS_USAGE, "cannot produce to topic \"%s\": %s", options->topic,
                         rd_kafka_err2str(rd_kafka_last_error()));
    }
    kafka_client_round_trip(producer->client, producer->topic);
    return producer->terms.uses_transactions
               ? kafka_client_take_transactions(producer->client, error)
               : STATUS_OK;
}

Status stream_producer_open(Stream *stream, const ProducerOptions *options,
                            StreamProducer **producer, Error *error) {
    StreamProducer *opened = memory_zeroed(1, sizeof *opened);
    *opened = (StreamProducer){.stream = stream,
                               .topic_name = string_copy(options->topic),
                               .is_gapless = options->is_gapless,
                               .is_cancelled = options->is_cancelled,
                               .totals.last_offset = -1};
    if (start_client(opened, options, error) != STATUS_OK) {
        stream_producer_close(opened);
        return error->status;
    }
    *producer = opened;
    return STATUS_OK;
}

void stream_producer_allow_compression(StreamProducer *producer, bool is_allowed) {
    if (producer->bulk != NULL) {
        bulk_producer_allow_compression(producer->bulk, is_allowed);
    }
}

size_t stream_producer_max_record_bytes(const StreamProducer *producer) {
    return (size_t)MAX_OF(producer->terms.max_batch_bytes - BATCH_OVERHEAD_BYTES -
                              (int64_t)USUAL_MAX_HEADERS * HEADER_OVERHEAD_BYTES,
                          0);
}

static size_t record_bytes(const OutgoingRecord *record) {
    size_t size = record->key.size + record->value.size;
    for (size_t i = 0; i < record->header_count; i++) {
        size += record->headers[i].key.size + record->headers[i].value.size + HEADER_OVERHEAD_BYTES;
    }
    return size;
}

size_t stream_producer_record_bytes(const OutgoingRecord *record) {
    return record_bytes(record) + BATCH_OVERHEAD_BYTES;
}

static rd_kafka_resp_err_t enqueue(StreamProducer *producer, const OutgoingRecord *record) {
    rd_kafka_headers_t *headers =
        record->header_count > 0 ? rd_kafka_headers_new(record->header_count) : NULL;
    for (size_t i = 0; i < record->header_count; i++) {
        const RecordHeader *header = &record->headers[i];
        rd_kafka_header_add(headers, header->key.size > 0 ? (const char *)header->key.data : "",
                            (ssize_t)header->key.size, header->value.data,
                            (ssize_t)header->value.size);
    }
    rd_kafka_resp_err_t code = rd_kafka_producev(
        producer->client, RD_KAFKA_V_RKT(producer->topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_PARTITION(record->has_partition ? record->partition : RD_KAFKA_PARTITION_UA),
        RD_KAFKA_V_KEY(record->key.data, record->key.size),
        RD_KAFKA_V_VALUE((void *)record->value.data, record->value.size),
        RD_KAFKA_V_TIMESTAMP(record->timestamp_ms), RD_KAFKA_V_HEADERS(headers),
        RD_KAFKA_V_OPAQUE(producer), RD_KAFKA_V_END);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && headers != NULL) {
        rd_kafka_headers_destroy(headers);
    }
    return code;
}

static Status record_is_too_large(const StreamProducer *producer, size_t size_bytes, Error *error) {
    error_set(error, STATUS_LIMIT,
              "a record of %zu bytes is too large for topic \"%s\", whose batches hold %" PRId64,
              size_bytes, producer->topic_name, producer->terms.max_batch_bytes);
    return error_hint(error, "raise the topic's max.message.bytes");
}

static void note_transaction(StreamProducer *producer, rd_kafka_error_t *result) {
    Error error;
    if (kafka_transaction_outcome(result, &error) != STATUS_OK) {
        note_failure(producer, error.status, error.message);
        producer->is_stopped = true;
    }
}

static Status outcome_so_far(const StreamProducer *producer, Error *error) {
    if (producer->first_error.status != STATUS_OK) {
        *error = producer->first_error;
    }
    return producer->first_error.status;
}

static Status send_in_bulk(StreamProducer *producer, const OutgoingRecord *record, Error *error) {
    if (producer->is_stopped) {
        return outcome_so_far(producer, error);
    }
    if (bulk_producer_add(producer->bulk, record)) {
        poll_bulk_until(producer, bulk_producer_has_room);
    }
    return STATUS_OK;
}

Status stream_producer_send(StreamProducer *producer, const OutgoingRecord *record, Error *error) {
    size_t size_bytes = record_bytes(record);
    if ((int64_t)size_bytes + BATCH_OVERHEAD_BYTES > producer->terms.max_batch_bytes) {
        return record_is_too_large(producer, size_bytes, error);
    }
    if (producer->bulk != NULL) {
        return send_in_bulk(producer, record, error);
    }
    if (clock_steady_us() - producer->collected_us >= COLLECT_EVERY_US) {
        collect_outcomes(producer, 0);
    }
    if (producer->terms.uses_transactions && !producer->is_in_transaction &&
        !producer->is_stopped) {
        note_transaction(producer, rd_kafka_begin_transaction(producer->client));
        producer->is_in_transaction = true;
    }
    while (!producer->is_stopped) {
        rd_kafka_resp_err_t code = enqueue(producer, record);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
            producer->pending_count++;
            return STATUS_OK;
        }
        bool is_full = code == RD_KAFKA_RESP_ERR__QUEUE_FULL && producer->pending_count > 0;
        collect_outcomes(producer, is_full ? WAIT_MS : 0);
        if (!is_full) {
            note_client_failure(producer, producer->client, code);
            producer->is_stopped = true;
        }
    }
    *error = producer->first_error;
    return error->status;
}

/* Producing goes by name, so it carries on in a topic that was deleted and created again. */
static void check_incarnation(StreamProducer *producer) {
    Arena scratch = {0};
    MetadataTopic metadata;
    Error error;
    if (request_topic_metadata(producer->stream, producer->topic_name, &scratch, &metadata,
                               &error) != STATUS_OK) {
        note_failure(producer, error.status, error.message);
    } else if (!uuid_equal(metadata.id, producer->incarnation)) {
        note_failure(producer, STATUS_CONFLICT, "it was deleted and created again meanwhile");
    }
    producer->is_stopped = producer->first_error.status != STATUS_OK;
    arena_free(&scratch);
}

static Status report(StreamProducer *producer, ProducerTotals *totals, Error *error) {
    if (producer->is_gapless && !producer->is_stopped) {
        check_incarnation(producer);
    }
    *totals = producer->totals;
    return outcome_so_far(producer, error);
}

Status stream_producer_flush(StreamProducer *producer, ProducerTotals *totals, Error *error) {
    if (producer->bulk != NULL) {
        bulk_producer_queue_all(producer->bulk);
        poll_bulk_until(producer, is_drained);
        return report(producer, totals, error);
    }
    while (producer->pending_count > 0) {
        int64_t pending_before = producer->pending_count;
        rd_kafka_flush(producer->client, WAIT_MS);
        track_progress(producer, pending_before);
    }
    /* Otherwise this process, if it owns the log, could end before reading its own records. */
    if (producer->terms.acks == ACKS_NONE && !producer->is_stopped) {
        kafka_client_round_trip(producer->client, producer->topic);
    }
    if (producer->is_in_transaction && !producer->is_stopped) {
        note_transaction(producer, rd_kafka_commit_transaction(producer->client, -1));
        producer->is_in_transaction = producer->is_stopped;
    }
    return report(producer, totals, error);
}

Status stream_producer_confirm(StreamProducer *producer, ProducerTotals *totals, Error *error) {
    return producer->bulk != NULL ? report(producer, totals, error)
                                  : stream_producer_flush(producer, totals, error);
}

void stream_producer_close(StreamProducer *producer) {
    if (producer == NULL) {
        return;
    }
    bulk_producer_free(producer->bulk);
    if (producer->client != NULL && producer->pending_count > 0) {
        rd_kafka_purge(producer->client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(producer->client, 0);
    }
    /* Until it ends, or its time is up, it hides all later records from the topic's readers. */
    if (producer->is_in_transaction) {
        note_transaction(producer, rd_kafka_abort_transaction(producer->client, ABORT_MS));
    }
    if (producer->topic != NULL) {
        rd_kafka_topic_destroy(producer->topic);
    }
    if (producer->client != NULL) {
        rd_kafka_destroy(producer->client);
    }
    free(producer->topic_name);
    free(producer);
}
