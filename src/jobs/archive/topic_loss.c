#include "jobs/archive/topic_loss.h"

#include <inttypes.h>

#include "base/logging.h"
#include "table/iceberg/publish.h"

/* Each failed attempt means that an archiver flushed, and it has little left to flush. */
enum { MAX_ATTEMPTS = 10 };

static Status find_spans(Catalog *catalog, const Table *table, const TopicState *topic,
                         Arena *arena, LedgerSpanList *found, Error *error) {
    int64_t *offsets = arena_zeroed(arena, (size_t)topic->partition_count, sizeof *offsets);
    LedgerSpan *spans = arena_zeroed(arena, (size_t)topic->partition_count, sizeof *spans);
    *found = (LedgerSpanList){spans, 0};
    if (catalog_load_positions(catalog, table->id, topic->incarnation, topic->partition_count,
                               offsets, error) != STATUS_OK) {
        return error->status;
    }
    for (int32_t p = 0; p < topic->partition_count; p++) {
        const PartitionRange *range = &topic->partitions[p];
        if (!range->is_stopped && offsets[p] < range->end_offset) {
            spans[found->count++] = (LedgerSpan){.incarnation = topic->incarnation,
                                                 .partition = p,
                                                 .kind = LEDGER_LOST,
                                                 .first_offset = offsets[p],
                                                 .next_offset = range->end_offset};
        }
    }
    return STATUS_OK;
}

static int64_t count_records(LedgerSpanList spans) {
    int64_t count = 0;
    for (size_t i = 0; i < spans.count; i++) {
        count += spans.items[i].next_offset - spans.items[i].first_offset;
    }
    return count;
}

Status topic_loss_count(Catalog *catalog, const Table *table, const TopicState *topic,
                        int64_t *record_count, Error *error) {
    Arena arena = {0};
    LedgerSpanList spans;
    Status status = find_spans(catalog, table, topic, &arena, &spans, error);
    *record_count = count_records(spans);
    arena_free(&arena);
    return status;
}

static Status commit_spans(Catalog *catalog, const Table *table, LedgerSpanList spans,
                           Error *error) {
    Reservation reservation = {.id = uuid_random(), .table_id = table->id};
    FlushCommit commit = {.reservation_id = reservation.id,
                          .table_id = table->id,
                          .schema = &(Schema){0},
                          .spans = spans.items,
                          .span_count = spans.count};
    if (catalog_reserve(catalog, &reservation, NULL, error) != STATUS_OK ||
        catalog_commit_flush(catalog, &commit, error) != STATUS_OK) {
        return error->status;
    }
    logging_audit("topic", "table \"%s\" lost %" PRId64 " unarchived records with topic \"%s\"",
                  table->definition.name, count_records(spans), table->definition.topic);
    return STATUS_OK;
}

Status topic_loss_record(Store *store, Catalog *catalog, const Table *table,
                         const TopicState *topic, Error *error) {
    Status status = STATUS_CONFLICT;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && status == STATUS_CONFLICT; attempt++) {
        Arena arena = {0};
        LedgerSpanList spans;
        status = find_spans(catalog, table, topic, &arena, &spans, error);
        if (status == STATUS_OK && spans.count > 0) {
            status = commit_spans(catalog, table, spans, error);
        }
        arena_free(&arena);
    }
    if (status != STATUS_OK) {
        return error_prefix(
            error, "topic \"%s\" is deleted, but table \"%s\" has no record of what it lost",
            topic->name, table->definition.name);
    }
    return iceberg_publish(store, catalog, table, error);
}
