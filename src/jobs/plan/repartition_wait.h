/* Step (b) of a repartition. */
#pragma once

#include "jobs/plan/changes.h"
#include "table/catalog/repartitions.h"

/* `*waits_for` completes "waiting for ...", or is NULL once the limit may be lowered. `topic` need
 * not have its new partitions yet. */
MUST_CHECK Status repartition_find_wait(const LiveState *live, const Repartition *repartition,
                                        const TopicState *topic, TopicSettingValues settings,
                                        Arena *arena, const char **waits_for, Error *error);
