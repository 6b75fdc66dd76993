/* What the `topic` commands say about a topic. */
#pragma once

#include "app/cli/printer.h"
#include "app/service/topic_rows.h"

/* A number if the value is one. Takes NULL. */
Cell setting_cell(const char *value);

/* For people, the settings and then the partitions. Otherwise a row for each partition, which
 * also has every setting as a column. */
MUST_CHECK Status topic_report_print(Stream *stream, const char *topic, OutputFormat format,
                                     Arena *arena, Error *error);
