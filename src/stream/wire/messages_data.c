#include "stream/wire/messages_data.h"

/* clang-format off */
static const WireLayout produce_partition_layout = WIRE_LAYOUT(ProducePartition,
    WIRE_FIELD(ProducePartition, index),
    WIRE_FIELD(ProducePartition, records, .nullable = true));

static const WireLayout produce_topic_layout = WIRE_LAYOUT(ProduceTopic,
    WIRE_FIELD(ProduceTopic, name),
    WIRE_LIST(ProduceTopic, partitions, partition_count, produce_partition_layout));

const WireLayout produce_request_layout = WIRE_LAYOUT(ProduceRequest,
    WIRE_FIELD(ProduceRequest, transactional_id, .nullable = true),
    WIRE_FIELD(ProduceRequest, acks),
    WIRE_FIELD(ProduceRequest, timeout_ms),
    WIRE_LIST(ProduceRequest, topics, topic_count, produce_topic_layout));

static const WireLayout record_error_layout = WIRE_LAYOUT(RecordError,
    WIRE_FIELD(RecordError, index),
    WIRE_FIELD(RecordError, message, .nullable = true));

static const WireLayout produced_partition_layout = WIRE_LAYOUT(ProducedPartition,
    WIRE_FIELD(ProducedPartition, index),
    WIRE_FIELD(ProducedPartition, error_code),
    WIRE_FIELD(ProducedPartition, base_offset),
    WIRE_FIELD(ProducedPartition, append_time_ms),
    WIRE_FIELD(ProducedPartition, start_offset, .since = 5, .fallback = -1),
    WIRE_LIST(ProducedPartition, record_errors, record_error_count, record_error_layout,
              .since = 8),
    WIRE_FIELD(ProducedPartition, error_message, .since = 8, .nullable = true));

static const WireLayout produced_topic_layout = WIRE_LAYOUT(ProducedTopic,
    WIRE_FIELD(ProducedTopic, name),
    WIRE_LIST(ProducedTopic, partitions, partition_count, produced_partition_layout));

const WireLayout produce_response_layout = WIRE_LAYOUT(ProduceResponse,
    WIRE_LIST(ProduceResponse, topics, topic_count, produced_topic_layout),
    WIRE_UNUSED(throttle_ms, WIRE_INT32));

static const WireLayout fetch_partition_layout = WIRE_LAYOUT(FetchPartition,
    WIRE_FIELD(FetchPartition, index),
    WIRE_UNUSED(current_leader_epoch, WIRE_INT32, .since = 9, .fallback = -1),
    WIRE_FIELD(FetchPartition, offset),
    WIRE_UNUSED(last_fetched_epoch, WIRE_INT32, .since = 12, .fallback = -1),
    WIRE_UNUSED(start_offset, WIRE_INT64, .since = 5, .fallback = -1),
    WIRE_FIELD(FetchPartition, max_bytes));

static const WireLayout fetch_topic_layout = WIRE_LAYOUT(FetchTopic,
    WIRE_FIELD(FetchTopic, name),
    WIRE_LIST(FetchTopic, partitions, partition_count, fetch_partition_layout));

const WireLayout fetch_request_layout = WIRE_LAYOUT(FetchRequest,
    WIRE_UNUSED(replica_id, WIRE_INT32, .fallback = -1),
    WIRE_FIELD(FetchRequest, max_wait_ms),
    WIRE_FIELD(FetchRequest, min_bytes),
    WIRE_FIELD(FetchRequest, max_bytes),
    WIRE_FIELD(FetchRequest, isolation_level),
    WIRE_FIELD(FetchRequest, session_id, .since = 7),
    WIRE_UNUSED(session_epoch, WIRE_INT32, .since = 7, .fallback = -1),
    WIRE_LIST(FetchRequest, topics, topic_count, fetch_topic_layout),
    WIRE_UNUSED(forgotten_topics, WIRE_ARRAY, .items = &topic_partitions_layout, .since = 7),
    WIRE_FIELD(FetchRequest, rack, .since = 11));

static const WireLayout aborted_transaction_layout = WIRE_LAYOUT(AbortedTransaction,
    WIRE_FIELD(AbortedTransaction, producer_id),
    WIRE_FIELD(AbortedTransaction, first_offset));

static const WireLayout fetched_partition_layout = WIRE_LAYOUT(FetchedPartition,
    WIRE_FIELD(FetchedPartition, index),
    WIRE_FIELD(FetchedPartition, error_code),
    WIRE_FIELD(FetchedPartition, high_watermark),
    WIRE_FIELD(FetchedPartition, last_stable_offset),
    WIRE_FIELD(FetchedPartition, start_offset, .since = 5, .fallback = -1),
    WIRE_LIST(FetchedPartition, aborted_transactions, aborted_transaction_count,
              aborted_transaction_layout, .nullable = true),
    WIRE_FIELD(FetchedPartition, preferred_replica, .since = 11, .fallback = -1),
    WIRE_FIELD(FetchedPartition, records, .nullable = true));

static const WireLayout fetched_topic_layout = WIRE_LAYOUT(FetchedTopic,
    WIRE_FIELD(FetchedTopic, name),
    WIRE_LIST(FetchedTopic, partitions, partition_count, fetched_partition_layout));

const WireLayout fetch_response_layout = WIRE_LAYOUT(FetchResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_FIELD(FetchResponse, error_code, .since = 7),
    WIRE_UNUSED(session_id, WIRE_INT32, .since = 7),
    WIRE_LIST(FetchResponse, topics, topic_count, fetched_topic_layout));

static const WireLayout list_offsets_partition_layout = WIRE_LAYOUT(ListOffsetsPartition,
    WIRE_FIELD(ListOffsetsPartition, index),
    WIRE_UNUSED(current_leader_epoch, WIRE_INT32, .since = 4, .fallback = -1),
    WIRE_FIELD(ListOffsetsPartition, timestamp_ms));

static const WireLayout list_offsets_topic_layout = WIRE_LAYOUT(ListOffsetsTopic,
    WIRE_FIELD(ListOffsetsTopic, name),
    WIRE_LIST(ListOffsetsTopic, partitions, partition_count, list_offsets_partition_layout));

const WireLayout list_offsets_request_layout = WIRE_LAYOUT(ListOffsetsRequest,
    WIRE_UNUSED(replica_id, WIRE_INT32, .fallback = -1),
    WIRE_FIELD(ListOffsetsRequest, isolation_level, .since = 2),
    WIRE_LIST(ListOffsetsRequest, topics, topic_count, list_offsets_topic_layout));

static const WireLayout listed_partition_layout = WIRE_LAYOUT(ListedPartition,
    WIRE_FIELD(ListedPartition, index),
    WIRE_FIELD(ListedPartition, error_code),
    WIRE_FIELD(ListedPartition, timestamp_ms),
    WIRE_FIELD(ListedPartition, offset),
    WIRE_FIELD(ListedPartition, leader_epoch, .since = 4, .fallback = -1));

static const WireLayout listed_topic_layout = WIRE_LAYOUT(ListedTopic,
    WIRE_FIELD(ListedTopic, name),
    WIRE_LIST(ListedTopic, partitions, partition_count, listed_partition_layout));

const WireLayout list_offsets_response_layout = WIRE_LAYOUT(ListOffsetsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 2),
    WIRE_LIST(ListOffsetsResponse, topics, topic_count, listed_topic_layout));

const WireLayout init_producer_id_request_layout = WIRE_LAYOUT(InitProducerIdRequest,
    WIRE_FIELD(InitProducerIdRequest, transactional_id, .nullable = true),
    WIRE_UNUSED(transaction_timeout_ms, WIRE_INT32, .fallback = -1),
    WIRE_UNUSED(producer_id, WIRE_INT64, .since = 3, .fallback = -1),
    WIRE_UNUSED(producer_epoch, WIRE_INT16, .since = 3, .fallback = -1));

const WireLayout init_producer_id_response_layout = WIRE_LAYOUT(InitProducerIdResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_FIELD(InitProducerIdResponse, error_code),
    WIRE_FIELD(InitProducerIdResponse, producer_id),
    WIRE_FIELD(InitProducerIdResponse, producer_epoch));

static const WireLayout epoch_partition_layout = WIRE_LAYOUT(EpochPartition,
    WIRE_FIELD(EpochPartition, index),
    WIRE_UNUSED(current_leader_epoch, WIRE_INT32, .fallback = -1),
    WIRE_FIELD(EpochPartition, leader_epoch));

static const WireLayout epoch_topic_layout = WIRE_LAYOUT(EpochTopic,
    WIRE_FIELD(EpochTopic, name),
    WIRE_LIST(EpochTopic, partitions, partition_count, epoch_partition_layout));

const WireLayout offset_for_leader_epoch_request_layout = WIRE_LAYOUT(OffsetForLeaderEpochRequest,
    WIRE_UNUSED(replica_id, WIRE_INT32, .since = 3, .fallback = -1),
    WIRE_LIST(OffsetForLeaderEpochRequest, topics, topic_count, epoch_topic_layout));

static const WireLayout epoch_end_partition_layout = WIRE_LAYOUT(EpochEndPartition,
    WIRE_FIELD(EpochEndPartition, error_code),
    WIRE_FIELD(EpochEndPartition, index),
    WIRE_FIELD(EpochEndPartition, leader_epoch),
    WIRE_FIELD(EpochEndPartition, end_offset));

static const WireLayout epoch_end_topic_layout = WIRE_LAYOUT(EpochEndTopic,
    WIRE_FIELD(EpochEndTopic, name),
    WIRE_LIST(EpochEndTopic, partitions, partition_count, epoch_end_partition_layout));

const WireLayout offset_for_leader_epoch_response_layout = WIRE_LAYOUT(OffsetForLeaderEpochResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(OffsetForLeaderEpochResponse, topics, topic_count, epoch_end_topic_layout));

static const WireLayout delete_records_partition_layout = WIRE_LAYOUT(DeleteRecordsPartition,
    WIRE_FIELD(DeleteRecordsPartition, index),
    WIRE_FIELD(DeleteRecordsPartition, offset));

static const WireLayout delete_records_topic_layout = WIRE_LAYOUT(DeleteRecordsTopic,
    WIRE_FIELD(DeleteRecordsTopic, name),
    WIRE_LIST(DeleteRecordsTopic, partitions, partition_count, delete_records_partition_layout));

const WireLayout delete_records_request_layout = WIRE_LAYOUT(DeleteRecordsRequest,
    WIRE_LIST(DeleteRecordsRequest, topics, topic_count, delete_records_topic_layout),
    WIRE_FIELD(DeleteRecordsRequest, timeout_ms));

static const WireLayout trimmed_partition_layout = WIRE_LAYOUT(TrimmedPartition,
    WIRE_FIELD(TrimmedPartition, index),
    WIRE_FIELD(TrimmedPartition, start_offset),
    WIRE_FIELD(TrimmedPartition, error_code));

static const WireLayout trimmed_topic_layout = WIRE_LAYOUT(TrimmedTopic,
    WIRE_FIELD(TrimmedTopic, name),
    WIRE_LIST(TrimmedTopic, partitions, partition_count, trimmed_partition_layout));

const WireLayout delete_records_response_layout = WIRE_LAYOUT(DeleteRecordsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(DeleteRecordsResponse, topics, topic_count, trimmed_topic_layout));
/* clang-format on */
