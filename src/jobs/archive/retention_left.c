#include "jobs/archive/retention_left.h"

#include "stream/client/retention_limits.h"

Status archive_retention_left(Stream *stream, Catalog *catalog, const Table *table,
                              int64_t *left_us, Error *error) {
    *left_us = INT64_MAX;
    if (stream_traits(stream)->holds_retention) {
        return STATUS_OK;
    }
    Arena arena = {0};
    TopicState topic = {0};
    Status status = stream_topic_survey(stream, table->definition.topic, &arena, &topic, error);
    int64_t *offsets = arena_zeroed(&arena, (size_t)topic.partition_count, sizeof *offsets);
    if (status == STATUS_OK) {
        status = catalog_load_positions(catalog, table->id, topic.incarnation,
                                        topic.partition_count, offsets, error);
    }
    if (status == STATUS_OK) {
        status = stream_retention_left(stream, &topic, offsets, left_us, error);
    }
    arena_free(&arena);
    return status;
}
