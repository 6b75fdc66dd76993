/* When a partition's tail is synced. A batch that somebody waits for is synced by its writer.
 * The others are left to the log's syncing threads, while the writer goes on. */
#pragma once

#include "stream/log/partition.h"

/* Takes the writer's lock, and leaves nothing unsynced. */
void sync_lock_writer(Partition *partition);

/* These two are for the writer. The first closes the tail, and applies retention to what that adds.
 * A failure stops the partition. */
Status sync_now(Partition *partition, Error *error);
void sync_soon(Partition *partition);
