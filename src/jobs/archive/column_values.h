/* What a retype or a drop does to the rows of a batch. Values fit the new type by the rules that
 * apply when a record is archived. */
#pragma once

#include "format/columns/batch.h"

typedef struct {
    int64_t converted; /* stay in the column */
    int64_t restored;  /* come from `_rest` into the column */
    int64_t displaced; /* go to `_rest` */
    int64_t dropped;   /* from the column */
    int64_t dropped_from_rest;
} ValueCounts;

/* Gives the column at `field`, which is no struct, a new type and id. Adds to `counts`. */
void column_values_retype(Batch *rows, int32_t field, ColumnType type, int32_t id,
                          ValueCounts *counts);
/* Takes the values of `schema`'s `field` out of `_rest`; `rows` need not have that field. */
void column_values_drop_from_rest(Batch *rows, const Schema *schema, int32_t field,
                                  ValueCounts *counts);
/* Takes the values of the column `path` out of `rows`, whether they are in a column or in `_rest`.
 * Fields that have no id yet go with them. */
void column_values_drop(Batch *rows, const char *path);
