/* Some reject files of one incarnation, and what becomes of their records, committed as one.
 *
 * Whenever memory is full, and at the end, the rows and the remaining rejects are reserved and
 * written as a stage. The commit exchanges the input files for all the stages. So a record is a
 * reject before it and a row after it, and a round that fails at any step is simply forgotten.
 * The rejects that remain of each input go to a file of their own, as old as the input. A file in
 * which nothing changes is left as it is.
 *
 * Fault points: replay.reserved, flush.part, replay.written (these for each stage),
 * replay.committed. */
#pragma once

#include "base/map.h"
#include "jobs/archive/replay.h"

typedef struct ReplayRound ReplayRound;

MUST_CHECK Status replay_round_begin(const ArchiveContext *context, const Table *table,
                                     bool is_dry_run, ReplayRound **round, Error *error);
/* Accepts NULL. */
void replay_round_free(ReplayRound *round);

/* Always true for the first file. */
bool replay_round_has_room(const ReplayRound *round, const RejectFile *file);
/* `file` must outlive the round. `*is_unreadable` says that the failure is the file's own, and
 * has left the round as it was. */
MUST_CHECK Status replay_round_add(ReplayRound *round, const RejectFile *file, bool *is_unreadable,
                                   Error *error);
/* Adds to `totals` once it has happened. `settled` gains the id of each reject file that the round
 * has judged or written. STATUS_CONFLICT, from this or from adding, means: start again. */
MUST_CHECK Status replay_round_commit(ReplayRound *round, Map *settled, ReplayTotals *totals,
                                      Error *error);
