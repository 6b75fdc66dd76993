/* The disk that the topics would take with other limits or counts, as while a repartition waits. */
#pragma once

#include "jobs/plan/changes.h"

/* The topic's figures with this retention.bytes, and the segments that it would then be given. */
SizingInput room_with_limit(const TopicPlan *topic, int64_t retention_bytes);
/* The plan's bound, with `input` in place of the figures of `topic`. */
int64_t room_total_with(const Plan *plan, const TopicPlan *topic, const SizingInput *input);

/* STATUS_CONFLICT if the topics would pass the allotment with `partitions` of `limit_bytes` each in
 * this one. */
MUST_CHECK Status room_check_growth(const Plan *plan, const char *name, int32_t partitions,
                                    int64_t limit_bytes, Error *error);
/* Refuses to begin repartitions whose wait would pass the allotment. Those under way get a note,
 * since only finishing gives the room back. */
void room_check_changes(const Plan *plan, ChangeSet *changes, Arena *arena);
