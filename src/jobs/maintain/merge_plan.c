#include "jobs/maintain/merge_plan.h"

#include <stdlib.h>

enum { QUIET_WINDOWS = 5, MAX_DOUBLINGS = 16 };

typedef struct {
    const PartRecord *record;
    Uuid incarnation;
    int64_t tier;
} Candidate;

static int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* 0 for parts that may be merged with each other. */
static int compare_kinds(const Candidate *a, const Candidate *b) {
    int order = memcmp(&a->incarnation, &b->incarnation, sizeof(Uuid));
    return order != 0 ? order : compare_integers(a->tier, b->tier);
}

static int by_kind_and_time(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    int order = compare_kinds(a, b);
    return order != 0 ? order : compare_integers(a->record - b->record, 0);
}

static int by_arrival(const void *left, const void *right) {
    const PartRecord *a = ((const Candidate *)left)->record;
    const PartRecord *b = ((const Candidate *)right)->record;
    int order = compare_integers(a->arrived_us, b->arrived_us);
    return order != 0 ? order : compare_integers(a->added_in, b->added_in);
}

/* How many candidates, from the first on, fit in one part. */
static size_t count_fitting(const Candidate *candidates, size_t count, MergeRules rules) {
    uint64_t size_bytes = 0;
    size_t taken = 0;
    for (; taken < MIN_OF(count, rules.max_inputs); taken++) {
        size_bytes += candidates[taken].record->part.data.size_bytes;
        if (size_bytes > rules.target_bytes || compare_kinds(candidates, &candidates[taken]) != 0) {
            break;
        }
    }
    return taken;
}

static PartList group_of(Candidate *candidates, size_t count, Arena *arena) {
    qsort(candidates, count, sizeof *candidates, by_arrival);
    Part *parts = arena_zeroed(arena, count, sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        parts[i] = candidates[i].record->part;
    }
    return (PartList){parts, count};
}

MergeGroups merge_plan_day(PartRecordList parts, MergeRules rules, Arena *arena) {
    Candidate *candidates = arena_zeroed(arena, parts.count, sizeof *candidates);
    size_t count = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const PartRecord *record = &parts.items[i];
        if (record->part.data.size_bytes < rules.target_bytes) {
            candidates[count++] = (Candidate){record, part_incarnation(&record->part),
                                              rules.is_finished ? 0 : record->merge_count};
        }
    }
    qsort(candidates, count, sizeof *candidates, by_kind_and_time);

    PartList *groups = arena_zeroed(arena, count / 2, sizeof *groups);
    MergeGroups plan = {.items = groups};
    for (size_t first = 0; first < count;) {
        size_t taken = count_fitting(candidates + first, count - first, rules);
        if (taken < (rules.is_finished ? 2 : MERGE_FAN_IN)) {
            first++;
            continue;
        }
        groups[plan.count++] = group_of(candidates + first, taken, arena);
        first += taken;
    }
    return plan;
}

/* The wait doubles with each merge, or a trickle of late rows would rewrite the day for each. */
bool merge_day_is_quiet(PartRecordList parts, int64_t flush_window_us, int64_t now_us) {
    int64_t arrived_us = 0;
    int64_t merge_count = 0;
    for (size_t i = 0; i < parts.count; i++) {
        arrived_us = MAX_OF(arrived_us, parts.items[i].arrived_us);
        merge_count = MAX_OF(merge_count, parts.items[i].merge_count);
    }
    int64_t wait_us = QUIET_WINDOWS * MAX_OF(flush_window_us, US_PER_SECOND)
                      << MIN_OF(merge_count, MAX_DOUBLINGS);
    return now_us - arrived_us >= MIN_OF(wait_us, US_PER_DAY);
}
