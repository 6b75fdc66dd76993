/* SQLite looks for a cancellation only between steps, and one call of instr, replace, trim, LIKE,
 * GLOB or json_patch can take as long as the product of its arguments' sizes. These stand in for
 * them: they refuse a product that could take more than seconds, and leave the rest to SQLite.
 * `length` has a stand-in too, only so that measuring large texts can be stopped. */
#pragma once

#include "jobs/sql/sandbox.h"

typedef struct CostlyFunctions CostlyFunctions;

/* A refusal or a cancellation is left in `failure`. Returns SQLite's code, and sets `*functions`
 * either way. */
int costly_functions_register(sqlite3 *database, const SqlHost *host, Error *failure,
                              CostlyFunctions **functions);
/* Accepts NULL. The database must have been closed. */
void costly_functions_free(CostlyFunctions *functions);
