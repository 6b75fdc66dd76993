/* What a topic would lose at once under other retention settings. */
#pragma once

#include "jobs/plan/changes.h"
#include "stream/client/forecast.h"

typedef struct {
    RetentionLimits limits;  /* both off if cleanup.policy does not delete */
    const char *hold_groups; /* or NULL */
    bool is_compacted;
    bool is_tiered; /* so that its size cannot be seen */
} Keeping;

/* Nothing, unless `wanted` keeps less than `present` in some way. */
MUST_CHECK Status topic_deletion_find(const LiveState *live, const Settings *settings,
                                      const char *topic, Keeping present, Keeping wanted,
                                      Arena *arena, Deletion *deletion, Error *error);

/* Of limits that are -1 when off. */
static inline bool limit_is_lower(int64_t wanted, int64_t present) {
    return wanted >= 0 && (present < 0 || wanted < present);
}
