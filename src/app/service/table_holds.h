/* Tells the log's retention how far tables still need a partition: from their published offsets,
 * which is where a rebuilt catalog would go on. */
#pragma once

#include "config/settings.h"
#include "stream/client/stream.h"
#include "table/catalog/catalog.h"

typedef struct TableHolds TableHolds;

/* Opens a connection of its own to `catalog`. `settings` must last until they are replaced. */
MUST_CHECK Status table_holds_open(const Catalog *catalog, const Settings *settings,
                                   TableHolds **holds, Error *error);
void table_holds_replace_settings(TableHolds *holds, const Settings *settings);
/* Takes NULL. */
void table_holds_close(TableHolds *holds);

/* A TableHoldLookup whose context is a TableHolds. A table that is configured but not yet created
 * holds everything, so retention cannot get ahead of its creation. It fails, which holds
 * everything too, if the log is used to another catalog. */
MUST_CHECK Status table_holds_lookup(void *context, const char *topic, Uuid incarnation,
                                     int32_t partition_count, TableHold *found, Error *error);

/* The `find` of TopicPresets, with the same context, which has the settings now in force. */
void table_holds_find_preset(void *context, const char *topic, Arena *arena,
                             int32_t *partition_count, Properties *settings);
