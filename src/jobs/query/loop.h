/* One of a query's loops over a source. The inner loop of a join, or that of a correlated subquery,
 * is started over and over. It scans afresh, with pruning, until that has cost as much as a join
 * index would, and then builds one. */
#pragma once

#include "jobs/query/join_index.h"

enum { LOOP_MAX_TERMS = 16 };

/* A condition whose value is not known until the loop starts. */
typedef struct {
    ConditionKind kind;
    int32_t field;
    int argument; /* the position of its value, or -1 */
    bool is_list;
    bool varies; /* from start to start, as far as has been seen */
} Term;

typedef struct Loop {
    TableSource *source;
    Term terms[LOOP_MAX_TERMS];
    size_t term_count;
    uint64_t used_columns; /* as SQLite's colUsed: the last bit stands for all later columns too */
    bool is_done;

    int64_t start_count;
    bool *wanted;
    Scan scan;
    JoinIndex *index; /* of the rows that satisfy the terms that do not vary; or NULL */
    Condition first[LOOP_MAX_TERMS];
    Condition current[LOOP_MAX_TERMS];
    Buffer encoded;
    Arena first_arena;
    Arena current_arena;
} Loop;

/* Frees what it holds, not the Loop itself. */
void loop_free(Loop *loop);
/* Each moves to a row or sets `is_done`. */
MUST_CHECK Status loop_start(Loop *loop, sqlite3_value **arguments, Error *error);
MUST_CHECK Status loop_next(Loop *loop, Error *error);
void loop_result_column(const Loop *loop, sqlite3_context *context, int column);
MUST_CHECK Status loop_result_encoded(Loop *loop, sqlite3_context *context, Error *error);
int64_t loop_row_id(const Loop *loop);
