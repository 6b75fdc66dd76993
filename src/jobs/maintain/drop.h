/* `table drop`. References go before bytes: first the catalog's entries, in one commit that notes
 * the drop, then the Iceberg metadata, the parts, the rejects and the topic, and last that note. So
 * a drop that was cut short can be finished, and until then the name stays taken.
 *
 * Fault points, with the table's name as subject: drop.committed, drop.files, drop.topic. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/table_lease.h"
#include "table/catalog/drops.h"

typedef struct {
    DroppedTable table;
    int64_t table_id; /* 0 if only the files and the topic are left */
    TableTotals totals;
    const char *topic_sharer; /* a table for whose sake a topic that `import` made stays; or NULL */
} DropPlan;

/* STATUS_NOT_FOUND, with the nearest name as a hint. */
MUST_CHECK Status drop_plan(Catalog *catalog, const char *project, const char *name, Arena *arena,
                            DropPlan *plan, Error *error);
MUST_CHECK Status drop_apply(const ArchiveContext *context, const DropPlan *plan,
                             Cancellation cancellation, Error *error);
