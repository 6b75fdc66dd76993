/* Produce and InitProducerId. The log checks, writes and syncs the batches on its own threads. */
#include <stdatomic.h>

#include "base/counters.h"
#include "base/logging.h"
#include "stream/broker/handlers.h"
#include "stream/log/append.h"
#include "stream/wire/record_batch.h"

enum { MAX_BATCHES = 10000, FIRST_VERSION_WITH_ZSTD = 7 };

typedef struct {
    LogAppend append;
    ProducedPartition *result;
} Append;

typedef struct {
    Append *appends;
    size_t append_count;
    atomic_size_t unfinished; /* appends, and one more until all have been begun */
} Produce;

static const int16_t outcome_codes[] = {
    [APPEND_OK] = KAFKA_NONE,
    [APPEND_UNKNOWN_TOPIC_OR_PARTITION] = KAFKA_UNKNOWN_TOPIC_OR_PARTITION,
    [APPEND_CORRUPT_MESSAGE] = KAFKA_CORRUPT_MESSAGE,
    [APPEND_INVALID_RECORD] = KAFKA_INVALID_RECORD,
    [APPEND_MESSAGE_TOO_LARGE] = KAFKA_MESSAGE_TOO_LARGE,
    [APPEND_NOT_ENOUGH_REPLICAS] = KAFKA_NOT_ENOUGH_REPLICAS,
    [APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER] = KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER,
    [APPEND_INVALID_PRODUCER_EPOCH] = KAFKA_INVALID_PRODUCER_EPOCH,
    [APPEND_STORAGE_ERROR] = KAFKA_STORAGE_ERROR,
    [APPEND_REQUEST_TIMED_OUT] = KAFKA_REQUEST_TIMED_OUT,
};

/* NULL if every batch was appended. */
static const ProducedPartition *first_failure(const ProduceResponse *response) {
    for (size_t t = 0; t < response->topic_count; t++) {
        const ProducedTopic *topic = &response->topics[t];
        for (size_t p = 0; p < topic->partition_count; p++) {
            if (topic->partitions[p].error_code != KAFKA_NONE) {
                return &topic->partitions[p];
            }
        }
    }
    return NULL;
}

static void finish(Request *request) {
    const Produce *produce = request->state;
    for (size_t i = 0; i < produce->append_count; i++) {
        const LogAppend *append = &produce->appends[i].append;
        ProducedPartition *result = produce->appends[i].result;
        result->error_code = outcome_codes[append->outcome];
        if (append->outcome == APPEND_OK) {
            result->base_offset = append->base_offset;
            result->start_offset = append->start_offset;
            result->append_time_ms = append->append_time_ms;
        } else {
            result->error_message = request_error_text(request, &append->error);
            counter_add(COUNTER_PRODUCE_ERRORS, kafka_error_name(result->error_code), 1);
        }
    }
    if (((const ProduceRequest *)request->message)->acks != ACKS_NONE) {
        request_answer(request);
        return;
    }
    /* Closing the connection is the only way to tell such a producer anything. */
    const ProducedPartition *failure = first_failure(request->response);
    if (failure == NULL) {
        request_finish_silently(request);
    } else {
        request_refuse(request, arena_format(&request->arena, "a batch sent with acks=0 failed: %s",
                                             failure->error_message != NULL
                                                 ? failure->error_message
                                                 : kafka_error_name(failure->error_code)));
    }
}

static void count_finished(Request *request) {
    if (atomic_fetch_sub(&((Produce *)request->state)->unfinished, 1) == 1) {
        request_resume(request, finish);
    }
}

static void on_appended(LogAppend *append) {
    count_finished(append->context);
}

static int16_t check_batch(const Request *request, const LogTopic *topic,
                           const ProducePartition *partition) {
    const ProduceRequest *message = request->message;
    if (message->acks < ACKS_ALL || message->acks > ACKS_LEADER) {
        return KAFKA_INVALID_REQUIRED_ACKS;
    }
    if (message->transactional_id != NULL && message->transactional_id[0] != '\0') {
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
    if (!topic_has_partition(topic, partition->index)) {
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    if (partition->records.bytes.size == 0) {
        return KAFKA_INVALID_RECORD;
    }
    BatchHeader header;
    Error error;
    if (request->header.version < FIRST_VERSION_WITH_ZSTD &&
        record_batch_header(partition->records.bytes, &header, &error) == STATUS_OK &&
        header.compression == COMPRESSION_ZSTD) {
        return KAFKA_UNSUPPORTED_COMPRESSION_TYPE;
    }
    return KAFKA_NONE;
}

static void append_to_topic(Request *request, const ProduceTopic *sent, ProducedTopic *results) {
    Produce *produce = request->state;
    bool waits_for_sync = ((const ProduceRequest *)request->message)->acks == ACKS_ALL;
    *results = (ProducedTopic){
        sent->name, request_array(request, sent->partition_count, sizeof *results->partitions),
        sent->partition_count};
    LogTopic *topic = request_acquire_topic(request, sent->name);
    for (size_t p = 0; p < sent->partition_count; p++) {
        const ProducePartition *partition = &sent->partitions[p];
        ProducedPartition *result = &results->partitions[p];
        *result = (ProducedPartition){.index = partition->index,
                                      .error_code = check_batch(request, topic, partition),
                                      .base_offset = -1,
                                      .append_time_ms = -1,
                                      .start_offset = -1};
        if (result->error_code != KAFKA_NONE) {
            counter_add(COUNTER_PRODUCE_ERRORS, kafka_error_name(result->error_code), 1);
            continue;
        }
        Append *append = &produce->appends[produce->append_count++];
        append->result = result;
        append->append.batch = partition->records.bytes;
        append->append.waits_for_sync = waits_for_sync;
        append->append.done = on_appended;
        append->append.context = request;
        atomic_fetch_add(&produce->unfinished, 1);
        log_append(topic, partition->index, &append->append, &request->services->idle_writers);
    }
    log_topic_release(topic);
}

void start_produce(Request *request) {
    const ProduceRequest *message = request->message;
    size_t batch_count = 0;
    for (size_t t = 0; t < message->topic_count; t++) {
        batch_count += message->topics[t].partition_count;
    }
    if (batch_count > MAX_BATCHES) {
        request_refuse(request,
                       arena_format(&request->arena,
                                    "a Produce request has %zu batches, and the limit is %d",
                                    batch_count, MAX_BATCHES));
        return;
    }
    Produce *produce = request->state = request_array(request, 1, sizeof *produce);
    produce->appends = request_array(request, batch_count, sizeof *produce->appends);
    atomic_init(&produce->unfinished, 1);
    ProduceResponse *response = request->response;
    response->topics = request_array(request, message->topic_count, sizeof *response->topics);
    response->topic_count = message->topic_count;
    for (size_t t = 0; t < message->topic_count; t++) {
        append_to_topic(request, &message->topics[t], &response->topics[t]);
    }
    request_charge(request);
    count_finished(request);
}

/* A producer that asks again, to recover from an error, gets a new id too, as on Kafka. */
void answer_init_producer_id(Request *request) {
    const InitProducerIdRequest *message = request->message;
    InitProducerIdResponse *response = request->response;
    Error error;
    if (message->transactional_id != NULL) {
        *response = (InitProducerIdResponse){KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED, -1, -1};
    } else if (log_new_producer_id(request->services->log, &response->producer_id, &error) !=
               STATUS_OK) {
        logging_write_error(LOG_LEVEL_ERROR, "broker", &error);
        *response = (InitProducerIdResponse){KAFKA_COORDINATOR_NOT_AVAILABLE, -1, -1};
    }
}
