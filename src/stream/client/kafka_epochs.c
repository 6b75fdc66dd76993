#include "stream/client/kafka_epochs.h"

#include <inttypes.h>

#include "base/logging.h"
#include "stream/client/request.h"

/* Where the epoch ends in the present leader's log; negative if that cannot be told. */
static int64_t find_epoch_end(Stream *stream, const char *topic, EpochPartition wanted,
                              Arena *scratch) {
    MetadataTopic metadata;
    OffsetForLeaderEpochRequest request = {&(EpochTopic){topic, &wanted, 1}, 1};
    OffsetForLeaderEpochResponse response;
    Error ignored;
    if (request_topic_metadata(stream, topic, scratch, &metadata, &ignored) != STATUS_OK ||
        (size_t)wanted.index >= metadata.partition_count ||
        request_send(stream,
                     (StreamCall){API_OFFSET_FOR_LEADER_EPOCH,
                                  metadata.partitions[wanted.index].leader_id, &request, &response},
                     scratch, &ignored) != STATUS_OK ||
        response.topic_count != 1 || response.topics[0].partition_count != 1) {
        return -1;
    }
    const EpochEndPartition *found = response.topics[0].partitions;
    return found->error_code == KAFKA_NONE ? found->end_offset : -1;
}

static void check_epoch_end(Stream *stream, const char *topic, const FetchedRun *run,
                            int32_t epoch) {
    Arena scratch = {0};
    int64_t end_offset =
        find_epoch_end(stream, topic, (EpochPartition){run->partition, epoch}, &scratch);
    arena_free(&scratch);
    if (end_offset >= 0 && end_offset < run->offset) {
        logging_write(LOG_LEVEL_ERROR, "stream",
                      "Kafka lost offsets %" PRId64 " to %" PRId64 " of topic \"%s\" partition %d "
                      "after they were read, and has given them to other records, which are passed "
                      "over; `varve consume --from %" PRId64 "` shows those",
                      end_offset, run->offset - 1, topic, run->partition, end_offset);
    }
}

void kafka_epochs_follow(Stream *stream, const char *topic, const FetchedRun *run, int32_t *epoch) {
    BatchHeader header;
    Error ignored;
    for (size_t at = 0; at < run->batches.size; at += header.size_bytes) {
        ASSERT(record_batch_header(slice_of(run->batches.data + at, run->batches.size - at),
                                   &header, &ignored) == STATUS_OK);
        if (at == 0 && *epoch >= 0 && header.leader_epoch != *epoch) {
            check_epoch_end(stream, topic, run, *epoch);
        }
        *epoch = header.leader_epoch;
    }
}
