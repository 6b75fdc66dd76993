/* One term of a WHERE clause, in a form that can rule out rows from their bounds alone. It may
 * let through too much but never too little, since SQLite checks the term again. The exception is a
 * long or a time that is compared with a constant: there condition_matches_cell has the last word.
 */
#pragma once

#include <sqlite3.h>

#include "base/arena.h"
#include "format/columns/batch.h"
#include "format/parquet/statistics.h"
#include "table/part/tile.h"

typedef enum {
    CONDITION_ANYTHING, /* the term is of no use for ruling out */
    CONDITION_EQUAL,    /* to one of the operands, of which there may be none */
    CONDITION_LESS,
    CONDITION_AT_MOST,
    CONDITION_GREATER,
    CONDITION_AT_LEAST,
    CONDITION_NULL,
    CONDITION_NOT_NULL,
    CONDITION_IN_BOX,
} ConditionKind;

/* Text in a column of bytes; otherwise a number, wide enough for any long or double. */
typedef struct {
    long double number;
    Slice text;
} Operand;

typedef struct {
    ConditionKind kind;
    int32_t field;
    const Operand *operands; /* ascending */
    size_t operand_count;
    TileBox box;
} Condition;

typedef struct {
    const Condition *items;
    size_t count;
} ConditionList;

/* The term `field <kind> value`. With `is_list`, `value` is a list as sqlite3_vtab_in gives it. */
Condition condition_new(ConditionKind kind, const Schema *schema, int32_t field,
                        sqlite3_value *value, bool is_list, Arena *arena);
bool condition_is_same(const Condition *a, const Condition *b);

/* Whether any of the rows that the statistics describe may satisfy it. */
bool condition_may_match(const Condition *condition, ColumnType type,
                         const ValueStatistics *statistics);
/* The same for one cell, from a column of that type. */
bool condition_matches_cell(const Condition *condition, ColumnType type, const Column *column,
                            size_t row);

/* Both ends included; empty if `min_us` is the greater. */
typedef struct {
    int64_t min_us;
    int64_t max_us;
} TimeRange;

/* The times that the conditions leave open to the column `field`. */
TimeRange conditions_time_range(ConditionList conditions, int32_t field);
