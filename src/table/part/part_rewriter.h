/* The one rewriter: streams a part into a new one, in about 24 MiB whatever its size. */
#pragma once

#include "format/columns/schema.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

typedef struct {
    const Table *table;
    const Part *input;
    /* The table's fields now, which the input may lack some of. */
    const Schema *schema;
    /* The same fields at the same positions, except that a long may have become a double with a
     * new id. */
    const Schema *target;
} PartRewrite;

/* `output` arrives with its id and path, and leaves complete. STATUS_INVALID, naming the field and
 * the value, if a value would change. After any failure the output has no manifest.
 * part_has_values (part_reader.h) tells cheaply whether a part needs rewriting for a field. */
MUST_CHECK Status part_rewrite(Store *store, const PartRewrite *rewrite, Arena *arena, Part *output,
                               Error *error);
