/* What deleting a topic costs a table that has not archived all of it. */
#pragma once

#include "jobs/archive/archiver.h"

/* The records of `topic` that `table` has yet to archive. Stopped partitions count as empty. */
MUST_CHECK Status topic_loss_count(Catalog *catalog, const Table *table, const TopicState *topic,
                                   int64_t *record_count, Error *error);
/* Once the topic is deleted: enters those offsets in the ledger as lost, and publishes the table.
 */
MUST_CHECK Status topic_loss_record(Store *store, Catalog *catalog, const Table *table,
                                    const TopicState *topic, Error *error);
