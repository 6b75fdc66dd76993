/* Finds and checks the event time in a sample. Failures are STATUS_USAGE, and name the flag. */
#pragma once

#include "jobs/archive/import_sample.h"

/* The one field that is clearly the event time, or an error that names the candidates. */
MUST_CHECK Status import_time_find(const ImportSample *sample, const SampledField **field,
                                   Error *error);
/* Refuses a field whose day and month could be swapped, with the formats that would settle it. */
MUST_CHECK Status import_time_check_order(const SampledField *field, Error *error);
/* Refuses small numbers with no unit. */
MUST_CHECK Status import_time_check_unit(const SampledField *field, const TimeSpelling *spelling,
                                         Error *error);
/* Refuses both, and a field that never holds a time. */
MUST_CHECK Status import_time_check(const SampledField *field, const TimeSpelling *spelling,
                                    Error *error);
