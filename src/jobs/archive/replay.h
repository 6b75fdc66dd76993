/* Judges a table's rejects again by its present definition. */
#pragma once

#include "base/text.h"
#include "jobs/archive/archiver.h"

typedef struct {
    int64_t replayed;
    int64_t still_rejected;
    int64_t rescued_values;
    Excerpt first_reason; /* of those still rejected */
} ReplayTotals;

/* Takes the reject files a round at a time (see replay_round.h), and then publishes. It needs no
 * lease, as a round that loses a race commits nothing, and no stream. A damaged file is logged and
 * passed over, and makes the result STATUS_CORRUPT. `totals` is what was committed, whatever the
 * result, or in a dry run what would be. */
MUST_CHECK Status replay_rejects(const ArchiveContext *context, const Table *table, bool is_dry_run,
                                 ArchiveProgress progress, ReplayTotals *totals, Error *error);
