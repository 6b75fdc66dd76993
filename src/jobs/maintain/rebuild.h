/* Repairs that need only storage: from a part's own data, or from the inputs of its merge. */
#pragma once

#include "jobs/maintain/vacuum_job.h"
#include "table/part/part_check.h"

/* Parts on their way into the table, under one reservation. A zeroed one is empty. */
typedef struct {
    Arena arena;
    Uuid reservation_id;
    Part *items;
    size_t count;
    size_t capacity;
} NewParts;

/* Reserves one more, and gives it its id, day and path. `*part` lasts until the next call. */
MUST_CHECK Status new_parts_add(const VacuumTable *at, NewParts *parts, int64_t day, Part **part,
                                Error *error);

/* Writes a damaged index and manifest again from sound data. Files never change, so `*is_done` is
 * false, and nothing is written, unless they come out exactly as they were. */
MUST_CHECK Status rebuild_in_place(const VacuumTable *at, const Part *part, PartCondition condition,
                                   bool *is_done, Error *error);
/* Adds new parts with the rows of `inputs`, of which only the data need be sound. */
MUST_CHECK Status rebuild_by_rewriting(const VacuumTable *at, PartList inputs, NewParts *parts,
                                       Error *error);
/* Adds a new part with the rows of `lost` if a column has been retyped since it was written, as
 * its values would otherwise read as null. */
MUST_CHECK Status rebuild_if_retyped(const VacuumTable *at, const Part *lost, NewParts *parts,
                                     Error *error);
/* Both: each of `inputs` is converted if it needs to be, and the others are merged. */
MUST_CHECK Status rebuild_from_inputs(const VacuumTable *at, PartList inputs, NewParts *parts,
                                      Error *error);

/* Finds retired parts with sound data that together hold exactly the rows of `merged`: the inputs
 * of its merge, or in their place theirs. None if there is no such set. */
MUST_CHECK Status rebuild_find_inputs(VacuumTable *at, const PartRecord *merged, PartList *inputs,
                                      Error *error);
