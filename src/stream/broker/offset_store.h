/* The offsets that groups have committed. A thread of its own writes them, one sync for all that
 * wait, and only then do readers see them; so `retention.hold.groups` never lets go of a record
 * on account of a commit that a power cut could take back. Every call is safe from any thread. */
#pragma once

#include "stream/broker/offset_journal.h"
#include "stream/log/log.h"

typedef struct OffsetStore OffsetStore;

/* Blocks. Becomes the log's source of group holds until it is closed. */
MUST_CHECK Status offset_store_open(Log *log, OffsetStore **store, Error *error);
/* Blocks until every write is done. Takes NULL. */
void offset_store_close(OffsetStore *store);

typedef struct OffsetWrite OffsetWrite;

/* The caller owns it, and leaves it and the changes alone until `done` is called. */
struct OffsetWrite {
    const OffsetChange *changes;
    size_t change_count;
    void (*done)(void *context); /* on the store's thread */
    void *context;
    Status status;     /* result: STATUS_LIMIT if the store is full. Other failures are logged */
    OffsetWrite *next; /* the store's own */
};

/* Writes take effect in the order of these calls. */
void offset_store_write(OffsetStore *store, OffsetWrite *write);

/* False if the group has committed nothing there. */
bool offset_store_find(OffsetStore *store, const char *group, const LogTopic *topic,
                       int32_t partition, Arena *arena, GroupOffset *found);
/* Those of topics that still exist, by topic and partition. */
GroupOffset *offset_store_list(OffsetStore *store, const char *group, Arena *arena, size_t *count);
/* NULL if the group has no offsets. */
const char *offset_store_protocol_type(OffsetStore *store, const char *group, Arena *arena);
const char **offset_store_groups(OffsetStore *store, Arena *arena, size_t *count);
