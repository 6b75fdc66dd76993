/* The stream seam: open a stream and read its topics. admin.h and producer.h have the rest. A
 * Stream may be shared by threads; a reader or producer belongs to one. */
#pragma once

#include "base/arena.h"
#include "base/uuid.h"
#include "config/topic_definition.h"
#include "stream/wire/record.h"

typedef struct Stream Stream;

/* How far one partition must be kept for the tables on its topic. */
typedef struct {
    int64_t offset;  /* the lowest that a table still needs; INT64_MAX if there is no table */
    char table[128]; /* which table that is, for messages */
    int64_t archived_offset; /* the highest that a table has committed */
} TableHold;

/* Fills in `holds`, one for each partition, which come with INT64_MAX. It is called on any thread,
 * from stream_open until stream_close returns, and must not use the stream. If it fails, nothing is
 * deleted. */
typedef Status (*TableHoldLookup)(void *context, const char *topic, Uuid incarnation,
                                  int32_t partition_count, TableHold *holds, Error *error);

/* Zeroed fields mean the defaults. Strings are copied. */
typedef struct {
    /* librdkafka's settings. With any, the stream is a Kafka cluster, which is first reached by the
     * first request, and the fields from `data_directory` on are not used. */
    Properties kafka;
    int64_t patience_us; /* roughly the most that a request waits for a cluster */

    const char *data_directory; /* created if need be */
    /* HOST:PORT makes this process the server: it takes the log from a temporary owner, keeps it
     * and listens there. With NULL it uses the present owner, and is the owner if there is none. */
    const char *listen;
    struct Gate *gate; /* with `listen`: stream/broker/gate.h. It must outlast the stream. */
    /* For the broker, whenever this process is the owner. */
    bool refuses_auto_create;
    int32_t default_partitions;
    TopicPresets presets;
    int32_t min_insync_replicas;
    TableHoldLookup table_hold; /* NULL: no table holds anything */
    void *table_hold_context;
} StreamOptions;

/* STATUS_CONFLICT if `listen` is set and another server has the data directory. */
MUST_CHECK Status stream_open(const StreamOptions *options, Stream **stream, Error *error);
/* Close readers and producers first. Takes NULL. */
void stream_close(Stream *stream);

/* What a stream can do. */
typedef struct {
    bool holds_retention;   /* it deletes nothing that a table or a holding group still needs */
    bool shares_partitions; /* among workers, through a consumer group */
    bool replicates;        /* it may have several brokers, and a partition several copies */
    bool has_transactions;
    bool fits_segments;  /* to a topic's retention by itself, as Kafka does not */
    bool lists_segments; /* when asked, in a request of Varve's own */
    bool takes_batches;  /* through batch_link.h */
} StreamTraits;

const StreamTraits *stream_traits(const Stream *stream);

typedef struct {
    int64_t start_offset;
    int64_t end_offset; /* the high watermark, or where the first open transaction begins */
    bool is_stopped;    /* by damage or for want of a leader, so that the offsets are unknown */
} PartitionRange;

typedef struct {
    const char *name;
    Uuid incarnation; /* differs after the topic has been deleted and created again */
    const PartitionRange *partitions;
    int32_t partition_count;
} TopicState;

/* STATUS_NOT_FOUND if there is no such topic. A stopped partition is an error that says why. */
MUST_CHECK Status stream_topic_state(Stream *stream, const char *topic, Arena *arena,
                                     TopicState *state, Error *error);
/* The same, for a caller that can go on without the stopped partitions. */
MUST_CHECK Status stream_topic_survey(Stream *stream, const char *topic, Arena *arena,
                                      TopicState *state, Error *error);
/* The same without `partitions`, and so without waiting for any leader. */
MUST_CHECK Status stream_topic_outline(Stream *stream, const char *topic, Arena *arena,
                                       TopicState *state, Error *error);
/* The first record at or after `timestamp_ms`, or the end offset if there is none. */
MUST_CHECK Status stream_offset_at_time(Stream *stream, const char *topic, int32_t partition,
                                        int64_t timestamp_ms, int64_t *offset, Error *error);

/* The same for each partition of `topic`, in order. */
MUST_CHECK Status stream_offsets_at_time(Stream *stream, const TopicState *topic,
                                         int64_t timestamp_ms, int64_t *offsets, Error *error);

typedef struct StreamReader StreamReader;

/* One partition's offsets [first_offset, next_offset), following on from its last chunk. Offsets
 * without a record were not delivered (markers, aborted or compacted records) or, in a chunk
 * with `is_gap`, had left the topic before they could be read. */
typedef struct {
    int32_t partition;
    int64_t first_offset;
    int64_t next_offset;
    bool is_gap;
    const Record *records;
    size_t record_count;
    const uint8_t *bytes_end; /* of the one buffer that holds the records' bytes */
} StreamChunk;

/* Reads each partition `p` of this incarnation of the topic from `offsets[p]`; a negative offset
 * leaves the partition out. */
MUST_CHECK Status stream_reader_open(Stream *stream, const TopicState *topic,
                                     const int64_t *offsets, StreamReader **reader, Error *error);
MUST_CHECK Status stream_reader_open_partition(Stream *stream, const TopicState *topic,
                                               int32_t partition, int64_t offset,
                                               StreamReader **reader, Error *error);
/* The next chunk, of about a megabyte at most unless one batch is larger, and valid until the next
 * call. Partitions take turns. STATUS_END if nothing came within `timeout_us`; STATUS_CONFLICT if
 * the topic is gone or is another incarnation. STATUS_CORRUPT if `chunk->partition` can be read no
 * further; later calls go on with the others. */
MUST_CHECK Status stream_reader_next(StreamReader *reader, int64_t timeout_us, StreamChunk *chunk,
                                     Error *error);
/* Whether a flush should not wait for its window: retention is waiting only for a table's hold on
 * this topic or, where it cannot wait, is near a record that was read since the last flush. Cheap
 * enough to ask after every chunk. */
bool stream_reader_should_flush(StreamReader *reader);
/* Says that every chunk so far is in a flush. */
void stream_reader_note_flush(StreamReader *reader);
void stream_reader_close(StreamReader *reader);
