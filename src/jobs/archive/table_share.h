/* Which of a table's partitions are this worker's to archive. Workers settle that in a consumer
 * group, which only spares them each other's work: the catalog's offsets keep every record single
 * whatever the group says. */
#pragma once

#include "stream/client/membership.h"
#include "table/catalog/catalog.h"

/* Zeroed, it has not joined yet. */
typedef struct {
    Membership *membership;
    bool is_granted;
    int64_t warn_at_us;
} TableShare;

/* Joins if need be, and never waits. After SHARE_ENDING the next poll gives the partitions up. */
MUST_CHECK Status table_share_poll(TableShare *share, Stream *stream, const Table *table,
                                   ShareChange *change, Error *error);
/* Hands the partitions to the other workers, until the next poll. */
void table_share_leave(TableShare *share);
