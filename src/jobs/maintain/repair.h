/* Repair: for each damaged part the cheapest way back to its exact rows, and only where there is
 * none, its loss. New parts are reserved, written and swapped in, as a merge's are.
 *
 * Fault points, with the part's path as subject: repair.written, repair.committed. */
#pragma once

#include "jobs/maintain/rebuild.h"

typedef enum {
    REPAIR_GIVE_UP,
    REPAIR_FROM_DATA,
    REPAIR_FROM_INPUTS,
    REPAIR_FROM_TOPIC,
    REPAIR_ADOPT, /* a lost part whose data is back */
} RepairMethod;

typedef struct {
    PartRecord record;
    PartCondition condition;
    /* The rest is repair_plan's. */
    RepairMethod method;
    PartList inputs;      /* REPAIR_FROM_INPUTS */
    size_t joined_count;  /* so many of the next ones are repaired in one with this */
    const char *obstacle; /* REPAIR_GIVE_UP: why */
} Damage;

typedef struct {
    Damage *items;
    size_t count;
    size_t capacity;
} DamageList;

/* Changes nothing but the list, whose order too. */
MUST_CHECK Status repair_plan(VacuumTable *at, DamageList *damages, Error *error);
/* Carries out the plan, unless this is a dry run, and reports it. Adds to `*lost_count`. */
MUST_CHECK Status repair_apply(VacuumTable *at, const DamageList *damages, size_t *lost_count,
                               Error *error);
