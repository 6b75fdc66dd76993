/* Carries record batches to the embedded log with acks=all, many at a time: straight into the log
 * while this process owns it, and to the owner's socket otherwise. */
#pragma once

#include "stream/client/stream.h"

typedef struct BatchLink BatchLink;

/* `client_id` may be NULL. */
BatchLink *batch_link_new(Stream *stream, const char *topic, const char *client_id);
/* Waits for the batches that this process's log is still writing. */
void batch_link_free(BatchLink *link);

/* False if it cannot be taken now. Otherwise `batch` must stay as it is until its reply. */
bool batch_link_send(BatchLink *link, int32_t partition, Slice batch);

typedef enum {
    BATCH_STORED,       /* and synced; now, or when it was sent before */
    BATCH_REFUSED,      /* for now */
    BATCH_UNSURE,       /* it may or may not be in the log */
    BATCH_OUT_OF_ORDER, /* not the producer's next, nor one of its last few */
    BATCH_FAILED,       /* for good */
} BatchOutcome;

typedef struct {
    BatchOutcome outcome;
    int64_t base_offset;
    const char *cause; /* unless it was stored; valid until the next call */
} BatchReply;

/* The reply to the oldest batch that has had none. False if it does not come within `wait_ms`, or
 * if the link may be able to take another batch. */
bool batch_link_receive(BatchLink *link, int wait_ms, BatchReply *reply);
