/* What the first records of users' files show about their fields. */
#pragma once

#include "base/instant_parse.h"
#include "base/map.h"
#include "config/field_path.h"
#include "format/input/input.h"

typedef struct {
    const char *path;
    bool is_container; /* an object or array, at least once */
    bool is_array;
    int64_t values; /* that are not null; the counts below are among these */
    int64_t booleans;
    int64_t strings;
    int64_t integers;  /* JSON numbers only */
    int64_t fractions; /* likewise */
    int64_t numbers;   /* also in strings */
    int64_t times;
    int64_t written_times; /* those that are not numbers */
    int64_t recent_epochs; /* times that are numbers, and fall after 1973 */
    int64_t early_epochs;  /* those within three years of 1970 */
    int64_t latitudes;     /* numbers in their range */
    int64_t longitudes;
    const char *example;
    const char *ambiguous_time; /* the first whose day and month could be swapped; or NULL */
    int64_t ambiguous_line;
    bool has_open_order; /* its dates end in the year, and none has been ambiguous yet */
} SampledField;

/* Set the first three fields, and leave the rest zero. */
typedef struct {
    Arena *arena;
    const InstantParser *time_parser;
    bool has_time_format;
    SampledField **fields; /* as they first appear */
    size_t field_count;
    size_t field_capacity;
    Map by_path; /* in lower case */
    int64_t records;
    int64_t objects;
    size_t open_order_count;
    const char *first_problem; /* or NULL */
} ImportSample;

/* Adds the first thousand records, and reads on for as long as a `wanted` field has had no value,
 * or a field's dates may yet turn out to be ambiguous. Damage to the file only ends the sample. */
MUST_CHECK Status import_sample_read(ImportSample *sample, Input *input, NameList wanted,
                                     Error *error);
void import_sample_free(ImportSample *sample);

/* Ignores letter case. NULL if no record had the field. */
const SampledField *import_sample_find(const ImportSample *sample, const char *path);
/* As import_sample_find, but STATUS_USAGE, with the nearest name, unless it holds plain values. */
MUST_CHECK Status import_sample_require(const ImportSample *sample, const char *flag,
                                        const char *path, const SampledField **field, Error *error);
