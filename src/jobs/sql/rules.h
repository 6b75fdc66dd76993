/* A table's `reject` rules, as prepared statements over one row of a batch. */
#pragma once

#include "config/table_definition.h"
#include "format/columns/batch.h"

typedef struct RuleSet RuleSet;

/* STATUS_USAGE for a rule that is not an SQL condition. A rule may name a column that the table
 * does not have yet, which is null until it appears. */
MUST_CHECK Status rule_set_new(const TableDefinition *definition, RuleSet **rules, Error *error);
void rule_set_free(RuleSet *rules);
/* Finds the rules' columns. Needed before the first row, and after any change to the schema. */
void rule_set_bind(RuleSet *rules, const Schema *schema);
/* The reason of the first rule that is true of the row, or fails on it; NULL if there is none.
 * `row` may be `row_count`, the row being built. `record` is the value that it was decoded from,
 * where undeclared fields are read (rule_field.h). Valid until the next call. */
const char *rule_set_match(RuleSet *rules, const Batch *batch, size_t row, Slice record);
/* The `index`th column that a rule names and that neither the bound schema nor a record has had, or
 * NULL. */
const char *rule_set_missing_column(const RuleSet *rules, size_t index);
