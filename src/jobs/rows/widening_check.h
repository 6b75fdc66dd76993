/* Whether a table's long column may become a double column by itself. */
#pragma once

#include "format/columns/schema.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

#define WIDEN_MAX_BYTES GIB
#define WIDEN_WOULD_CHANGE "it holds an integer that a double would round"

/* Gives those of `parts` that have values of the column at `field`. STATUS_INVALID if one of the
 * values would change, and STATUS_LIMIT past WIDEN_MAX_BYTES of such parts. */
MUST_CHECK Status widening_check(Store *store, const Schema *schema, int32_t field, PartList parts,
                                 Arena *arena, PartList *with_values, Error *error);
