/* Archives one table, a step at a time, on whichever thread calls it.
 *
 * All its state is a cache of the catalog's. After any error it has forgotten what it gathered,
 * and its next step starts again from the catalog's offsets and schema. STATUS_CONFLICT says only
 * that those have changed, so that step can come at once. */
#pragma once

#include "jobs/archive/flusher.h"

typedef struct TableArchiver TableArchiver;

typedef enum { ARCHIVE_ALL_PARTITIONS, ARCHIVE_OWN_SHARE /* table_share.h */ } ArchiveScope;

/* Every `count`th partition, from `index` on. */
typedef struct {
    int32_t index;
    int32_t count;
} ArchiveLane;

static inline bool archive_lane_has(ArchiveLane lane, int32_t partition) {
    return partition % lane.count == lane.index;
}

/* `context` and `table` must outlive it. */
TableArchiver *table_archiver_new(const ArchiveContext *context, Flusher *flusher,
                                  const Table *table, ArchiveScope scope);
/* Before the first read: it is to act as if the topic had no other partitions. */
void table_archiver_keep_to_lane(TableArchiver *archiver, ArchiveLane lane);
/* Waits for a flush under way, and drops what is gathered. */
void table_archiver_free(TableArchiver *archiver);

/* Takes in one chunk, waiting up to `timeout_us` for it, and flushes if the memory is needed.
 * STATUS_END if there is nothing to do for now. */
MUST_CHECK Status table_archiver_read(TableArchiver *archiver, Catalog *catalog, int64_t timeout_us,
                                      Error *error);
/* Flushes if the window has ended or retention presses, and follows changes to the topic and
 * other workers' commits. `is_caught_up` says that the last read gave STATUS_END. */
MUST_CHECK Status table_archiver_tend(TableArchiver *archiver, Catalog *catalog, bool is_caught_up,
                                      Error *error);
/* Flushes, and waits for the commit. */
MUST_CHECK Status table_archiver_finish(TableArchiver *archiver, Catalog *catalog, Error *error);
/* Waits for a flush under way, and returns what has been committed since the last call. If that
 * flush has failed, its records are read again. */
ArchiveTotals table_archiver_take_totals(TableArchiver *archiver);
/* Follows changes to the topic and other workers' commits now. No flush may be under way. */
MUST_CHECK Status table_archiver_review(TableArchiver *archiver, Catalog *catalog, Error *error);
/* After an error: leaves its share to the other workers, until its next read. */
void table_archiver_step_aside(TableArchiver *archiver);

/* How many offsets up to `goal`'s ends are still to be read: all, before the first read, and -1
 * if the topic is another incarnation by now. */
int64_t table_archiver_offsets_left(const TableArchiver *archiver, const TopicState *goal);
/* After a read: whether no partition is another worker's. */
bool table_archiver_has_all_partitions(const TableArchiver *archiver);
/* Whether it has met a damaged partition, which it logs and goes on without. */
bool table_archiver_has_left_partitions_out(const TableArchiver *archiver);
/* Why the schema registry keeps it waiting, once that has failed a few times; or NULL. */
const Error *table_archiver_registry_failure(const TableArchiver *archiver);
/* That, or a damaged partition, or an error that no flush has succeeded since; or NULL. */
const Error *table_archiver_obstacle(const TableArchiver *archiver);
