/* When the log itself applies retention. */
#pragma once

#include "stream/log/partition.h"

/* These two are for the partition's writer. The first tells it to sync now, because
 * `unsynced_bytes` more make the oldest segment due by size. */
bool retention_is_near(Partition *partition, int64_t unsynced_bytes);
void retention_after_append(Partition *partition);

/* As log_apply_retention, but asks for no holds and waits for no writer unless something is due. */
void retention_apply_if_due(LogTopic *topic);
