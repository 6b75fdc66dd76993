/* The difference between the file and what is live, and what making them agree would delete now.
 * Finding it stores and creates nothing. docs/configuration.md has the rules. */
#pragma once

#include "config/settings.h"
#include "jobs/plan/plan.h"
#include "stream/client/admin.h"
#include "table/catalog/catalog.h"

/* What is live. Either may be NULL where nothing exists yet, and then all is to be created. The
 * catalog must show its tables as they are stored. */
typedef struct {
    Stream *stream;
    Catalog *catalog;
    /* How much of a topic may be read to find its segments, on a broker that does not list them.
     * 0 for the default. */
    int64_t scan_bytes;
} LiveState;

typedef enum {
    CHANGE_NONE,
    CHANGE_CREATE,
    CHANGE_ALTER,
    CHANGE_LEAVE, /* a topic that is `managed: false`, or a table that waits for one */
} ChangeKind;

typedef struct {
    const char *name;   /* "partitions", "retention.bytes", "ttl" */
    const char *live;   /* NULL for none. A topic's are plain bytes and milliseconds */
    const char *wanted; /* NULL for none, or for a topic the broker's default */
} Difference;

typedef struct {
    Difference *items;
    size_t count;
    size_t capacity;
} DifferenceList;

/* A group or table that would never get to read some records. */
typedef struct {
    const char *kind; /* "group" or "table" */
    const char *name;
    int64_t records;
} UnreadLoss;

/* Of a topic's records, or of a table's rows. */
typedef struct {
    int64_t records;
    int64_t size_bytes; /* of one replica */
    /* Unless `records` is 0: a topic's first record's timestamp and its largest, or a table's
     * event times. */
    int64_t from_us;
    int64_t to_us;
    bool is_upper_bound; /* every figure here means "at most" */
    /* Also past the new limits, and kept only until a hold moves on. */
    int64_t held_records;
    int64_t held_bytes;
    const UnreadLoss *unread; /* held records included, but no holder */
    size_t unread_count;
} Deletion;

/* A lower retention.bytes that goes with more partitions waits until it is safe. */
typedef struct {
    bool is_staged;
    const char *waits_for; /* "group billing to read ..."; NULL if `apply` would finish it */
} Staging;

/* A topic's or a table's. */
typedef struct {
    const char *name;
    ChangeKind kind;
    DifferenceList differences;
    Deletion deletion;
    const char **notes; /* sentences for the user: how the total grows, what is left as it is */
    size_t note_count;
    const Error *refusal; /* why it cannot be carried out, which stops `apply`; or NULL */
} Change;

typedef struct {
    Change change;
    const TopicDefinition *definition; /* NULL for one that only a table names */
    int32_t live_partitions;           /* 0 if it does not exist */
    int32_t live_replicas;
    TopicSettingValues live_settings;
    Staging staging;
    bool ends_repartition;      /* one is under way to values that are not the file's */
    bool keeps_less_by_default; /* a limit that the file leaves out comes to be lower */
} TopicChange;

typedef struct {
    Change change;
    const TableDefinition *definition;
} TableChange;

/* An entry for each topic that the file or one of its tables names, and for each of its tables, in
 * the file's order. */
typedef struct {
    TopicChange *topics;
    size_t topic_count;
    TableChange *tables;
    size_t table_count;
} ChangeSet;

/* For the settings of `plan`. */
MUST_CHECK Status changes_find(const LiveState *live, const Plan *plan, Arena *arena,
                               ChangeSet *changes, Error *error);
/* Only the topics' differences, which is cheap: no deletions, staging or refusals by the broker. */
MUST_CHECK Status changes_compare_topics(const LiveState *live, const Settings *settings,
                                         Arena *arena, ChangeSet *changes, Error *error);

/* What these edits of a topic, which has the settings `present`, would delete. */
MUST_CHECK Status changes_foresee_edits(const LiveState *live, const char *name,
                                        TopicSettingValues present, Properties edits, Arena *arena,
                                        Change *change, Error *error);
/* Adds to `deletion` the rows that would expire now, if `ttl_us` is shorter than the table's. */
MUST_CHECK Status changes_foresee_ttl(Catalog *catalog, const Table *stored, int64_t ttl_us,
                                      Deletion *deletion, Error *error);

/* At once, or when a hold moves on. */
bool change_deletes(const Change *change);
/* Of those that create or alter something. */
size_t changes_count(const ChangeSet *changes);
/* NULL if it is not among them. */
const TopicChange *changes_find_topic(const ChangeSet *changes, const char *name);
const TableChange *changes_find_table(const ChangeSet *changes, const char *name);

/* "none", "create", "alter", "leave" */
extern const char *const change_kind_names[CHANGE_LEAVE + 1];
/* "retention.bytes: 3000 (3.0 KB) -> 1000 (1.0 KB)" */
const char *difference_text(const Difference *difference, Arena *arena);
/* "at most 1,200 records (3.1 MB) from ... to ..."; `unit` is "records" or "rows". */
const char *deletion_text(const Deletion *deletion, const char *unit, Arena *arena);
