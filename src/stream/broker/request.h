/* One request, from its first byte to the last byte of its reply, and what its handler may use.
 * Unless a call says otherwise it is for the loop's thread. */
#pragma once

#include "base/map.h"
#include "stream/broker/broker.h"
#include "stream/broker/mailbox.h"
#include "stream/log/append.h"
#include "stream/log/read.h"
#include "stream/wire/api.h"

enum {
    REQUEST_MAX_BYTES = 100 << 20,
    /* The only one there ever is: leadership never moves. */
    LEADER_EPOCH = 0,
};

typedef struct {
    Log *log;
    struct event_base *loop;
    Mailbox *mailbox;
    struct Connections *connections;
    struct Watches *watches;
    struct Coordinator *coordinator;
    struct OffsetStore *offsets;
    BrokerOptions options;    /* with defaults filled in, and without its strings */
    size_t request_bytes;     /* the memory of all requests and replies */
    IdleWriters idle_writers; /* woken once a connection has started all that it can */
} Services;

typedef struct {
    bool is_local;    /* on the private socket */
    char address[64]; /* the client's */
    char advertised_host[256];
    int32_t advertised_port;
    struct Login *login; /* NULL where none is needed */
} Peer;

/* Part of a reply that goes from a segment file to the socket without being copied. */
typedef struct {
    LogRange range;
    WireSplice splice;
} FilePiece;

typedef struct Request Request;
typedef void RequestStep(Request *request);

struct Request {
    Services *services;
    const Peer *peer;
    RequestHeader header;
    Arena arena;    /* for whichever thread has the request */
    void *message;  /* the API's request struct */
    void *response; /* its response struct, zeroed */
    void *state;    /* the handler's own */
    /* Set while the handler waits for something other than a disk. Called when it must answer as
     * soon as it can, because the client has gone or the broker is stopping. */
    RequestStep *hurry;
    FilePiece *pieces; /* in the order of the response; released with the request */
    size_t piece_count;

    /* The rest is not for handlers. */
    uint8_t *frame;
    size_t frame_bytes;
    size_t expected_bytes; /* what another thread may allocate for it before it is finished */
    size_t charged_bytes;
    Map mentions;
    RequestStep *work;
    RequestStep *next_step;
    Letter letter;
    bool is_bare_token; /* of SASL: it has no header */
    bool is_finished;
    const char *refusal; /* why the connection is closed after the reply */
    Buffer reply;
    struct event *on_finished;
    Request *next;
};

/* With room for a frame of that size. */
Request *request_new(Services *services, const Peer *peer, size_t frame_bytes,
                     struct event *on_finished);
void request_free(Request *request);
/* Counts what the request has allocated since towards the broker's budget. */
void request_charge(Request *request);

/* A handler ends with one of these three. The request lasts until the loop's present callback
 * returns, and nothing else runs meanwhile. */
void request_answer(Request *request);
void request_finish_silently(Request *request);
/* Closes the connection once the earlier replies have been sent. */
void request_refuse(Request *request, const char *reason);

/* From any thread: runs `step` on the loop. */
void request_resume(Request *request, RequestStep *step);

typedef void LogSubmit(Log *log, void (*run)(void *argument), void *argument);
/* Runs `work` on the log's threads, by log_submit or log_submit_admin, then `step` on the loop. */
void request_offload(Request *request, LogSubmit *submit, RequestStep *work, RequestStep *step);

/* These are for whichever thread has the request. */

void *request_array(Request *request, size_t count, size_t item_bytes);
/* True if it was asked about this name before. Answering each name once keeps a small request from
 * drawing a huge reply. */
bool request_repeats(Request *request, const char *name);
/* The message and hint as one line. */
const char *request_error_text(Request *request, const Error *error);
/* An audit line that names the client. Varve's own commands, on the private socket, write theirs
 * themselves. */
PRINTF_LIKE(2) void request_audit(const Request *request, const char *format, ...);
/* NULL if there is no such topic. */
LogTopic *request_acquire_topic(const Request *request, const char *name);

/* Whether `topic`, which may be NULL, has that partition. */
bool topic_has_partition(const LogTopic *topic, int32_t partition);
/* Kafka's code for how a call on one of the log's partitions went. */
int16_t partition_error_code(Status status);
