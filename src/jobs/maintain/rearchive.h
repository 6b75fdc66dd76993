/* Archives the rows of damaged parts again from the topic.
 *
 * A part's offset ranges also hold records that are not its rows: those of other days, of other
 * parts of its day, rejects and tombstones. A first reading sifts these out, and what is left must
 * have the part's row count and digest of offsets. Only then does a second reading write it.
 *
 * `parts` are of one day and one incarnation. Several are taken as one where their rows cannot be
 * told apart. */
#pragma once

#include "jobs/maintain/rebuild.h"

/* Changes nothing. `*obstacle` is NULL if the topic gives exactly these rows, and otherwise says
 * why it does not. */
MUST_CHECK Status rearchive_check(VacuumTable *at, PartList parts, const char **obstacle,
                                  Error *error);
/* Writes as many parts as memory demands. `*schema`, which the caller frees, is what they were
 * written with. STATUS_UNAVAILABLE if the topic no longer gives the rows. */
MUST_CHECK Status rearchive_write(VacuumTable *at, PartList parts, NewParts *outputs,
                                  Schema *schema, Error *error);
