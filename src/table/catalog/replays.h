/* The commit that turns rejects into rows. */
#pragma once

#include "table/catalog/catalog.h"

typedef struct {
    int64_t table_id;
    RejectFileList inputs; /* forgotten, which leaves their files to the rejects vacuum */
    /* Between them, a row or a new reject for each of the inputs' records. They have no spans. */
    const FlushCommit *stages;
    size_t stage_count;
} ReplayCommit;

/* Counts the rows as replayed. STATUS_CONFLICT, changing nothing, unless the table still has every
 * input, and each stage's reservation stands and its fields are current. Fault points, with
 * "replay" as subject: catalog.commit (before), catalog.commit.reply (after). */
MUST_CHECK Status catalog_commit_replay(Catalog *catalog, const ReplayCommit *commit, Error *error);
