/* Whether a table's long column may become a double column by itself. */
#pragma once

#include "format/columns/schema.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

#define WIDEN_MAX_BYTES GIB
#define WIDEN_TOO_LARGE "more than 1 GiB of parts would have to be rewritten"
#define WIDEN_WOULD_CHANGE "it holds an integer that a double would round"

/* STATUS_INVALID if a value that `parts` have of the column at `field` would change, and
 * STATUS_LIMIT if more than WIDEN_MAX_BYTES of them have any. */
MUST_CHECK Status widening_check(Store *store, const Schema *schema, int32_t field, PartList parts,
                                 Error *error);
