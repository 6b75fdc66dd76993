/* Tables that have been dropped, and whose files and topic may still have to be removed. No table
 * can be created under such a name. */
#pragma once

#include "table/catalog/leases.h"

typedef struct {
    const char *project;
    const char *name;
    const char *topic;
    Uuid uuid;
    bool removes_topic;
} DroppedTable;

/* Removes everything that the catalog knows of the table, and notes `dropped`. STATUS_CONFLICT
 * unless the lease is still the caller's. */
MUST_CHECK Status catalog_drop_table(Catalog *catalog, int64_t table_id,
                                     const DroppedTable *dropped, const Lease *lease, Error *error);
/* STATUS_NOT_FOUND unless a drop of that name, in any letter case, is unfinished. */
MUST_CHECK Status catalog_find_drop(Catalog *catalog, const char *project, const char *name,
                                    Arena *arena, DroppedTable *dropped, Error *error);
MUST_CHECK Status catalog_finish_drop(Catalog *catalog, Uuid table_uuid, Error *error);
/* STATUS_EXISTS, with advice, while a drop of that name is unfinished. */
MUST_CHECK Status catalog_check_no_drop(Catalog *catalog, const char *project, const char *name,
                                        Error *error);
