/* The messages that carry records and offsets. */
#pragma once

#include "stream/wire/messages_common.h"

enum { ACKS_ALL = -1, ACKS_NONE = 0, ACKS_LEADER = 1 };

typedef struct {
    int32_t index;
    WireRecords records;
} ProducePartition;

typedef struct {
    const char *name;
    ProducePartition *partitions;
    size_t partition_count;
} ProduceTopic;

typedef struct {
    const char *transactional_id;
    int16_t acks;
    int32_t timeout_ms;
    ProduceTopic *topics;
    size_t topic_count;
} ProduceRequest;

typedef struct {
    int32_t index;
    const char *message;
} RecordError;

typedef struct {
    int32_t index;
    int16_t error_code;
    int64_t base_offset;
    int64_t append_time_ms; /* -1 unless the broker stamped the records */
    int64_t start_offset;
    RecordError *record_errors;
    size_t record_error_count;
    const char *error_message;
} ProducedPartition;

typedef struct {
    const char *name;
    ProducedPartition *partitions;
    size_t partition_count;
} ProducedTopic;

typedef struct {
    ProducedTopic *topics;
    size_t topic_count;
} ProduceResponse;

typedef struct {
    int32_t index;
    int64_t offset;
    int32_t max_bytes;
} FetchPartition;

typedef struct {
    const char *name;
    FetchPartition *partitions;
    size_t partition_count;
} FetchTopic;

typedef struct {
    int32_t max_wait_ms;
    int32_t min_bytes;
    int32_t max_bytes;
    int8_t isolation_level;
    int32_t session_id;
    FetchTopic *topics;
    size_t topic_count;
    const char *rack;
} FetchRequest;

typedef struct {
    int64_t producer_id;
    int64_t first_offset;
} AbortedTransaction;

typedef struct {
    int32_t index;
    int16_t error_code;
    int64_t high_watermark;
    int64_t last_stable_offset;
    int64_t start_offset;
    AbortedTransaction *aborted_transactions;
    size_t aborted_transaction_count;
    int32_t preferred_replica; /* the node to fetch from instead, or -1 */
    WireRecords records;
} FetchedPartition;

typedef struct {
    const char *name;
    FetchedPartition *partitions;
    size_t partition_count;
} FetchedTopic;

typedef struct {
    int16_t error_code;
    FetchedTopic *topics;
    size_t topic_count;
} FetchResponse;

enum { LIST_OFFSETS_LATEST = -1, LIST_OFFSETS_EARLIEST = -2, LIST_OFFSETS_MAX_TIMESTAMP = -3 };

typedef struct {
    int32_t index;
    int64_t timestamp_ms; /* or a LIST_OFFSETS_ constant */
} ListOffsetsPartition;

typedef struct {
    const char *name;
    ListOffsetsPartition *partitions;
    size_t partition_count;
} ListOffsetsTopic;

typedef struct {
    int8_t isolation_level;
    ListOffsetsTopic *topics;
    size_t topic_count;
} ListOffsetsRequest;

typedef struct {
    int32_t index;
    int16_t error_code;
    int64_t timestamp_ms;
    int64_t offset; /* -1 if no record is that late */
    int32_t leader_epoch;
} ListedPartition;

typedef struct {
    const char *name;
    ListedPartition *partitions;
    size_t partition_count;
} ListedTopic;

typedef struct {
    ListedTopic *topics;
    size_t topic_count;
} ListOffsetsResponse;

typedef struct {
    const char *transactional_id;
} InitProducerIdRequest;

typedef struct {
    int16_t error_code;
    int64_t producer_id;
    int16_t producer_epoch;
} InitProducerIdResponse;

typedef struct {
    int32_t index;
    int32_t leader_epoch;
} EpochPartition;

typedef struct {
    const char *name;
    EpochPartition *partitions;
    size_t partition_count;
} EpochTopic;

typedef struct {
    EpochTopic *topics;
    size_t topic_count;
} OffsetForLeaderEpochRequest;

typedef struct {
    int16_t error_code;
    int32_t index;
    int32_t leader_epoch;
    int64_t end_offset;
} EpochEndPartition;

typedef struct {
    const char *name;
    EpochEndPartition *partitions;
    size_t partition_count;
} EpochEndTopic;

typedef struct {
    EpochEndTopic *topics;
    size_t topic_count;
} OffsetForLeaderEpochResponse;

typedef struct {
    int32_t index;
    int64_t offset; /* -1 for the high watermark */
} DeleteRecordsPartition;

typedef struct {
    const char *name;
    DeleteRecordsPartition *partitions;
    size_t partition_count;
} DeleteRecordsTopic;

typedef struct {
    DeleteRecordsTopic *topics;
    size_t topic_count;
    int32_t timeout_ms;
} DeleteRecordsRequest;

typedef struct {
    int32_t index;
    int64_t start_offset;
    int16_t error_code;
} TrimmedPartition;

typedef struct {
    const char *name;
    TrimmedPartition *partitions;
    size_t partition_count;
} TrimmedTopic;

typedef struct {
    TrimmedTopic *topics;
    size_t topic_count;
} DeleteRecordsResponse;

extern const WireLayout produce_request_layout, produce_response_layout, fetch_request_layout,
    fetch_response_layout, list_offsets_request_layout, list_offsets_response_layout,
    init_producer_id_request_layout, init_producer_id_response_layout,
    offset_for_leader_epoch_request_layout, offset_for_leader_epoch_response_layout,
    delete_records_request_layout, delete_records_response_layout;
