/* What the partition vacuum will do to one table. Planning changes nothing. */
#pragma once

#include "jobs/maintain/repair.h"

/* Something in storage that may go. */
typedef struct {
    const char *path;
    uint64_t size_bytes;
    Uuid id;             /* of the part */
    int64_t day;         /* for an orphan */
    int64_t retired_in;  /* for a retired part */
    Uuid reservation_id; /* for a reserved path */
} Leftover;

typedef struct {
    Leftover *items;
    size_t count;
    size_t capacity;
} LeftoverList;

typedef struct {
    VacuumTable at;
    bool is_dropped; /* the table is a former one, and only orphans and strays are looked for */
    bool has_unfinished_drop;
    size_t live_count;
    DamageList damages;
    LeftoverList retired;   /* past the grace period; a snapshot may still list them */
    LeftoverList abandoned; /* the paths of stale reservations; NULL for one that has none */
    LeftoverList orphans;   /* parts' folders that the catalog does not know */
    LeftoverList remains;   /* what is left of lost parts */
    LeftoverList strays;    /* single files and empty folders */
    Finding *kept;          /* what is left alone, with the reason as its action */
    size_t kept_count;
    size_t kept_capacity;
} VacuumPlan;

/* `plan` arrives zeroed but for its job, its table and `is_dropped`. Free it either way.
 * STATUS_CORRUPT if the table's folder does not look like this catalog's. */
MUST_CHECK Status vacuum_plan_make(VacuumPlan *plan, Error *error);
/* The finding's texts must last as long as the plan. */
void vacuum_plan_keep(VacuumPlan *plan, Finding finding);
void vacuum_plan_free(VacuumPlan *plan);
/* Repairs, publishes and then deletes; a dry run only reports. Adds to `*lost_count`. */
MUST_CHECK Status vacuum_plan_apply(VacuumPlan *plan, size_t *lost_count, Error *error);
