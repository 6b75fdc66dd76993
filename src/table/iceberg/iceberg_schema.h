/* A table's schema and partitioning as Iceberg spells them. The caller releases the results. */
#pragma once

#include <jansson.h>

#include "format/columns/schema.h"

enum { PARTITION_FIELD_ID = 1000 };

/* The `fields` of the schema. A struct with no column in it is left out, and a name that Iceberg
 * reserves, such as `_partition`, gets an underscore at its end. */
json_t *iceberg_schema_fields(const Schema *schema);
/* The `fields` of the partition spec: the day of the column `time_column`. */
json_t *iceberg_partition_fields(const Schema *schema, const char *time_column);
