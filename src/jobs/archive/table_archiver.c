#include "jobs/archive/table_archiver.h"

#include <stdlib.h>

#include "base/logging.h"
#include "jobs/archive/catch_up.h"
#include "jobs/archive/new_rows.h"
#include "jobs/archive/reject_file.h"
#include "jobs/archive/table_reading.h"

#define UNREADABLE_RETRY_US US_PER_MINUTE
/* With no flush to prove it, a failure is over once it has not come back for this long. */
#define QUIET_US (10 * US_PER_SECOND)
#define REVIEW_INTERVAL_US (2 * US_PER_SECOND)
/* Retention learns of a commit with a delay, during which it still asks for one. */
#define RETENTION_FLUSH_INTERVAL_US US_PER_SECOND

struct TableArchiver {
    const ArchiveContext *context;
    const Table *table;
    Flusher *flusher;
    FlushSlot slot;
    BudgetShare share;
    ArchiveScope scope;
    ArchiveLane lane;
    TableShare partitions;
    Reading reading;
    int64_t flushed_us;
    Error failure; /* STATUS_OK once it has been got over */
    int64_t failed_us;
    bool is_overdue; /* a flush failed, so the next one does not wait for a window */
    bool has_checked_rules;
};

TableArchiver *table_archiver_new(const ArchiveContext *context, Flusher *flusher,
                                  const Table *table, ArchiveScope scope) {
    TableArchiver *archiver = memory_zeroed(1, sizeof *archiver);
    archiver->context = context;
    archiver->table = table;
    archiver->flusher = flusher;
    archiver->scope = scope;
    archiver->lane = (ArchiveLane){.count = 1};
    budget_join(flusher_budget(flusher), &archiver->share);
    return archiver;
}

void table_archiver_keep_to_lane(TableArchiver *archiver, ArchiveLane lane) {
    ASSERT(archiver->reading.reader == NULL);
    archiver->lane = lane;
}

static void forget_reading(TableArchiver *archiver) {
    Error ignored;
    if (flusher_collect(archiver->flusher, &archiver->slot, &ignored) != STATUS_OK) {
        archiver->is_overdue = true;
    }
    reading_forget(&archiver->reading);
    budget_release(flusher_budget(archiver->flusher), &archiver->share);
}

void table_archiver_free(TableArchiver *archiver) {
    forget_reading(archiver);
    table_share_leave(&archiver->partitions);
    budget_leave(flusher_budget(archiver->flusher), &archiver->share);
    free(archiver);
}

/* Every public function ends here. */
static Status conclude(TableArchiver *archiver, Status status, Error *error) {
    if (status == STATUS_OK || status == STATUS_END) {
        return status;
    }
    archiver->is_overdue = true;
    forget_reading(archiver);
    if (status == STATUS_CONFLICT) {
        return error_prefix(error, "table \"%s\"", archiver->table->definition.name);
    }
    archiver->failure = *error;
    archiver->failed_us = clock_steady_us();
    return error_prefix(error, "cannot archive table \"%s\"", archiver->table->definition.name);
}

static Status collect_flush(TableArchiver *archiver, Error *error) {
    Status status = flusher_collect(archiver->flusher, &archiver->slot, error);
    if (status == STATUS_OK && archiver->flushed_us > archiver->failed_us) {
        archiver->failure.status = STATUS_OK;
    }
    return status;
}

/* A rule about a misspelled column would otherwise never match and never say so. */
static void warn_of_missing_rule_columns(TableArchiver *archiver) {
    RowBuilder *rows = archiver->reading.gathered.rows;
    if (archiver->has_checked_rules || row_builder_batch(rows)->row_count == 0) {
        return;
    }
    archiver->has_checked_rules = true;
    const char *column = NULL;
    for (size_t i = 0; (column = row_builder_missing_rule_column(rows, i)) != NULL; i++) {
        logging_write(LOG_LEVEL_WARNING, "archiver",
                      "a reject rule of table \"%s\" names column \"%s\", which no row has had",
                      archiver->table->definition.name, column);
    }
}

static Status start_flush(TableArchiver *archiver, Catalog *catalog, Error *error) {
    Reading *reading = &archiver->reading;
    Gathered *gathered = &reading->gathered;
    if (collect_flush(archiver, error) != STATUS_OK) {
        return error->status;
    }
    reading->granted_bytes = 0;
    if (gathered->offsets.is_empty) {
        Batch unused = row_builder_take(gathered->rows);
        batch_free(&unused);
        budget_release(flusher_budget(archiver->flusher), &archiver->share);
        return STATUS_OK;
    }
    warn_of_missing_rule_columns(archiver);
    Flush *flush = NULL;
    if (reading_check_not_overtaken(reading, catalog, archiver->table, error) != STATUS_OK ||
        flush_reserve(catalog, archiver->table, reading->topic.incarnation, gathered, &flush,
                      error) != STATUS_OK) {
        return error->status;
    }
    for (int32_t i = 0; i < reading->topic.partition_count; i++) {
        if (reading->flushed_offsets[i] >= 0) {
            reading->flushed_offsets[i] = gathered->offsets.partitions[i].span.next_offset;
        }
    }
    if (!reading->has_chunk) {
        stream_reader_note_flush(reading->reader);
    }
    flusher_submit(archiver->flusher, &archiver->slot, flush, &archiver->share);
    archiver->flushed_us = clock_steady_us();
    archiver->is_overdue = false;
    reading->gathered_since_us = archiver->flushed_us;
    return STATUS_OK;
}

/* Rows and rejects share the table's grant. STATUS_END if it must wait for more. */
static Status grow_grant(TableArchiver *archiver, Catalog *catalog, size_t size_bytes,
                         Error *error) {
    Reading *reading = &archiver->reading;
    Gathered *gathered = &reading->gathered;
    size_bytes = MAX_OF(size_bytes, reading->granted_bytes);
    BudgetAnswer answer = budget_grow(flusher_budget(archiver->flusher), &archiver->share,
                                      size_bytes, !gathered->offsets.is_empty);
    if (answer != BUDGET_GRANTED) {
        return answer == BUDGET_WAIT ? STATUS_END : start_flush(archiver, catalog, error);
    }
    reading->granted_bytes = size_bytes;
    row_builder_set_allowance(gathered->rows, size_bytes - gathered->reject_lines.size);
    return STATUS_OK;
}

/* Sets `*is_taken`, or leaves the record to be tried again. */
static Status take_reject(TableArchiver *archiver, Catalog *catalog, const Record *record,
                          const char *reason, bool *is_taken, Error *error) {
    Reading *reading = &archiver->reading;
    Gathered *gathered = &reading->gathered;
    size_t needed_bytes = row_builder_used_bytes(gathered->rows) + gathered->reject_lines.size +
                          reject_file_line_bound(record, reason);
    *is_taken = needed_bytes <= reading->granted_bytes;
    if (!*is_taken) {
        return grow_grant(archiver, catalog, needed_bytes + needed_bytes / 8, error);
    }
    reject_file_append(&gathered->reject_lines, archiver->table, reading->topic.incarnation,
                       reading->chunk.partition, record, clock_wall_us(), reason);
    row_builder_set_allowance(gathered->rows, reading->granted_bytes - gathered->reject_lines.size);
    offset_tally_rejected(&gathered->offsets, reading->chunk.partition, record->offset);
    return STATUS_OK;
}

static Status widen(TableArchiver *archiver, Catalog *catalog, Error *error) {
    if (collect_flush(archiver, error) != STATUS_OK) {
        return error->status;
    }
    RowBuilder *rows = archiver->reading.gathered.rows;
    const Field *field = &row_builder_batch(rows)->schema.fields[row_builder_field_to_widen(rows)];
    int32_t old_id = field->id;
    Status status = new_rows_widen(rows, catalog, archiver->context->store, archiver->table, error);
    if (field->id != old_id) {
        table_catch_up_or_warn(archiver->context, catalog, archiver->table);
    }
    return status;
}

/* However long the registry fails, the table only waits, and flushes what it has. */
static Status fetch_schema(TableArchiver *archiver) {
    Error *failure = &archiver->reading.registry_failure;
    failure->status = STATUS_OK;
    Status status = row_builder_fetch_schema(archiver->reading.gathered.rows,
                                             archiver->context->registry, failure);
    return status == STATUS_OK ? STATUS_OK : STATUS_END;
}

static Status take_records(TableArchiver *archiver, Catalog *catalog, Error *error) {
    Reading *reading = &archiver->reading;
    Gathered *gathered = &reading->gathered;
    const StreamChunk *chunk = &reading->chunk;
    Error rejection;
    Status status = STATUS_OK;
    while (reading->records_taken < chunk->record_count && status == STATUS_OK) {
        size_t added = row_builder_add_run(gathered->rows, chunk, reading->records_taken);
        if (added > 0) {
            reading->records_taken += added;
            offset_tally_archived(&gathered->offsets, chunk->partition,
                                  chunk->records[reading->records_taken - 1].offset, added);
        }
        if (reading->records_taken == chunk->record_count) {
            break;
        }
        const Record *record = &chunk->records[reading->records_taken];
        RowOutcome outcome = row_builder_add(gathered->rows, chunk->partition, record, &rejection);
        bool is_taken = outcome == ROW_ADDED || outcome == ROW_TOMBSTONE;
        if (LIKELY(outcome == ROW_ADDED)) {
            offset_tally_archived(&gathered->offsets, chunk->partition, record->offset, 1);
        } else if (outcome == ROW_TOMBSTONE) {
            offset_tally_tombstone(&gathered->offsets, chunk->partition, record->offset);
        } else if (outcome == ROW_REJECTED) {
            status = take_reject(archiver, catalog, record, rejection.message, &is_taken, error);
        } else if (outcome == ROW_NEEDS_WIDENING) {
            status = widen(archiver, catalog, error);
        } else if (outcome == ROW_NEEDS_SCHEMA) {
            status = fetch_schema(archiver);
        } else {
            status = grow_grant(
                archiver, catalog,
                row_builder_wanted_bytes(gathered->rows) + gathered->reject_lines.size, error);
        }
        reading->records_taken += is_taken;
    }
    return status;
}

static Status flush_and_wait(TableArchiver *archiver, Catalog *catalog, Error *error) {
    if (archiver->reading.reader == NULL) {
        return STATUS_OK;
    }
    if (start_flush(archiver, catalog, error) != STATUS_OK) {
        return error->status;
    }
    return collect_flush(archiver, error);
}

/* What was read from the topic as it was is archived first, since it may be nowhere else now. */
static Status follow_topic_change(TableArchiver *archiver, Catalog *catalog, Error *error) {
    if (flush_and_wait(archiver, catalog, error) != STATUS_OK) {
        return error->status;
    }
    return error_set(error, STATUS_CONFLICT, "topic \"%s\" has changed",
                     archiver->table->definition.topic);
}

/* `error` arrives holding the cause. */
static Status go_on_without_partition(TableArchiver *archiver, Catalog *catalog, Error *error) {
    Reading *reading = &archiver->reading;
    int32_t partition = reading->chunk.partition;
    reading->is_unreadable[partition] = true;
    reading->unreadable_since_us = clock_steady_us();
    reading->damage = *error;
    logging_write(LOG_LEVEL_ERROR, "archiver", "table \"%s\" goes on without partition %d: %s",
                  archiver->table->definition.name, partition, error->message);
    return reuse_watch_check(&reading->reuses, catalog, partition,
                             reading->gathered.offsets.partitions[partition].span.next_offset,
                             error);
}

/* STATUS_END while there is no share. One that ends is flushed first, so that the next worker finds
 * the catalog's offsets where this one stopped. */
static Status follow_share(TableArchiver *archiver, Catalog *catalog, Error *error) {
    ShareChange change;
    if (table_share_poll(&archiver->partitions, archiver->context->stream, archiver->table, &change,
                         error) != STATUS_OK) {
        return error->status;
    }
    if (change != SHARE_UNCHANGED) {
        if (flush_and_wait(archiver, catalog, error) != STATUS_OK) {
            return error->status;
        }
        forget_reading(archiver);
    }
    return archiver->partitions.is_granted ? STATUS_OK : STATUS_END;
}

static Status read_chunk(TableArchiver *archiver, Catalog *catalog, int64_t timeout_us,
                         Error *error) {
    Reading *reading = &archiver->reading;
    if (reading->reader == NULL &&
        reading_begin(reading, archiver->context->stream, catalog, archiver->table, archiver->lane,
                      archiver->partitions.membership, error) != STATUS_OK) {
        return error->status;
    }
    if (archiver->share.is_asked_to_flush && start_flush(archiver, catalog, error) != STATUS_OK) {
        return error->status;
    }
    if (!reading->has_chunk) {
        Status status = stream_reader_next(reading->reader, timeout_us, &reading->chunk, error);
        if (status == STATUS_CORRUPT) {
            return go_on_without_partition(archiver, catalog, error);
        }
        if (status != STATUS_OK) {
            return status == STATUS_CONFLICT ? follow_topic_change(archiver, catalog, error)
                                             : status;
        }
        if (reuse_watch_follow(&reading->reuses, catalog, reading->reader, &reading->chunk,
                               error) != STATUS_OK) {
            return error->status;
        }
        reading->has_chunk = true;
        reading->records_taken = 0;
    }
    OffsetTally *offsets = &reading->gathered.offsets;
    if (offsets->is_empty) {
        reading->gathered_since_us = clock_steady_us();
    }
    Status status = take_records(archiver, catalog, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (reading->chunk.is_gap) {
        offset_tally_lost(offsets, reading->chunk.partition, reading->chunk.next_offset);
    } else {
        offset_tally_advance(offsets, reading->chunk.partition, reading->chunk.next_offset);
    }
    reading->has_chunk = false;
    return STATUS_OK;
}

Status table_archiver_read(TableArchiver *archiver, Catalog *catalog, int64_t timeout_us,
                           Error *error) {
    Status status =
        archiver->scope == ARCHIVE_OWN_SHARE ? follow_share(archiver, catalog, error) : STATUS_OK;
    if (status == STATUS_OK) {
        status = read_chunk(archiver, catalog, timeout_us, error);
    }
    return conclude(archiver, status, error);
}

void table_archiver_step_aside(TableArchiver *archiver) {
    ASSERT(archiver->reading.reader == NULL);
    table_share_leave(&archiver->partitions);
}

static Status review(TableArchiver *archiver, Catalog *catalog, Error *error) {
    Reading *reading = &archiver->reading;
    if (reading_check_not_overtaken(reading, catalog, archiver->table, error) != STATUS_OK) {
        return error->status;
    }
    Arena arena = {0};
    TopicState now = {0};
    Status status =
        stream_topic_outline(archiver->context->stream, reading->topic.name, &arena, &now, error);
    bool is_same = now.partition_count == reading->topic.partition_count &&
                   uuid_equal(now.incarnation, reading->topic.incarnation);
    arena_free(&arena);
    reading->reviewed_us = clock_steady_us();
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        /* What is gathered can be flushed while the brokers are down, which the reader warns of. */
        return status == STATUS_UNAVAILABLE ? STATUS_OK : status;
    }
    return is_same ? STATUS_OK : follow_topic_change(archiver, catalog, error);
}

static bool is_flush_due(TableArchiver *archiver, bool is_caught_up) {
    const Reading *reading = &archiver->reading;
    if (reading->gathered.offsets.is_empty) {
        return false;
    }
    int64_t now_us = clock_steady_us();
    int64_t age_us = now_us - reading->gathered_since_us;
    if (age_us >= archiver->table->definition.flush_window_us ||
        (archiver->is_overdue && is_caught_up)) {
        return true;
    }
    return (is_caught_up || age_us >= RETENTION_FLUSH_INTERVAL_US) &&
           now_us - archiver->flushed_us >= RETENTION_FLUSH_INTERVAL_US &&
           stream_reader_should_flush(reading->reader);
}

static Status tend(TableArchiver *archiver, Catalog *catalog, bool is_caught_up, Error *error) {
    const Reading *reading = &archiver->reading;
    if (reading->reader == NULL || !flusher_is_idle(archiver->flusher, &archiver->slot)) {
        return STATUS_OK;
    }
    if (collect_flush(archiver, error) != STATUS_OK) {
        return error->status;
    }
    if (is_caught_up && !archiver->is_overdue &&
        clock_steady_us() - archiver->failed_us >= QUIET_US) {
        archiver->failure.status = STATUS_OK;
    }
    bool is_due = is_flush_due(archiver, is_caught_up);
    if (is_due && start_flush(archiver, catalog, error) != STATUS_OK) {
        return error->status;
    }
    if (reading->unreadable_since_us != 0 && reading->gathered.offsets.is_empty &&
        clock_steady_us() - reading->unreadable_since_us >= UNREADABLE_RETRY_US) {
        return error_set(error, STATUS_CONFLICT, "it is time to try every partition again");
    }
    if (is_due) {
        return STATUS_OK;
    }
    archiver->is_overdue &= !is_caught_up;
    return clock_steady_us() - reading->reviewed_us < REVIEW_INTERVAL_US
               ? STATUS_OK
               : review(archiver, catalog, error);
}

Status table_archiver_tend(TableArchiver *archiver, Catalog *catalog, bool is_caught_up,
                           Error *error) {
    return conclude(archiver, tend(archiver, catalog, is_caught_up, error), error);
}

Status table_archiver_finish(TableArchiver *archiver, Catalog *catalog, Error *error) {
    return conclude(archiver, flush_and_wait(archiver, catalog, error), error);
}

ArchiveTotals table_archiver_take_totals(TableArchiver *archiver) {
    Error error;
    if (collect_flush(archiver, &error) != STATUS_OK) {
        conclude(archiver, error.status, &error);
    }
    ArchiveTotals totals = archiver->slot.totals;
    archiver->slot.totals = (ArchiveTotals){0};
    return totals;
}

Status table_archiver_review(TableArchiver *archiver, Catalog *catalog, Error *error) {
    return archiver->reading.reader == NULL
               ? STATUS_OK
               : conclude(archiver, review(archiver, catalog, error), error);
}

bool table_archiver_has_all_partitions(const TableArchiver *archiver) {
    const Reading *reading = &archiver->reading;
    bool has_all = reading->reader != NULL;
    for (int32_t p = 0; p < reading->topic.partition_count && has_all; p++) {
        has_all = reading->flushed_offsets[p] >= 0 || !archive_lane_has(archiver->lane, p);
    }
    return has_all;
}

int64_t table_archiver_offsets_left(const TableArchiver *archiver, const TopicState *goal) {
    return reading_offsets_left(&archiver->reading, archiver->lane, goal);
}

bool table_archiver_has_left_partitions_out(const TableArchiver *archiver) {
    return archiver->reading.unreadable_since_us != 0;
}

const Error *table_archiver_registry_failure(const TableArchiver *archiver) {
    const Error *failure = &archiver->reading.registry_failure;
    return failure->status == STATUS_OK ? NULL : failure;
}

const Error *table_archiver_obstacle(const TableArchiver *archiver) {
    const Error *registry_failure = table_archiver_registry_failure(archiver);
    return archiver->failure.status != STATUS_OK              ? &archiver->failure
           : registry_failure != NULL                         ? registry_failure
           : table_archiver_has_left_partitions_out(archiver) ? &archiver->reading.damage
                                                              : NULL;
}
