#include "stream/client/producer_bulk.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/batch_link.h"
#include "stream/client/request.h"

/* A reader checks and decodes a batch of this size within the cache. */
#define BATCH_BYTES (256 * KIB)
#define SMALLEST_BATCH_BYTES (4 * KIB)
#define OPEN_BATCHES_BYTES (8 * MIB)
#define QUEUE_MEMORY_BYTES (24 * MIB)
/* With so much unsynced the disk is behind. */
#define COMPRESS_FROM_BYTES (12 * MIB)
#define RETRY_US (20 * US_PER_MS)

typedef struct Outgoing {
    struct Outgoing *next;
    BatchWriter writer;
    int32_t partition;
    bool is_sealed;
    bool is_in_flight;
    bool may_be_stored; /* by an attempt that is over */
    bool is_stored;
} Outgoing;

typedef struct {
    Outgoing *open; /* or NULL */
    int32_t next_sequence;
    /* The log takes any sequence from a producer that it does not know. So until it has stored one
     * batch, this first one goes alone. */
    const Outgoing *first;
    bool is_known;
} Lane;

struct BulkProducer {
    Stream *stream;
    BatchLink *link;
    ProducerTotals *totals;
    InitProducerIdResponse identity; /* its id is -1 until it has one */
    size_t batch_bytes;
    Lane *lanes;
    int32_t partition_count;
    int32_t keyless_partition;
    bool may_compress;
    Buffer headers;
    Buffer compressed;

    Outgoing *oldest; /* the queue */
    Outgoing *newest;
    Outgoing *unsent; /* where sending goes on, or NULL */
    size_t in_flight_count;
    size_t queued_bytes;
    size_t queue_memory_bytes;
    int64_t queued_records;
    Outgoing *spare;

    bool resending_may_help;
    int64_t paused_until_us;
    bool has_given_up;
};

BulkProducer *bulk_producer_new(Stream *stream, const ProducerOptions *options,
                                int32_t partition_count, size_t max_batch_bytes,
                                ProducerTotals *totals) {
    size_t share_bytes = MAX_OF(OPEN_BATCHES_BYTES / (size_t)partition_count, SMALLEST_BATCH_BYTES);
    BulkProducer *bulk = memory_zeroed(1, sizeof *bulk);
    *bulk = (BulkProducer){
        .stream = stream,
        .link = batch_link_new(stream, options->topic, options->name),
        .totals = totals,
        .identity.producer_id = -1,
        .batch_bytes = MIN_OF(MIN_OF(share_bytes, BATCH_BYTES), max_batch_bytes),
        .lanes = memory_zeroed((size_t)partition_count, sizeof(Lane)),
        .partition_count = partition_count,
        .keyless_partition = (int32_t)(clock_steady_us() % partition_count),
    };
    return bulk;
}

static void free_batches(Outgoing *batch) {
    for (Outgoing *next; batch != NULL; batch = next) {
        next = batch->next;
        buffer_free(&batch->writer.bytes);
        free(batch);
    }
}

void bulk_producer_free(BulkProducer *bulk) {
    if (bulk == NULL) {
        return;
    }
    batch_link_free(bulk->link);
    bulk_producer_queue_all(bulk);
    free_batches(bulk->oldest);
    free_batches(bulk->spare);
    buffer_free(&bulk->headers);
    buffer_free(&bulk->compressed);
    free(bulk->lanes);
    free(bulk);
}

void bulk_producer_allow_compression(BulkProducer *bulk, bool is_allowed) {
    bulk->may_compress = is_allowed;
}

static Outgoing *open_batch(BulkProducer *bulk, int32_t partition) {
    Outgoing *batch = bulk->spare != NULL ? bulk->spare : memory_zeroed(1, sizeof *batch);
    bulk->spare = batch->next;
    *batch = (Outgoing){.writer.bytes = batch->writer.bytes, .partition = partition};
    batch->writer.bytes.size = 0;
    buffer_reserve(&batch->writer.bytes, bulk->batch_bytes);
    return batch;
}

static void queue_open_batch(BulkProducer *bulk, Lane *lane) {
    Outgoing *batch = lane->open;
    lane->open = NULL;
    lane->first = lane->first != NULL ? lane->first : batch;
    *(bulk->oldest == NULL ? &bulk->oldest : &bulk->newest->next) = batch;
    bulk->newest = batch;
    bulk->unsent = bulk->unsent != NULL ? bulk->unsent : batch;
    bulk->queued_bytes += batch->writer.bytes.size;
    bulk->queue_memory_bytes += batch->writer.bytes.capacity;
    bulk->queued_records += batch->writer.record_count;
}

void bulk_producer_queue_all(BulkProducer *bulk) {
    for (Lane *lane = bulk->lanes; lane < bulk->lanes + bulk->partition_count; lane++) {
        if (lane->open != NULL) {
            queue_open_batch(bulk, lane);
        }
    }
}

/* As Java's producer does: by the key's hash, and without a key a batch to each in turn. */
static int32_t place(const BulkProducer *bulk, const OutgoingRecord *record) {
    if (record->has_partition) {
        return record->partition;
    }
    return record->key.data == NULL
               ? bulk->keyless_partition
               : rd_kafka_msg_partitioner_murmur2(NULL, record->key.data, record->key.size,
                                                  bulk->partition_count, NULL, NULL);
}

bool bulk_producer_add(BulkProducer *bulk, const OutgoingRecord *record) {
    bulk->headers.size = 0;
    for (size_t i = 0; i < record->header_count; i++) {
        record_append_header(&bulk->headers, record->headers[i]);
    }
    Record encoded = {.timestamp_ms = record->timestamp_ms != 0 ? record->timestamp_ms
                                                                : clock_wall_us() / US_PER_MS,
                      .key = record->key,
                      .value = record->value,
                      .headers = buffer_slice(&bulk->headers)};
    size_t size_bytes =
        encoded.key.size + encoded.value.size + encoded.headers.size + RECORD_FRAMING_MAX_BYTES;
    for (bool has_queued = false;; has_queued = true) {
        int32_t partition = place(bulk, record);
        ASSERT(partition >= 0 && partition < bulk->partition_count);
        Lane *lane = &bulk->lanes[partition];
        if (lane->open == NULL) {
            lane->open = open_batch(bulk, partition);
        } else if (lane->open->writer.bytes.size + size_bytes > bulk->batch_bytes) {
            if (bulk->may_compress && bulk->queued_bytes >= COMPRESS_FROM_BYTES) {
                batch_writer_compress(&lane->open->writer, &bulk->compressed);
            }
            queue_open_batch(bulk, lane);
            if (partition == bulk->keyless_partition) {
                bulk->keyless_partition = (partition + 1) % bulk->partition_count;
            }
            continue;
        }
        batch_writer_add(&lane->open->writer, &encoded, record->header_count);
        return has_queued;
    }
}

static Status ask_for_identity(BulkProducer *bulk, Error *error) {
    Arena scratch = {0};
    StreamCall call = {API_INIT_PRODUCER_ID, ANY_NODE, &(InitProducerIdRequest){0},
                       &bulk->identity};
    Status status = request_send(bulk->stream, call, &scratch, error);
    arena_free(&scratch);
    if (status != STATUS_OK || bulk->identity.error_code != KAFKA_NONE) {
        bulk->identity.producer_id = -1;
        bulk->paused_until_us = clock_steady_us() + 10 * RETRY_US;
    }
    return status;
}

static void send_queue(BulkProducer *bulk) {
    for (Outgoing *batch; (batch = bulk->unsent) != NULL; bulk->unsent = batch->next) {
        Lane *lane = &bulk->lanes[batch->partition];
        if (batch->is_stored) {
            continue;
        }
        if (!batch->is_sealed) {
            batch->is_sealed = true;
            batch_writer_seal(&batch->writer, bulk->identity.producer_id,
                              bulk->identity.producer_epoch, lane->next_sequence);
            lane->next_sequence =
                (int32_t)(((int64_t)lane->next_sequence + batch->writer.record_count) & INT32_MAX);
        }
        if ((!lane->is_known && batch != lane->first) ||
            !batch_link_send(bulk->link, batch->partition, buffer_slice(&batch->writer.bytes))) {
            return;
        }
        batch->is_in_flight = true;
        bulk->in_flight_count++;
    }
}

static void count_stored(BulkProducer *bulk, Outgoing *batch) {
    batch->is_stored = true;
    bulk->totals->acknowledged += batch->writer.record_count;
    bulk->queued_records -= batch->writer.record_count;
}

static void drop_stored(BulkProducer *bulk) {
    for (Outgoing *batch; (batch = bulk->oldest) != NULL && batch->is_stored;) {
        bulk->oldest = batch->next;
        bulk->unsent = bulk->unsent == batch ? batch->next : bulk->unsent;
        bulk->queued_bytes -= batch->writer.bytes.size;
        bulk->queue_memory_bytes -= batch->writer.bytes.capacity;
        if (batch->writer.bytes.capacity > 2 * bulk->batch_bytes) {
            buffer_free(&batch->writer.bytes);
        }
        batch->next = bulk->spare;
        bulk->spare = batch;
    }
}

static Status lost_sequence(Error *error) {
    return error_set(error, STATUS_IO, "the log has lost track of this producer's batches");
}

static Status note_stored(BulkProducer *bulk, Outgoing *batch, int64_t base_offset, Error *error) {
    for (Outgoing *earlier = bulk->oldest; earlier != batch; earlier = earlier->next) {
        if (earlier->partition != batch->partition || earlier->is_stored) {
            continue;
        }
        if (!earlier->may_be_stored) {
            batch->may_be_stored = true;
            return lost_sequence(error);
        }
        count_stored(bulk, earlier);
    }
    count_stored(bulk, batch);
    bulk->lanes[batch->partition].is_known = true;
    bulk->totals->last_offset = base_offset + batch->writer.record_count - 1;
    drop_stored(bulk);
    return STATUS_OK;
}

static Status note_reply(BulkProducer *bulk, BatchReply reply, Error *error) {
    Outgoing *batch = bulk->oldest;
    while (!batch->is_in_flight) {
        batch = batch->next;
    }
    batch->is_in_flight = false;
    bulk->in_flight_count--;
    if (reply.outcome == BATCH_STORED) {
        return note_stored(bulk, batch, reply.base_offset, error);
    }
    batch->may_be_stored |= reply.outcome == BATCH_UNSURE;
    bulk->resending_may_help |= reply.outcome != BATCH_OUT_OF_ORDER;
    return reply.outcome == BATCH_FAILED ? error_set(error, STATUS_IO, "%s", reply.cause)
                                         : STATUS_OK;
}

/* With nothing in flight, whatever lies before `unsent` has come back unstored. */
static Status go_back(BulkProducer *bulk, Error *error) {
    bool may_help = bulk->resending_may_help;
    bulk->resending_may_help = false;
    if (bulk->unsent == bulk->oldest) {
        return STATUS_OK;
    }
    if (!may_help && bulk->unsent == NULL) {
        return lost_sequence(error);
    }
    bulk->unsent = bulk->oldest;
    bulk->paused_until_us = clock_steady_us() + RETRY_US;
    return STATUS_OK;
}

static Status send_unless_paused(BulkProducer *bulk, Error *error) {
    if (bulk->unsent == NULL || clock_steady_us() < bulk->paused_until_us) {
        return STATUS_OK;
    }
    if (bulk->identity.producer_id < 0 && ask_for_identity(bulk, error) != STATUS_OK) {
        return error->status;
    }
    if (bulk->identity.producer_id >= 0) {
        send_queue(bulk);
    }
    return STATUS_OK;
}

Status bulk_producer_poll(BulkProducer *bulk, int wait_ms, Error *error) {
    for (BatchReply reply; batch_link_receive(bulk->link, wait_ms, &reply); wait_ms = 0) {
        if (note_reply(bulk, reply, error) != STATUS_OK) {
            return error->status;
        }
    }
    if (send_unless_paused(bulk, error) != STATUS_OK) {
        return error->status;
    }
    return bulk->in_flight_count == 0 ? go_back(bulk, error) : STATUS_OK;
}

int64_t bulk_producer_queued_records(const BulkProducer *bulk) {
    return bulk->queued_records;
}

bool bulk_producer_has_room(const BulkProducer *bulk) {
    return bulk->unsent == NULL && bulk->queue_memory_bytes < QUEUE_MEMORY_BYTES;
}

void bulk_producer_give_up(BulkProducer *bulk) {
    if (bulk->has_given_up) {
        return;
    }
    bulk->has_given_up = true;
    bulk_producer_queue_all(bulk);
    for (const Outgoing *batch = bulk->oldest; batch != NULL; batch = batch->next) {
        if (!batch->is_stored) {
            *(batch->is_in_flight || batch->may_be_stored ? &bulk->totals->unconfirmed
                                                          : &bulk->totals->failed) +=
                batch->writer.record_count;
        }
    }
    bulk->queued_records = 0;
}
