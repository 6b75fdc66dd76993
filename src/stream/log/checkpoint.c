#include "stream/log/checkpoint.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/logging.h"
#include "stream/log/partition.h"
#include "stream/wire/varint.h"

#define MAGIC "VARVECKP"

enum { VERSION = 1, MAGIC_BYTES = sizeof MAGIC - 1, CRC_BYTES = 4 };

/* Goes one way or the other, so that each list of fields is written down once. */
typedef struct {
    Buffer *out; /* NULL when reading */
    const uint8_t *at;
    const uint8_t *end;
    bool is_malformed;
} Coder;

static void code_number(Coder *coder, int64_t *value) {
    if (coder->out != NULL) {
        varint_append(coder->out, *value);
    } else if (!varint_read(&coder->at, coder->end, value)) {
        coder->is_malformed = true;
        *value = 0;
    }
}

static size_t code_count(Coder *coder, size_t count, size_t most) {
    int64_t value = (int64_t)count;
    code_number(coder, &value);
    coder->is_malformed |= (uint64_t)value > most;
    return coder->is_malformed ? 0 : (size_t)value;
}

static void code_segment(Coder *coder, Segment *segment) {
    int64_t *fields[] = {&segment->base_offset,      &segment->next_offset,
                         &segment->size_bytes,       &segment->max_timestamp_ms,
                         &segment->first_arrival_ms, &segment->last_arrival_ms,
                         &segment->index_count,      &segment->indexed_position};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        code_number(coder, fields[i]);
    }
}

static void code_producer(Coder *coder, Producer *producer) {
    int64_t *fields[] = {&producer->id, &producer->epoch, &producer->next_sequence,
                         &producer->last_arrival_ms};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        code_number(coder, fields[i]);
    }
    size_t count = code_count(coder, (size_t)producer->recent_count, PRODUCER_RECENT_BATCHES);
    if (coder->out == NULL) {
        producer->recent_count = (int64_t)count;
    }
    for (size_t i = 0; i < count; i++) {
        code_number(coder, &producer->recent[i].base_sequence);
        code_number(coder, &producer->recent[i].record_count);
        code_number(coder, &producer->recent[i].base_offset);
    }
}

static void code_partition(Coder *coder, Partition *partition) {
    bool is_reading = coder->out == NULL;
    code_number(coder, &partition->start_offset);
    code_number(coder, &partition->end_offset);
    size_t count = code_count(coder, partition->segment_count,
                              is_reading ? (size_t)(coder->end - coder->at) : INT64_MAX);
    if (is_reading && count > 0) {
        partition->segments = memory_zeroed(count, sizeof(Segment));
        partition->segment_count = partition->segment_capacity = count;
    }
    for (size_t i = 0; i < count; i++) {
        code_segment(coder, &partition->segments[i]);
    }
    count = code_count(coder, partition->producers.count, PRODUCERS_MAX);
    if (is_reading && count > 0) {
        partition->producers =
            (ProducerTable){memory_zeroed(count, sizeof(Producer)), count, count};
    }
    for (size_t i = 0; i < count; i++) {
        code_producer(coder, &partition->producers.items[i]);
    }
}

static char *path_of(const LogTopic *topic) {
    return string_format("%s/checkpoint", topic->directory);
}

static Status write_file(LogTopic *topic, Error *error) {
    int32_t count = topic->partition_count;
    int64_t *end_offsets = memory_zeroed((size_t)count, sizeof *end_offsets);
    Buffer bytes = {0};
    buffer_append_string(&bytes, MAGIC);
    varint_append(&bytes, VERSION);
    varint_append(&bytes, count);
    for (int32_t i = 0; i < count; i++) {
        pthread_mutex_lock(&topic->mutex);
        code_partition(&(Coder){.out = &bytes}, topic->partitions[i]);
        end_offsets[i] = topic->partitions[i]->end_offset;
        pthread_mutex_unlock(&topic->mutex);
    }
    uint32_t crc = htole32(checksum_crc32c(buffer_slice(&bytes)));
    buffer_append(&bytes, &crc, sizeof crc);
    char *path = path_of(topic);
    Status status = durable_file_write(path, buffer_slice(&bytes), DURABLE_REPLACE, error);
    for (int32_t i = 0; i < count && status == STATUS_OK; i++) {
        topic_partition(topic, i)->checkpointed_offset = end_offsets[i];
    }
    free(path);
    buffer_free(&bytes);
    free(end_offsets);
    return status;
}

static bool swap_staleness(LogTopic *topic, bool is_stale) {
    pthread_mutex_lock(&topic->mutex);
    bool was_stale = topic->is_checkpoint_stale;
    topic->is_checkpoint_stale = is_stale;
    pthread_mutex_unlock(&topic->mutex);
    return was_stale;
}

void checkpoint_write(LogTopic *topic) {
    pthread_mutex_lock(&topic->checkpoint_mutex);
    if (!topic->is_deleted && !topic->is_checkpoint_damaged && swap_staleness(topic, false)) {
        Error error;
        bool fails = write_file(topic, &error) != STATUS_OK;
        if (fails) {
            swap_staleness(topic, true);
        }
        if (fails && !topic->is_checkpoint_failing) {
            logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, &error);
        }
        topic->is_checkpoint_failing = fails;
    }
    pthread_mutex_unlock(&topic->checkpoint_mutex);
}

static bool is_intact(Slice bytes) {
    uint32_t crc;
    if (bytes.size < MAGIC_BYTES + CRC_BYTES || memcmp(bytes.data, MAGIC, MAGIC_BYTES) != 0) {
        return false;
    }
    memcpy(&crc, bytes.data + bytes.size - CRC_BYTES, CRC_BYTES);
    return le32toh(crc) == checksum_crc32c(slice_of(bytes.data, bytes.size - CRC_BYTES));
}

static Status parse(LogTopic *topic, const char *path, Slice bytes, Error *error) {
    if (!is_intact(bytes)) {
        return error_set(error, STATUS_CORRUPT, "%s does not match its CRC", path);
    }
    Coder coder = {.at = bytes.data + MAGIC_BYTES, .end = bytes.data + bytes.size - CRC_BYTES};
    int64_t version = 0;
    code_number(&coder, &version);
    if (version > VERSION) {
        return error_set(error, STATUS_UNSUPPORTED,
                         "%s has checkpoint format %" PRId64 ", and this Varve reads up to %d",
                         path, version, VERSION);
    }
    size_t count = code_count(&coder, 0, (size_t)topic->partition_count);
    for (size_t i = 0; i < count; i++) {
        Partition *partition = topic->partitions[i];
        code_partition(&coder, partition);
        partition->checkpointed_offset = partition->end_offset;
        for (size_t j = 0; j < partition->segment_count; j++) {
            partition->segments[j].inherited_bytes = partition->segments[j].size_bytes;
            partition->size_bytes += partition->segments[j].size_bytes;
        }
    }
    if (coder.is_malformed || coder.at != coder.end) {
        return error_set(error, STATUS_CORRUPT, "%s does not fit its topic", path);
    }
    return STATUS_OK;
}

Status checkpoint_load(LogTopic *topic, Error *error) {
    char *path = path_of(topic);
    Buffer bytes = {0};
    Status status = file_read_all(path, GIB, &bytes, error);
    if (status == STATUS_OK) {
        status = parse(topic, path, buffer_slice(&bytes), error);
    }
    buffer_free(&bytes);
    free(path);
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}
