/* What a topic would lose at once under other retention settings. */
#pragma once

#include "jobs/plan/changes.h"
#include "stream/client/forecast.h"

typedef struct {
    RetentionLimits limits;  /* both off if cleanup.policy does not delete */
    const char *hold_groups; /* or NULL */
    int64_t hold_bytes;      /* -1 for no limit */
    bool is_compacted;
    int64_t uncompacted_ms; /* min.compaction.lag.ms */
    int64_t tombstone_ms;   /* delete.retention.ms */
    bool is_tiered;         /* so that its size cannot be seen */
} Keeping;

/* Fills in the change's deletion, which is nothing unless `wanted` keeps less than `present` in
 * some way, and adds notes. */
MUST_CHECK Status topic_deletion_find(const LiveState *live, const Settings *settings,
                                      Keeping present, Keeping wanted, Arena *arena, Change *change,
                                      Error *error);

/* Of limits that are -1 when off. */
static inline bool limit_is_lower(int64_t wanted, int64_t present) {
    return wanted >= 0 && (present < 0 || wanted < present);
}
