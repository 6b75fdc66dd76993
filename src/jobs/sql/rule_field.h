/* What a reject rule sees of a JSON field that has no declared column. It is read from the record,
 * because an inferred column's type depends on which record happened to come first. */
#pragma once

#include <sqlite3.h>

#include "base/buffer.h"

/* The constants that a rule sets the field against. */
typedef struct {
    bool meets_number;
    bool meets_text;
} RuleFieldUse;

RuleFieldUse rule_field_use(const char *condition, const char *path);
/* Binds the value at `path`, in any letter case, of `record`, a valid JSON object. False if it is
 * absent or null. The binding may point into `record` and `scratch`. */
bool rule_field_bind(sqlite3_stmt *statement, int slot, Slice record, const char *path,
                     RuleFieldUse use, Buffer *scratch);
