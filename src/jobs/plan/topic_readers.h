/* Who reads a topic, and how far each has come. */
#pragma once

#include "jobs/plan/changes.h"

typedef struct {
    const char *kind; /* "group" or "table" */
    const char *name;
    int64_t *offsets; /* for each partition, the next that it needs; 0 where it has no offset */
    bool holds;       /* retention waits for it */
} TopicReader;

typedef struct {
    TopicReader *items;
    size_t count;
    size_t capacity;
    /* A group that has committed nothing and is rebalancing does not show what it reads. */
    const char *hidden_group;
} TopicReaders;

/* A group counts if it has an offset or a member on the topic, or is among `hold_groups`, which is
 * as in retention.hold.groups and may be NULL. With `settings`, so do the tables that are yet to be
 * created. */
MUST_CHECK Status topic_readers_find(const LiveState *live, const Settings *settings,
                                     const TopicState *topic, const char *hold_groups, Arena *arena,
                                     TopicReaders *readers, Error *error);

/* A partition's share of what may be read of a topic. */
int64_t live_scan_bytes(const LiveState *live, size_t partition_count);
