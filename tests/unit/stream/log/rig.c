#include "stream/log/rig.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static Status collect_tables(void *context, const LogTopic *topic, LogHolds *holds, Error *error) {
    (void)topic;
    const Rig *rig = context;
    if (rig->is_catalog_down) {
        return error_set(error, STATUS_UNAVAILABLE, "the catalog is down");
    }
    if (rig->table_offset != INT64_MAX) {
        log_holds_add(holds, LOG_EVERY_PARTITION, "events", rig->table_offset);
    }
    return STATUS_OK;
}

static Status collect_group(void *context, const LogTopic *topic, const char *group,
                            int64_t *offsets, int32_t partition_count, Error *error) {
    (void)topic;
    (void)error;
    const Rig *rig = context;
    for (int32_t i = 0; i < partition_count; i++) {
        offsets[i] = strcmp(group, "billing") == 0 ? rig->group_offset : INT64_MAX;
    }
    return STATUS_OK;
}

void rig_prefer_memory(void) {
    if (access("/dev/shm", W_OK) == 0) {
        setenv("TMPDIR", "/dev/shm", 1);
    }
}

void rig_init(Rig *rig, const char *directory) {
    *rig = (Rig){.table_offset = INT64_MAX, .group_offset = -1};
    rig->options = (LogOptions){.directory = directory,
                                .table_holds = {collect_tables, rig},
                                .free_floor_bytes = 1,
                                .is_maintained_by_caller = true};
}

Status rig_try_open(Rig *rig, Error *error) {
    if (log_open(&rig->options, &rig->log, error) != STATUS_OK) {
        return error->status;
    }
    log_set_group_holds(rig->log, (GroupHoldSource){collect_group, rig});
    rig->topic = log_topic_acquire(rig->log, slice_of_string("t"));
    return STATUS_OK;
}

void rig_open(Rig *rig) {
    Error error;
    assert_ok(rig_try_open(rig, &error));
}

void rig_close(Rig *rig) {
    log_topic_release(rig->topic);
    log_close(rig->log);
    rig->topic = NULL;
    rig->log = NULL;
}

void rig_restart(Rig *rig) {
    rig_close(rig);
    rig_open(rig);
}

void rig_start(Rig *rig, const char *directory, int32_t partition_count, Properties settings) {
    Error error;
    rig_init(rig, directory);
    rig_open(rig);
    assert_ok(log_create_topic(rig->log, "t", partition_count, settings, LOG_APPLY, &error));
    rig->topic = log_topic_acquire(rig->log, slice_of_string("t"));
}

void rig_free(Rig *rig) {
    if (rig->log != NULL) {
        rig_close(rig);
    }
    arena_free(&rig->arena);
}

const char *rig_path(Rig *rig, const char *name) {
    Error error;
    DirectoryListing listing;
    const char *topics = arena_format(&rig->arena, "%s/topics", rig->options.directory);
    assert_ok(directory_list(topics, &rig->arena, &listing, &error));
    assert_int_equal(listing.count, 1);
    return arena_format(&rig->arena, "%s/%s/%s", topics, listing.names[0], name);
}

size_t rig_count_files(Rig *rig, const char *suffix) {
    Error error;
    DirectoryListing listing;
    assert_ok(directory_list(rig_path(rig, "0"), &rig->arena, &listing, &error));
    size_t count = 0;
    for (size_t i = 0; i < listing.count; i++) {
        count += strstr(listing.names[i], suffix) != NULL;
    }
    return count;
}

static void on_done(LogAppend *append) {
    sem_post(append->context);
}

void rig_launch_built(Rig *rig, Flight *flight, int32_t partition, bool waits_for_sync) {
    sem_init(&flight->is_done, 0, 0);
    flight->append = (LogAppend){.batch = buffer_slice(&flight->batch),
                                 .waits_for_sync = waits_for_sync,
                                 .done = on_done,
                                 .context = &flight->is_done};
    IdleWriters idle = {0};
    log_append(rig->topic, partition, &flight->append, &idle);
    log_wake_writers(&idle);
}

void rig_launch(Rig *rig, Flight *flight, Sending sending) {
    Arena arena = {0};
    int32_t count = MAX_OF(sending.record_count, 1);
    size_t value_bytes = sending.value_bytes == 0 ? 100 : sending.value_bytes;
    Record *records = arena_zeroed(&arena, (size_t)count, sizeof *records);
    for (int32_t i = 0; i < count; i++) {
        int64_t tag = sending.tag + i;
        records[i].value =
            slice_of(memcpy(arena_zeroed(&arena, value_bytes, 1), &tag, sizeof tag), value_bytes);
        records[i].timestamp_ms = sending.timestamp_ms;
    }
    flight->batch = (Buffer){0};
    batch_build(&flight->batch, (BatchRecipe){.records = records,
                                              .record_count = count,
                                              .is_idempotent = sending.producer_id != 0,
                                              .producer_id = sending.producer_id,
                                              .producer_epoch = sending.producer_epoch,
                                              .base_sequence = sending.sequence});
    arena_free(&arena);
    rig_launch_built(rig, flight, sending.partition, !sending.skips_sync);
}

LogAppend rig_await(Flight *flight) {
    sem_wait(&flight->is_done);
    sem_destroy(&flight->is_done);
    buffer_free(&flight->batch);
    return flight->append;
}

LogAppend rig_send(Rig *rig, Sending sending) {
    Flight flight;
    rig_launch(rig, &flight, sending);
    return rig_await(&flight);
}

void rig_fill(Rig *rig, int64_t batch_count) {
    int64_t first = rig_offsets(rig, 0).end_offset;
    Flight *flights = memory_zeroed((size_t)batch_count, sizeof *flights);
    for (int64_t i = 0; i < batch_count; i++) {
        rig_launch(rig, &flights[i], (Sending){.tag = first + i});
    }
    for (int64_t i = 0; i < batch_count; i++) {
        assert_int_equal(rig_await(&flights[i]).base_offset, first + i);
    }
    free(flights);
}

LogOffsets rig_offsets(Rig *rig, int32_t partition) {
    Error error;
    LogOffsets offsets;
    assert_ok(log_offsets(rig->topic, partition, &offsets, &error));
    return offsets;
}

PartitionFacts rig_facts(Rig *rig, int32_t partition) {
    Error error;
    PartitionFacts facts;
    assert_ok(log_partition_facts(rig->topic, partition, &facts, &error));
    return facts;
}

LogOffsets rig_check(Rig *rig, int32_t partition) {
    Error error;
    LogOffsets offsets = rig_offsets(rig, partition);
    LogRead read = {.partition = partition, .offset = offsets.start_offset, .max_bytes = 20000};
    Buffer bytes = {0};
    while (read.offset < offsets.end_offset) {
        bytes.size = 0;
        assert_ok(log_read(rig->topic, &read, &bytes, &error));
        assert_true(bytes.size > 0);
        BatchHeader header;
        for (size_t at = 0; at < bytes.size; at += header.size_bytes) {
            RecordCursor cursor;
            assert_ok(
                record_batch_check(slice_of(bytes.data + at, bytes.size - at), &header, &error));
            assert_in_range(read.offset, header.base_offset, header.next_offset - 1);
            assert_ok(record_cursor_open(&cursor, bytes.data + at, &header, NULL, &error));
            for (Record record; record_cursor_next(&cursor, &record, &error) == STATUS_OK;) {
                assert_memory_equal(record.value.data, &record.offset, sizeof record.offset);
            }
            read.offset = header.next_offset;
        }
    }
    buffer_free(&bytes);
    return offsets;
}
