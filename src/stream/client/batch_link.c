#include "stream/client/batch_link.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "stream/client/embedded.h"
#include "stream/client/request.h"
#include "stream/log/append.h"

enum { MAX_IN_FLIGHT = 256, REPLY_MAX_BYTES = 1 << 20, SEND_BUFFER_BYTES = 1 << 20 };

#define RECONNECT_US (5 * US_PER_MS)

typedef struct {
    LogAppend append; /* first, so that it leads to its slot */
    bool is_done;     /* guarded by the link's mutex */
} Slot;

struct BatchLink {
    Ownership *ownership;
    char *topic;
    char *client_id;
    uint64_t sent_count;
    uint64_t replied_count;
    bool is_in_process; /* of all that are in flight, which keeps them in order */

    pthread_mutex_t mutex;
    pthread_cond_t appended;
    Slot slots[MAX_IN_FLIGHT];

    int socket; /* or -1 */
    Buffer request;
    size_t request_sent_bytes;
    Buffer replies;
    Arena reply_arena;
};

BatchLink *batch_link_new(Stream *stream, const char *topic, const char *client_id) {
    BatchLink *link = memory_zeroed(1, sizeof *link);
    link->ownership = embedded_ownership(stream);
    link->topic = string_copy(topic);
    link->client_id = string_copy(client_id != NULL ? client_id : "varve");
    link->socket = -1;
    pthread_mutex_init(&link->mutex, NULL);
    pthread_cond_init(&link->appended, NULL);
    return link;
}

static size_t count_in_flight(const BatchLink *link) {
    return (size_t)(link->sent_count - link->replied_count);
}

static void hang_up(BatchLink *link) {
    if (link->socket >= 0) {
        close(link->socket);
    }
    link->socket = -1;
    link->request.size = link->request_sent_bytes = link->replies.size = 0;
}

void batch_link_free(BatchLink *link) {
    while (link->is_in_process && count_in_flight(link) > 0) {
        batch_link_receive(link, REQUEST_TIMEOUT_MS, &(BatchReply){0});
    }
    hang_up(link);
    pthread_cond_destroy(&link->appended);
    pthread_mutex_destroy(&link->mutex);
    buffer_free(&link->request);
    buffer_free(&link->replies);
    arena_free(&link->reply_arena);
    free(link->client_id);
    free(link->topic);
    free(link);
}

static void note_appended(LogAppend *append) {
    BatchLink *link = append->context;
    pthread_mutex_lock(&link->mutex);
    ((Slot *)append)->is_done = true;
    pthread_cond_signal(&link->appended);
    pthread_mutex_unlock(&link->mutex);
}

/* A hand-over finishes every append, so the log is borrowed only to begin one. */
static bool append_in_process(BatchLink *link, int32_t partition, Slice batch) {
    Log *log = ownership_borrow_log(link->ownership);
    if (log == NULL) {
        return false;
    }
    Slot *slot = &link->slots[link->sent_count % MAX_IN_FLIGHT];
    *slot = (Slot){
        .append = {.batch = batch, .waits_for_sync = true, .done = note_appended, .context = link}};
    LogTopic *topic = log_topic_acquire(log, slice_of_string(link->topic));
    if (topic != NULL) {
        IdleWriters idle = {0};
        log_append(topic, partition, &slot->append, &idle);
        log_wake_writers(&idle);
    } else {
        slot->append.outcome = APPEND_UNKNOWN_TOPIC_OR_PARTITION;
        slot->is_done = true;
    }
    log_topic_release(topic);
    ownership_return_log(link->ownership);
    return true;
}

static const char TOPIC_IS_GONE[] = "it has been deleted meanwhile";

static BatchReply reply_of_append(const LogAppend *append) {
    const char *cause = append->error.message;
    switch (append->outcome) {
    case APPEND_OK:
        return (BatchReply){BATCH_STORED, append->base_offset, NULL};
    case APPEND_NOT_ENOUGH_REPLICAS:
    case APPEND_STORAGE_ERROR:
        return (BatchReply){BATCH_REFUSED, -1, cause};
    case APPEND_REQUEST_TIMED_OUT:
        return (BatchReply){BATCH_UNSURE, -1, cause};
    case APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER:
        return (BatchReply){BATCH_OUT_OF_ORDER, -1, cause};
    case APPEND_UNKNOWN_TOPIC_OR_PARTITION:
        return (BatchReply){BATCH_FAILED, -1, TOPIC_IS_GONE};
    default:
        return (BatchReply){BATCH_FAILED, -1, cause};
    }
}

static bool receive_in_process(BatchLink *link, int wait_ms, BatchReply *reply) {
    const Slot *slot = &link->slots[link->replied_count % MAX_IN_FLIGHT];
    pthread_mutex_lock(&link->mutex);
    if (!slot->is_done && wait_ms > 0) {
        thread_wait_for(&link->appended, &link->mutex, wait_ms * US_PER_MS);
    }
    bool is_done = slot->is_done;
    pthread_mutex_unlock(&link->mutex);
    if (is_done) {
        *reply = reply_of_append(&slot->append);
    }
    return is_done;
}

/* A lasting cause of failure shows in the next request that the caller makes. */
static bool connect_to_owner(BatchLink *link) {
    Error ignored;
    link->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link->socket < 0 ||
        ownership_connect(link->ownership, link->socket, &ignored) != STATUS_OK) {
        hang_up(link);
        return false;
    }
    setsockopt(link->socket, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    return true;
}

static RequestHeader header_for(const BatchLink *link, uint64_t number) {
    return (RequestHeader){API_PRODUCE, api_find(API_PRODUCE)->max_version,
                           (int32_t)(number & INT32_MAX), link->client_id};
}

static void write_request(BatchLink *link) {
    Buffer *request = &link->request;
    ssize_t size = send(link->socket, request->data + link->request_sent_bytes,
                        request->size - link->request_sent_bytes, MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN && errno != EINTR) {
        hang_up(link);
        return;
    }
    link->request_sent_bytes += (size_t)MAX_OF(size, 0);
    if (link->request_sent_bytes == request->size) {
        request->size = link->request_sent_bytes = 0;
    }
}

static bool send_to_owner(BatchLink *link, int32_t partition, Slice batch) {
    if (link->request.size > 0 ||
        (link->socket < 0 && (count_in_flight(link) > 0 || !connect_to_owner(link)))) {
        return false;
    }
    ProduceTopic topic = {link->topic, &(ProducePartition){partition, {.bytes = batch}}, 1};
    ProduceRequest request = {
        .acks = ACKS_ALL, .timeout_ms = REQUEST_TIMEOUT_MS, .topics = &topic, .topic_count = 1};
    RequestHeader header = header_for(link, link->sent_count);
    api_encode_request(&link->request, &header, &request);
    write_request(link);
    return true;
}

static BatchReply reply_of_response(const ProducedPartition *result) {
    const char *cause = result->error_message != NULL ? result->error_message
                                                      : kafka_error_name(result->error_code);
    switch (result->error_code) {
    case KAFKA_NONE:
        return (BatchReply){BATCH_STORED, result->base_offset, NULL};
    case KAFKA_NOT_ENOUGH_REPLICAS:
    case KAFKA_STORAGE_ERROR:
        return (BatchReply){BATCH_REFUSED, -1, cause};
    case KAFKA_REQUEST_TIMED_OUT:
        return (BatchReply){BATCH_UNSURE, -1, cause};
    case KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER:
        return (BatchReply){BATCH_OUT_OF_ORDER, -1, cause};
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
        return (BatchReply){BATCH_FAILED, -1, TOPIC_IS_GONE};
    default:
        return (BatchReply){BATCH_FAILED, -1, cause};
    }
}

static bool take_response(BatchLink *link, BatchReply *reply) {
    Buffer *replies = &link->replies;
    if (replies->size < FRAME_PREFIX_BYTES) {
        return false;
    }
    size_t size = frame_size(replies->data);
    if (size <= REPLY_MAX_BYTES && replies->size < FRAME_PREFIX_BYTES + size) {
        return false;
    }
    arena_free(&link->reply_arena);
    RequestHeader header = header_for(link, link->replied_count);
    ProduceResponse response;
    Error ignored;
    if (size > REPLY_MAX_BYTES ||
        api_decode_response(slice_of(replies->data + FRAME_PREFIX_BYTES, size), &header,
                            &link->reply_arena, &response, &ignored) != STATUS_OK ||
        response.topic_count != 1 || response.topics[0].partition_count != 1) {
        hang_up(link);
        return false;
    }
    *reply = reply_of_response(&response.topics[0].partitions[0]);
    replies->size -= FRAME_PREFIX_BYTES + size;
    memmove(replies->data, replies->data + FRAME_PREFIX_BYTES + size, replies->size);
    return true;
}

static void move_bytes(BatchLink *link, int wait_ms) {
    struct pollfd ready = {.fd = link->socket,
                           .events = link->request.size > 0 ? POLLIN | POLLOUT : POLLIN};
    if (poll(&ready, 1, wait_ms) <= 0) {
        return;
    }
    if (ready.revents == POLLOUT) {
        write_request(link);
        return;
    }
    ssize_t size = recv(link->socket, buffer_reserve(&link->replies, 4 * KIB), 4 * KIB, 0);
    if (size > 0) {
        link->replies.size += (size_t)size;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        hang_up(link);
    }
}

static bool receive_from_owner(BatchLink *link, int wait_ms, BatchReply *reply) {
    if (take_response(link, reply)) {
        return true;
    }
    if (link->socket < 0) {
        *reply = (BatchReply){BATCH_UNSURE, -1, "the broker closed the connection"};
        return true;
    }
    move_bytes(link, wait_ms);
    return take_response(link, reply);
}

bool batch_link_send(BatchLink *link, int32_t partition, Slice batch) {
    bool is_idle = count_in_flight(link) == 0;
    if (count_in_flight(link) == MAX_IN_FLIGHT) {
        return false;
    }
    if ((is_idle || link->is_in_process) && append_in_process(link, partition, batch)) {
        link->is_in_process = true;
        hang_up(link);
    } else if ((is_idle || !link->is_in_process) && send_to_owner(link, partition, batch)) {
        link->is_in_process = false;
    } else {
        return false;
    }
    link->sent_count++;
    return true;
}

bool batch_link_receive(BatchLink *link, int wait_ms, BatchReply *reply) {
    if (count_in_flight(link) == 0) {
        if (wait_ms > 0) {
            clock_sleep_us(RECONNECT_US);
        }
        return false;
    }
    bool has_reply = link->is_in_process ? receive_in_process(link, wait_ms, reply)
                                         : receive_from_owner(link, wait_ms, reply);
    link->replied_count += has_reply;
    return has_reply;
}
