/* SQLite has no type for times, and a collation is lost on a function's result and cannot fail. So
 * a statement is read once more, to work out which expressions are times, and edited:
 *
 * - whatever is compared with a time is brought to the one spelling (see values.h);
 * - an IN of row values is hidden from SQLite's planner;
 * - a comparison of timewindow(t, ...) gains the bounds on `t` that follow from it;
 * - in_box is split in two (see functions.h).
 *
 * The last two change no result; they let a table skip what cannot match. */
#pragma once

#include "format/columns/schema.h"
#include "jobs/sql/tokens.h"

typedef enum {
    SQL_KIND_PLAIN,
    SQL_KIND_NULL,
    SQL_KIND_BOOL,
    SQL_KIND_STRING, /* a string column's value */
    SQL_KIND_TIME,
    SQL_KIND_MIXED_TIME,   /* a time in some rows, and in others what may spell one */
    SQL_KIND_TIME_OR_WORD, /* a time in some rows, and in others text that spells none */
    SQL_KIND_DATE_TEXT,    /* such as date() gives, which SQLite would take for its year */
    SQL_KIND_JULIAN_DAY,
} SqlKind;

/* The columns of the table of that name, or NULL. */
typedef const Schema *(*SqlTableFinder)(void *context, const char *name);

typedef struct {
    const char *sql;
    const SqlKind *kinds; /* of the result's columns */
    size_t column_count;
} Translation;

/* `tokens` are those of a query that SQLite has accepted, which also bounds its nesting.
 * STATUS_USAGE for a constant that should be a time and is not, or for arithmetic on a time. */
MUST_CHECK Status sql_translate(Tokens *tokens, SqlTableFinder find_table, void *context,
                                Arena *arena, Translation *translation, Error *error);
