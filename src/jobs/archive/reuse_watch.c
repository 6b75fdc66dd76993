#include "jobs/archive/reuse_watch.h"

#include <inttypes.h>

#include "base/logging.h"
#include "stream/client/epochs.h"

Status reuse_report(Catalog *catalog, const Table *table, Reuse reuse, Error *error) {
    Arena scratch = {0};
    logging_write(LOG_LEVEL_ERROR, "archiver",
                  "table \"%s\", partition %d: %s; `varve consume --from %" PRId64 "` shows those",
                  table->definition.name, reuse.partition, reuse_text(&reuse, &scratch),
                  reuse.first_offset);
    arena_free(&scratch);
    return catalog_add_reuse(catalog, table->id, reuse, error);
}

Status reuse_watch_begin(ReuseWatch *watch, Catalog *catalog, Arena *arena, Error *error) {
    if (!stream_traits(watch->stream)->replicates) {
        return STATUS_OK;
    }
    const TopicState *topic = watch->topic;
    watch->epochs = arena_zeroed(arena, (size_t)topic->partition_count, sizeof *watch->epochs);
    return catalog_load_epochs(catalog, watch->table->id, topic->incarnation,
                               topic->partition_count, watch->epochs, error);
}

Status reuse_watch_check(const ReuseWatch *watch, Catalog *catalog, int32_t partition,
                         int64_t offset, Error *error) {
    if (watch->epochs == NULL || watch->epochs[partition] == NO_EPOCH) {
        return STATUS_OK;
    }
    Reuse reuse = {watch->topic->incarnation, partition, 0, offset};
    Status status = stream_epoch_end(watch->stream, watch->topic, partition,
                                     watch->epochs[partition], &reuse.first_offset, error);
    if (status != STATUS_OK || reuse.first_offset >= offset) {
        return status == STATUS_END ? STATUS_OK : status;
    }
    return reuse_report(catalog, watch->table, reuse, error);
}

Status reuse_watch_follow(ReuseWatch *watch, Catalog *catalog, const StreamReader *reader,
                          const StreamChunk *chunk, Error *error) {
    if (watch->epochs == NULL) {
        return STATUS_OK;
    }
    /* Any number of epochs may have ended within a gap. */
    int32_t epoch = chunk->is_gap ? NO_EPOCH : stream_reader_epoch(reader);
    if (!chunk->is_gap && epoch <= watch->epochs[chunk->partition]) {
        return STATUS_OK;
    }
    if (reuse_watch_check(watch, catalog, chunk->partition, chunk->first_offset, error) !=
        STATUS_OK) {
        return error->status;
    }
    watch->epochs[chunk->partition] = epoch;
    return catalog_store_epoch(catalog, watch->table->id, watch->topic->incarnation,
                               chunk->partition, epoch, error);
}
