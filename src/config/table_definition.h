/* What a table is: from varve.yaml or from `import`'s flags, and kept in the catalog as JSON.
 * Strings and arrays belong to the arena that the definition was made in. */
#pragma once

#include "base/arena.h"
#include "base/instant_parse.h"
#include "config/column_type.h"

enum { INDEX_MAX_ATTRIBUTES = 4, HERETILE_MAX_ZOOM = 24, SNAPSHOTS_MAX_COUNT = 10000 };

/* Fields that an attribute takes from the Kafka record rather than from its value. */
#define FIELD_RECORD_TIMESTAMP "_timestamp" /* for the timewindow */
#define FIELD_RECORD_KEY "_key"             /* for a string */
#define FIELD_RECORD_PARTITION "_partition" /* for an int */

typedef enum {
    ATTRIBUTE_TIMEWINDOW,
    ATTRIBUTE_HERETILE,
    ATTRIBUTE_STRING,
    ATTRIBUTE_INT,
    ATTRIBUTE_BOOL
} AttributeType;

typedef struct {
    const char *name;
    AttributeType type;
    const char *field; /* the source's dotted path; NULL only for a heretile */

    int64_t duration_us; /* timewindow */
    TimeSpelling spelling;
    int64_t max_past_us;   /* behind the record's own timestamp; 0 for no limit */
    int64_t max_future_us; /* ahead of it; 0 for no limit */

    int32_t zoom; /* heretile */
    const char *lat;
    const char *lon;
} Attribute;

/* The timewindow is first, wherever the file lists it. The default index is one timewindow whose
 * name and field are both `_timestamp`, the only attribute name that may be a reserved one. */
typedef struct {
    Attribute attributes[INDEX_MAX_ATTRIBUTES];
    size_t count;
} TableIndex;

typedef struct {
    const char *path; /* dotted, for a field of a struct */
    ColumnType type;  /* bool, long, double, timestamp, string or json */
} DeclaredColumn;

typedef struct {
    const char *when; /* an SQL condition on the row's columns */
    const char *reason;
} RejectRule;

typedef enum { RECORD_FORMAT_JSON, RECORD_FORMAT_RAW, RECORD_FORMAT_AVRO } RecordFormat;
typedef enum { TABLE_START_EARLIEST, TABLE_START_LATEST, TABLE_START_AT_TIME } TableStart;

typedef struct {
    const char *project;
    const char *name;
    const char *topic;
    RecordFormat format;
    TableStart start;
    int64_t start_us;
    int64_t flush_window_us; /* aggregation.window-seconds */
    int64_t ttl_us;          /* by event time; 0 keeps rows for ever */
    int64_t merge_target_bytes;
    TableIndex index;
    const DeclaredColumn *columns;
    size_t column_count;
    bool infer;
    bool keep_raw;
    const RejectRule *reject_rules;
    size_t reject_rule_count;
    int64_t snapshot_max_age_us; /* the current snapshot is kept whatever its age */
    int64_t snapshot_max_count;
    const char *origin; /* "varve.yaml:31", for messages; or NULL. Not stored */
} TableDefinition;

/* As varve.yaml and the catalog spell them, by enum value. */
extern const char *const attribute_type_names[ATTRIBUTE_BOOL + 1];
extern const char *const record_format_names[RECORD_FORMAT_AVRO + 1];
extern const char *const time_unit_names[TIME_UNIT_NS + 1];

/* The consumer group that shows a table's published offsets. */
const char *table_group_name(const char *project, const char *table, Arena *arena);
/* "timewindow of 10m on ts" */
const char *attribute_text(const Attribute *attribute, Arena *arena);
const char *table_index_text(const TableIndex *index, Arena *arena);
/* STATUS_USAGE unless `name` can be a folder's and SQL's; `kind` is "table", "project" or so. */
MUST_CHECK Status plain_name_check(const char *kind, const char *name, Error *error);

/* Every default, the index included. */
TableDefinition table_definition_default(Arena *arena, const char *project, const char *name);
/* Adds to an index that is being built from a `count` of 0, keeping the timewindow first.
 * STATUS_USAGE for a second timewindow or a fourth other attribute. */
MUST_CHECK Status table_definition_add_attribute(TableDefinition *definition, Attribute attribute,
                                                 Error *error);
/* STATUS_USAGE, with the reason, for a definition that no table may have. */
MUST_CHECK Status table_definition_check(const TableDefinition *definition, Error *error);
/* STATUS_USAGE, with the reason, if `wanted` differs in what is fixed once a table exists: topic,
 * format and index. How times are spelled, and their limits, may change. */
MUST_CHECK Status table_definition_check_change(const TableDefinition *stored,
                                                const TableDefinition *wanted, Error *error);

/* Puts the table and its origin into the message of `error`, and returns its status. */
Status table_definition_blame(const TableDefinition *definition, Error *error);

const char *table_definition_to_json(const TableDefinition *definition, Arena *arena);
MUST_CHECK Status table_definition_from_json(const char *json, Arena *arena,
                                             TableDefinition *definition, Error *error);
