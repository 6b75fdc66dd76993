#include "jobs/archive/catch_up.h"

#include "base/fault.h"
#include "base/logging.h"
#include "stream/client/groups.h"
#include "table/catalog/publications.h"
#include "table/iceberg/publish.h"

static Status set_group(Stream *stream, Catalog *catalog, const Table *table, Arena *arena,
                        Error *error) {
    const TableDefinition *definition = &table->definition;
    const char *name = table_group_name(definition->project, definition->name, arena);
    TopicState topic;
    if (stream_topic_outline(stream, definition->topic, arena, &topic, error) != STATUS_OK) {
        return error->status;
    }
    int64_t *offsets = arena_zeroed(arena, (size_t)topic.partition_count, sizeof *offsets);
    if (catalog_load_published_positions(catalog, table->id, topic.incarnation,
                                         topic.partition_count, offsets, error) != STATUS_OK) {
        return error->status;
    }
    GroupState group;
    if (stream_describe_group(stream, name, arena, &group, error) == STATUS_OK &&
        memcmp(group_offsets_in(&group, &topic, arena), offsets,
               (size_t)topic.partition_count * sizeof *offsets) == 0) {
        return STATUS_OK;
    }
    return stream_commit_offsets(stream, name, &topic, offsets, error);
}

Status table_catch_up(const ArchiveContext *context, Catalog *catalog, const Table *table,
                      CatchUpMode mode, Error *error) {
    Status status = mode == CATCH_UP_AND_MEND
                        ? iceberg_mend(context->store, catalog, table, error)
                        : iceberg_publish(context->store, catalog, table, error);
    if (status != STATUS_OK ||
        fault_check("publish.group", table->definition.name, error) != STATUS_OK) {
        return error->status;
    }
    Arena arena = {0};
    status = set_group(context->stream, catalog, table, &arena, error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        logging_write(LOG_LEVEL_WARNING, "archiver",
                      "the consumer group of table \"%s\" is behind: %s", table->definition.name,
                      error->message);
    }
    arena_free(&arena);
    return STATUS_OK;
}

void table_catch_up_or_warn(const ArchiveContext *context, Catalog *catalog, const Table *table) {
    Error error;
    if (table_catch_up(context, catalog, table, CATCH_UP_CHANGES, &error) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, "archiver", &error);
    }
}
