/* When the log itself applies retention. */
#pragma once

#include "stream/log/partition.h"

/* A batch that has been accepted, and is about to be written. */
typedef struct {
    int64_t size_bytes;
    bool joins_last_segment;
} Incoming;

/* These three are for the partition's writer. The first tells it that `unsynced_bytes` more make
 * the oldest segment due by size. It then syncs, and has that segment go before it writes on, so
 * that the partition never passes retention.bytes by more than a segment. */
bool retention_is_near(Partition *partition, int64_t unsynced_bytes);
void retention_make_room(Partition *partition, Incoming incoming);
void retention_after_append(Partition *partition);

/* As log_apply_retention, but asks for no holds and waits for no writer unless something is due. */
void retention_apply_if_due(LogTopic *topic);
