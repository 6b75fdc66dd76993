/* Which of a day's parts to merge. No input or output.
 *
 * While rows still come for a day, only parts that have been through equally many merges are
 * merged, MERGE_FAN_IN or more at a time. So a row's third such merge takes 1,728 flushes, and a
 * day of 1,440 has two. A finished day is packed into parts of the target's size, which is a third;
 * the fourth is spare, for late rows or for parts that came out smaller than their inputs. */
#pragma once

#include "table/catalog/life_cycle.h"

enum { MERGE_FAN_IN = 12 };

typedef struct {
    uint64_t target_bytes; /* of the inputs' data files together */
    size_t max_inputs;
    bool is_finished;
} MergeRules;

typedef struct {
    const PartList *items; /* each of one incarnation, in the order they were committed */
    size_t count;
} MergeGroups;

/* `parts` are one day's live parts, oldest rows first. */
MergeGroups merge_plan_day(PartRecordList parts, MergeRules rules, Arena *arena);
/* Whether no rows have come for these parts for so long that no more are expected. */
bool merge_day_is_quiet(PartRecordList parts, int64_t flush_window_us, int64_t now_us);
