/* What the administrative calls share. */
#pragma once

#include "stream/client/driver.h"
#include "stream/wire/record_batch.h"

/* How long a broker may take over a change. */
enum { REQUEST_TIMEOUT_MS = 30000 };

enum { READ_COMMITTED = 1 };

MUST_CHECK static inline Status request_send(Stream *stream, StreamCall call, Arena *arena,
                                             Error *error) {
    return stream->driver->call(stream, call, arena, error);
}

static inline bool request_is_for_controller(int key) {
    return key == API_CREATE_TOPICS || key == API_DELETE_TOPICS || key == API_CREATE_PARTITIONS;
}

/* Zeroed before the first attempt. */
typedef struct {
    int64_t failed_us;
} Retry;

/* After an attempt that gave `status`: whether to make another, for which it pauses first. An
 * attempt begins by asking who leads or coordinates. */
bool request_should_retry(Stream *stream, Retry *retry, Status status);

/* The outcome for the `kind` ("topic", "group") called `name`. The broker's `message` may be NULL.
 */
MUST_CHECK Status request_outcome(int code, const char *message, const char *kind, const char *name,
                                  Error *error);
/* For a request about one thing, whose response holds `count` answers. */
MUST_CHECK Status request_expect_one(size_t count, Error *error);

/* Never creates the topic. Its partitions come in order. */
MUST_CHECK Status request_topic_metadata(Stream *stream, const char *topic, Arena *arena,
                                         MetadataTopic *metadata, Error *error);

MUST_CHECK Status request_brokers(Stream *stream, Arena *arena, MetadataResponse *cluster,
                                  Error *error);
/* stream_describe_topic, as one broker has it. */
MUST_CHECK Status request_topic_settings(Stream *stream, int32_t node_id, const char *topic,
                                         Arena *arena, TopicSettingValues *settings, Error *error);

/* Partitions [first, first + count) of a topic. */
typedef struct {
    const MetadataTopic *topic;
    int32_t first;
    int32_t count;
    int64_t timestamp_ms; /* or a LIST_OFFSETS_ constant */
    bool allows_stopped;
    bool is_uncommitted_too;
} OffsetQuery;

/* One attempt. `found` gets an entry for each; only a stopped partition's has an error code. */
MUST_CHECK Status request_offsets(Stream *stream, OffsetQuery query, Arena *arena,
                                  const ListedPartition **found, Error *error);
/* One attempt at the header of the batch at `offset`. STATUS_END if there is none. */
MUST_CHECK Status request_batch_header(Stream *stream, const MetadataTopic *topic,
                                       int32_t partition, int64_t offset, BatchHeader *header,
                                       Error *error);
/* The bytes that `offset_count` offsets take in batches like this one. */
static inline int64_t batches_size_estimate(const BatchHeader *like, int64_t offset_count) {
    return (int64_t)((double)like->size_bytes * (double)offset_count /
                     (double)MAX_OF(like->next_offset - like->base_offset, 1));
}

/* For qsort and bsearch, over strings or structs that begin with one. */
static inline int compare_by_leading_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
