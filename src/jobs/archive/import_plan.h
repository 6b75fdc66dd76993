/* From `import`'s flags and a sample to a table's definition. Refusals are STATUS_USAGE. */
#pragma once

#include "jobs/archive/import_sample.h"
#include "jobs/archive/known_fields.h"

/* What the flags say. In each attribute the name is NULL unless it was given, and only a heretile
 * has its type. Whatever else is zero was not given. */
typedef struct {
    Attribute time;
    Attribute *others;
    size_t other_count;
} ImportWishes;

/* Reads "[NAME=]FIELD" and "[NAME=]LAT,LON,ZOOM". */
void import_wish_field(const char *text, Arena *arena, Attribute *attribute);
MUST_CHECK Status import_wish_tile(const char *text, Arena *arena, Attribute *attribute,
                                   Error *error);
/* Adds the fields that the flags expect the records to have. */
void import_wishes_list_fields(const ImportWishes *wishes, KnownFields *fields);

/* Gives the default `definition` its index. */
MUST_CHECK Status import_plan_table(const ImportWishes *wishes, const ImportSample *sample,
                                    TableDefinition *definition, Error *error);
/* For a table that is already defined: flags may repeat its index, but not contradict it. */
MUST_CHECK Status import_check_wishes(const ImportWishes *wishes, const TableDefinition *definition,
                                      Arena *arena, Error *error);
