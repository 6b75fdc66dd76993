/* Fetch. The loop compares offsets with high watermarks; only when there is something to read does
 * a reading thread find it. With too little, the fetch waits for its topics to change. */
#include "base/counters.h"
#include "base/logging.h"
#include "stream/broker/handlers.h"
#include "stream/broker/loop.h"
#include "stream/broker/watch.h"

enum {
    MAX_RESPONSE_BYTES = 55 << 20,
    /* What one response may hold in memory when the log has no descriptors to lend. */
    MAX_COPIED_BYTES = 4 << 20,
    MAX_WAIT_MS = 60000,
};

typedef struct {
    LogTopic *topic; /* NULL if there is none */
    Watch watch;
} Source;

typedef struct {
    Source *sources; /* one for each of the request's topics */
    struct event *changed;
    struct event *deadline;
    bool is_reading;       /* a reading thread has the request */
    bool is_outdated;      /* a topic changed meanwhile */
    bool is_due;           /* it waits no longer */
    size_t readable_count; /* partitions with records past the offset asked for */
    int64_t watermark_sum; /* to tell whether a change was to any of these partitions */
    bool has_error;
    size_t piece_capacity;
    size_t found_bytes;
    size_t copied_bytes;
    bool is_full;
    bool is_behind; /* a partition has more than it can give at once, so waiting adds nothing to it
                     */
} Fetch;

static void set_offsets(FetchedPartition *result, LogOffsets offsets) {
    /* There are no transactions, so all that can be read is stable. */
    result->high_watermark = result->last_stable_offset = offsets.end_offset;
    result->start_offset = offsets.start_offset;
}

static void survey_partition(LogTopic *topic, const FetchPartition *wanted,
                             FetchedPartition *result) {
    LogOffsets offsets;
    Error error;
    Status status =
        topic == NULL ? STATUS_NOT_FOUND : log_offsets(topic, wanted->index, &offsets, &error);
    *result = (FetchedPartition){.index = wanted->index,
                                 .error_code = partition_error_code(status),
                                 .preferred_replica = -1};
    set_offsets(result, status == STATUS_OK ? offsets : (LogOffsets){-1, -1});
    if (status == STATUS_OK &&
        (wanted->offset < offsets.start_offset || wanted->offset > offsets.end_offset)) {
        result->error_code = KAFKA_OFFSET_OUT_OF_RANGE;
    }
}

static bool is_readable(const FetchPartition *wanted, const FetchedPartition *result) {
    return result->error_code == KAFKA_NONE && wanted->offset < result->high_watermark;
}

/* Fills in the response as it would be without records. */
static void survey(Request *request) {
    const FetchRequest *message = request->message;
    const FetchResponse *response = request->response;
    Fetch *fetch = request->state;
    fetch->readable_count = 0;
    fetch->watermark_sum = 0;
    fetch->has_error = false;
    for (size_t t = 0; t < message->topic_count; t++) {
        for (size_t p = 0; p < message->topics[t].partition_count; p++) {
            const FetchPartition *wanted = &message->topics[t].partitions[p];
            FetchedPartition *result = &response->topics[t].partitions[p];
            survey_partition(fetch->sources[t].topic, wanted, result);
            fetch->readable_count += is_readable(wanted, result);
            fetch->watermark_sum += result->high_watermark;
            fetch->has_error |= result->error_code != KAFKA_NONE;
        }
    }
}

/* The first batch goes out whatever its size, so that a consumer always gets on. */
static bool take_room(Fetch *fetch, size_t size_bytes, size_t room_bytes) {
    if (fetch->found_bytes > 0 && size_bytes > room_bytes) {
        fetch->is_full = true;
        return false;
    }
    fetch->found_bytes += size_bytes;
    return size_bytes > 0;
}

static Status copy_batches(Request *request, LogTopic *topic, LogRead *read, size_t room_bytes,
                           WireRecords *records, Error *error) {
    Fetch *fetch = request->state;
    room_bytes =
        MIN_OF(room_bytes, MAX_COPIED_BYTES - MIN_OF(fetch->copied_bytes, MAX_COPIED_BYTES));
    read->max_bytes = MIN_OF(read->max_bytes, room_bytes);
    Buffer batches = {0};
    Status status = log_read(topic, read, &batches, error);
    if (status == STATUS_OK && take_room(fetch, batches.size, room_bytes)) {
        records->bytes =
            slice_of(arena_copy(&request->arena, buffer_slice(&batches)), batches.size);
        fetch->copied_bytes += batches.size;
    }
    buffer_free(&batches);
    return status;
}

static void read_partition(Request *request, LogTopic *topic, const FetchPartition *wanted,
                           FetchedPartition *result) {
    const FetchRequest *message = request->message;
    Fetch *fetch = request->state;
    size_t limit_bytes = (size_t)MIN_OF(MAX_OF(message->max_bytes, 0), MAX_RESPONSE_BYTES);
    size_t room_bytes = limit_bytes - MIN_OF(fetch->found_bytes, limit_bytes);
    LogRead read = {.partition = wanted->index,
                    .offset = wanted->offset,
                    .max_bytes = MIN_OF((size_t)MAX_OF(wanted->max_bytes, 0), room_bytes)};
    LogRange range = {0};
    Error error;
    Status status = log_locate(topic, &read, &range, &error);
    if (status == STATUS_LIMIT) {
        status = copy_batches(request, topic, &read, room_bytes, &result->records, &error);
    } else if (status == STATUS_OK && take_room(fetch, range.size_bytes, room_bytes)) {
        FilePiece *piece = &request->pieces[request->piece_count++];
        *piece = (FilePiece){.range = range, .splice.size_bytes = range.size_bytes};
        result->records.splice = &piece->splice;
        fetch->is_behind |= range.has_more;
    } else {
        log_range_release(&range);
    }
    result->error_code = partition_error_code(status);
    if (status == STATUS_OK || status == STATUS_INVALID) {
        set_offsets(result, read.offsets);
    }
    if (result->error_code == KAFKA_STORAGE_ERROR && !fetch->has_error) {
        logging_write_error(LOG_LEVEL_ERROR, "broker", &error);
    }
    fetch->has_error |= status != STATUS_OK;
}

static void read_partitions(Request *request) {
    const FetchRequest *message = request->message;
    const FetchResponse *response = request->response;
    Fetch *fetch = request->state;
    request->pieces = arena_grow(&request->arena, request->pieces, &fetch->piece_capacity,
                                 fetch->readable_count, sizeof *request->pieces);
    for (size_t t = 0; t < message->topic_count; t++) {
        for (size_t p = 0; p < message->topics[t].partition_count && !fetch->is_full; p++) {
            const FetchPartition *wanted = &message->topics[t].partitions[p];
            FetchedPartition *result = &response->topics[t].partitions[p];
            if (is_readable(wanted, result)) {
                read_partition(request, fetch->sources[t].topic, wanted, result);
            }
        }
    }
}

static void count_fetched(const char *topic, const FetchedTopic *result) {
    size_t size_bytes = 0;
    for (size_t p = 0; p < result->partition_count; p++) {
        const WireRecords *records = &result->partitions[p].records;
        size_bytes += records->splice != NULL ? records->splice->size_bytes : records->bytes.size;
    }
    if (size_bytes > 0) {
        counter_add(COUNTER_FETCHED_BYTES, topic, (int64_t)size_bytes);
    }
}

static void finish(Request *request) {
    const FetchRequest *message = request->message;
    Fetch *fetch = request->state;
    for (size_t t = 0; t < message->topic_count; t++) {
        count_fetched(message->topics[t].name, &((FetchResponse *)request->response)->topics[t]);
        if (fetch->sources[t].topic != NULL) {
            watches_remove(request->services->watches, &fetch->sources[t].watch);
        }
        log_topic_release(fetch->sources[t].topic);
    }
    event_free(fetch->changed);
    event_free(fetch->deadline);
    request_answer(request);
}

static void after_reading(Request *request);

static void attempt(Request *request) {
    Fetch *fetch = request->state;
    if (fetch->is_reading) {
        fetch->is_outdated = true;
        return;
    }
    int64_t previous_sum = fetch->watermark_sum;
    survey(request);
    bool must_answer = fetch->is_due || fetch->has_error;
    if (fetch->readable_count > 0 && (must_answer || fetch->watermark_sum != previous_sum)) {
        fetch->is_reading = true;
        fetch->is_outdated = false;
        request_offload(request, log_submit, read_partitions, after_reading);
    } else if (must_answer) {
        finish(request);
    }
}

static void after_reading(Request *request) {
    const FetchRequest *message = request->message;
    Fetch *fetch = request->state;
    fetch->is_reading = false;
    /* Copies are not dropped to be made again, which would grow the request without bound. */
    if (fetch->is_due || fetch->has_error || fetch->is_full || fetch->is_behind ||
        fetch->copied_bytes > 0 || (int64_t)fetch->found_bytes >= message->min_bytes) {
        finish(request);
        return;
    }
    for (size_t i = 0; i < request->piece_count; i++) {
        log_range_release(&request->pieces[i].range);
    }
    request->piece_count = 0;
    fetch->found_bytes = 0;
    if (fetch->is_outdated) {
        attempt(request);
    }
}

static void stop_waiting(Request *request) {
    ((Fetch *)request->state)->is_due = true;
    attempt(request);
}

static void on_change(evutil_socket_t descriptor, short events, void *request) {
    (void)descriptor, (void)events;
    attempt(request);
}

static void on_deadline(evutil_socket_t descriptor, short events, void *request) {
    (void)descriptor, (void)events;
    stop_waiting(request);
}

void start_fetch(Request *request) {
    const FetchRequest *message = request->message;
    FetchResponse *response = request->response;
    /* No session is ever given out, which keeps clients on full fetches. */
    if (message->session_id != 0) {
        response->error_code = KAFKA_FETCH_SESSION_ID_NOT_FOUND;
        request_answer(request);
        return;
    }
    Fetch *fetch = request->state = request_array(request, 1, sizeof *fetch);
    fetch->sources = request_array(request, message->topic_count, sizeof *fetch->sources);
    fetch->changed = loop_timer(request->services->loop, on_change, request);
    fetch->deadline = loop_timer(request->services->loop, on_deadline, request);
    fetch->is_due =
        message->max_wait_ms <= 0 || message->min_bytes <= 0 || message->topic_count == 0;
    response->topics = request_array(request, message->topic_count, sizeof *response->topics);
    response->topic_count = message->topic_count;
    for (size_t t = 0; t < message->topic_count; t++) {
        const FetchTopic *wanted = &message->topics[t];
        response->topics[t] = (FetchedTopic){
            wanted->name, request_array(request, wanted->partition_count, sizeof(FetchedPartition)),
            wanted->partition_count};
        Source *source = &fetch->sources[t];
        source->topic = request_acquire_topic(request, wanted->name);
        source->watch = (Watch){.topic = source->topic, .on_change = fetch->changed};
        if (source->topic != NULL) {
            watches_add(request->services->watches, &source->watch);
        }
    }
    if (!fetch->is_due) {
        loop_timer_set(fetch->deadline, MIN_OF(message->max_wait_ms, MAX_WAIT_MS));
    }
    request->hurry = stop_waiting;
    request_charge(request);
    attempt(request);
}
