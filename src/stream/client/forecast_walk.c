#include "stream/client/forecast_walk.h"

#include <inttypes.h>

#include "stream/client/request.h"

/* Many walks end at their first batch, so fetches start small. */
enum { FIRST_FETCH_BYTES = 64 << 10, LARGEST_FETCH_BYTES = 4 << 20 };

Status batch_walk_open(BatchWalk *walk, Stream *stream, const char *topic, int32_t partition,
                       Error *error) {
    *walk = (BatchWalk){.stream = stream, .topic = topic, .partition = partition};
    MetadataTopic metadata;
    if (request_topic_metadata(stream, topic, &walk->fetched, &metadata, error) != STATUS_OK) {
        return error->status;
    }
    if ((size_t)partition >= metadata.partition_count) {
        return error_set(error, STATUS_UNAVAILABLE, "topic \"%s\" has only %zu partitions", topic,
                         metadata.partition_count);
    }
    walk->leader_id = metadata.partitions[partition].leader_id;
    return STATUS_OK;
}

void batch_walk_free(BatchWalk *walk) {
    arena_free(&walk->fetched);
}

void batch_walk_seek(BatchWalk *walk, int64_t offset, int64_t end_offset) {
    walk->offset = offset;
    walk->end_offset = end_offset;
    walk->rest = (Slice){0};
    walk->fetch_bytes = FIRST_FETCH_BYTES;
}

static bool starts_with_batch(Slice bytes, BatchHeader *header) {
    Error error;
    return bytes.size >= RECORD_BATCH_HEADER_BYTES &&
           record_batch_header(bytes, header, &error) == STATUS_OK &&
           header->size_bytes <= bytes.size;
}

static Slice after_batch(Slice bytes, const BatchHeader *header) {
    return slice_of(bytes.data + header->size_bytes, bytes.size - header->size_bytes);
}

static Status fetch(BatchWalk *walk, int32_t max_bytes, Error *error) {
    arena_free(&walk->fetched);
    walk->rest = (Slice){0};
    FetchTopic topic = {walk->topic, &(FetchPartition){walk->partition, walk->offset, max_bytes},
                        1};
    FetchRequest request = {.max_bytes = max_bytes, .topics = &topic, .topic_count = 1};
    FetchResponse response;
    if (request_send(walk->stream, (StreamCall){API_FETCH, walk->leader_id, &request, &response},
                     &walk->fetched, error) != STATUS_OK ||
        request_outcome(response.error_code, NULL, "topic", walk->topic, error) != STATUS_OK) {
        return error->status;
    }
    /* A broker that throttles answers with no topic. */
    if (response.topic_count != 1 || response.topics[0].partition_count != 1) {
        return STATUS_OK;
    }
    const FetchedPartition *fetched = &response.topics[0].partitions[0];
    walk->rest = fetched->records.bytes;
    walk->is_cut_short = walk->rest.size < (size_t)max_bytes;
    return fetched->error_code == KAFKA_OFFSET_OUT_OF_RANGE
               ? STATUS_OK
               : request_outcome(fetched->error_code, NULL, "topic", walk->topic, error);
}

/* Whole batches that fill a fetch may or may not end a segment. One more byte tells. */
static Status refill(BatchWalk *walk, Error *error) {
    if (fetch(walk, walk->fetch_bytes, error) != STATUS_OK) {
        return error->status;
    }
    walk->fetch_bytes = MIN_OF(walk->fetch_bytes * 4, LARGEST_FETCH_BYTES);
    Slice left = walk->rest;
    BatchHeader header;
    while (starts_with_batch(left, &header)) {
        left = after_batch(left, &header);
    }
    return walk->rest.size > 0 && left.size == 0 && !walk->is_cut_short
               ? fetch(walk, (int32_t)walk->rest.size + 1, error)
               : STATUS_OK;
}

Status batch_walk_next(BatchWalk *walk, Error *error) {
    if (walk->offset >= walk->end_offset) {
        return STATUS_END;
    }
    if (!starts_with_batch(walk->rest, &walk->batch) && refill(walk, error) != STATUS_OK) {
        return error->status;
    }
    if (!starts_with_batch(walk->rest, &walk->batch) || walk->batch.next_offset <= walk->offset) {
        return error_set(error, STATUS_LIMIT,
                         "topic \"%s\" partition %d gave nothing at offset %" PRId64, walk->topic,
                         walk->partition, walk->offset);
    }
    walk->rest = after_batch(walk->rest, &walk->batch);
    walk->offset = walk->batch.next_offset;
    walk->ends_segment =
        walk->offset >= walk->end_offset || (walk->rest.size == 0 && walk->is_cut_short);
    return STATUS_OK;
}
