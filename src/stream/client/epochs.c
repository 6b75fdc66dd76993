#include "stream/client/epochs.h"

#include "stream/client/request.h"

int32_t stream_reader_epoch(const StreamReader *reader) {
    return reader->epoch;
}

static Status ask_leader(Stream *stream, const TopicState *topic, EpochPartition wanted,
                         Arena *scratch, int64_t *offset, Error *error) {
    MetadataTopic metadata = {0};
    if (request_topic_metadata(stream, topic->name, scratch, &metadata, error) != STATUS_OK) {
        return error->status;
    }
    if (!uuid_equal(metadata.id, topic->incarnation)) {
        return STATUS_END;
    }
    int32_t leader_id = (size_t)wanted.index < metadata.partition_count
                            ? metadata.partitions[wanted.index].leader_id
                            : ANY_NODE;
    if (leader_id < 0) {
        return request_outcome(KAFKA_LEADER_NOT_AVAILABLE, NULL, "topic", topic->name, error);
    }
    OffsetForLeaderEpochRequest request = {&(EpochTopic){topic->name, &wanted, 1}, 1};
    OffsetForLeaderEpochResponse response = {0};
    StreamCall call = {API_OFFSET_FOR_LEADER_EPOCH, leader_id, &request, &response};
    if (request_send(stream, call, scratch, error) != STATUS_OK) {
        return error->status;
    }
    if (response.topic_count != 1 || response.topics[0].partition_count != 1) {
        return STATUS_END;
    }
    const EpochEndPartition *found = response.topics[0].partitions;
    *offset = found->end_offset;
    return found->error_code == KAFKA_NONE && found->end_offset < 0
               ? STATUS_END
               : request_outcome(found->error_code, NULL, "topic", topic->name, error);
}

Status stream_epoch_end(Stream *stream, const TopicState *topic, int32_t partition, int32_t epoch,
                        int64_t *offset, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        Arena scratch = {0};
        status =
            ask_leader(stream, topic, (EpochPartition){partition, epoch}, &scratch, offset, error);
        arena_free(&scratch);
    } while (request_should_retry(stream, &retry, status));
    return status == STATUS_OK || status == STATUS_UNAVAILABLE ? status : STATUS_END;
}
