/* What the `topic` commands say about a topic. */
#pragma once

#include "app/cli/printer.h"
#include "stream/client/admin.h"

typedef struct {
    int64_t records;
    int64_t size_bytes;
    int64_t held_records; /* that a table or group has yet to take */
    const char *holder;   /* one of those; or NULL */
} TopicTotals;

TopicTotals topic_totals(const DescribeRetentionResponse *retention);
/* A number if the value is one. Takes NULL. */
Cell setting_cell(const char *value);

/* For people, the settings and then the partitions. Otherwise a row for each partition, which
 * also has every setting as a column. */
MUST_CHECK Status topic_report_print(Stream *stream, const char *topic, OutputFormat format,
                                     Arena *arena, Error *error);
