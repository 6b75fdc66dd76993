/* What the settings will cost and keep once they are applied, from what is live where that can be
 * seen and from the file alone where it cannot. Making a plan changes nothing. */
#pragma once

#include "config/settings.h"
#include "jobs/plan/sizing.h"
#include "stream/client/stream.h"
#include "table/catalog/catalog.h"
#include "table/store/store.h"

/* All but the settings may be NULL: not there yet, or out of reach. */
typedef struct {
    const Settings *settings;
    Stream *stream;
    Catalog *catalog;
    Store *store;
} PlanSources;

typedef enum { FIGURES_UNKNOWN, FIGURES_EXPECTED, FIGURES_MEASURED } FigureSource;

/* "expected" or "measured"; NULL for FIGURES_UNKNOWN. */
const char *figure_source_name(FigureSource source);

typedef struct {
    FigureSource source;
    double bytes_per_second; /* 0 if unknown */
    double record_bytes;     /* 0 if unknown */
    double busiest_share;    /* 0 unless measured */
    double measured_seconds; /* how far back the measurement goes */
} Traffic;

/* Measured over so short a time that it may be one import's. */
bool traffic_may_be_burst(const Traffic *traffic);

typedef struct {
    const char *name;
    const TopicDefinition *definition; /* NULL if the file does not name it */
    bool is_managed;
    bool is_live;
    /* False for someone else's topic that cannot be seen, and whose limits the file does not give.
     */
    bool is_known;

    /* With the file's settings laid over the live ones. */
    SizingInput input;
    Sizing sizing;
    bool only_compacts;        /* so that no limit applies */
    bool has_chosen_time;      /* retention_ms is not merely the broker's default */
    bool has_assumed_replicas; /* the file leaves them to a cluster that cannot be seen */
    int32_t min_insync_replicas;

    Traffic traffic;
    int32_t consumers;          /* 0 if unknown */
    const char *consumer_group; /* that has them; NULL if they are only expected */

    const char *holders; /* "table a, group b": who may keep data beyond the bound; or NULL */
    int64_t hold_bytes;  /* how far, for each partition; SIZING_NONE: until the disk runs low */

    /* If it is live; of one copy. */
    int64_t size_bytes;
    int64_t held_bytes;
} TopicPlan;

typedef struct {
    const char *path;
    int64_t count;
    const char *column_type; /* NULL if the table has no such column */
    const char *better_type; /* that would take the values as well; NULL if none would */
} RescuedField;

/* An index with more rows to a key: one attribute changed, or left out. */
typedef struct {
    const Attribute *attribute; /* NULL if there is no advice */
    int32_t zoom;               /* for a heretile */
    int64_t duration_us;        /* for the timewindow */
    double rows_per_key;
} CoarserIndex;

/* Below this the index costs more than it saves. */
enum { FEW_ROWS_PER_KEY = 10 };

/* A figure that is unknown is 0. */
typedef struct {
    const TableDefinition *definition;
    bool is_live;
    FigureSource source;
    double rows_per_day;
    double bytes_per_day;
    double parts_per_day;
    double merged_parts_per_day;
    int64_t size_bytes; /* now */

    FigureSource key_source;
    double keys_per_window; /* if expected, the fewest that are likely */
    double rows_per_key;
    CoarserIndex coarser; /* only below FEW_ROWS_PER_KEY */

    const RescuedField *rescues; /* the greatest count first */
    size_t rescue_count;
} TablePlan;

typedef struct {
    const Settings *settings;
    LogHabits habits;
    const TopicPlan *topics; /* the file's first */
    size_t topic_count;
    const TablePlan *tables;
    size_t table_count;
    /* The bounds of the managed topics that have one: what counts against the allotment. */
    int64_t max_bytes;
    size_t unbounded_count; /* managed topics that have none */
    /* What could not be looked at, and why: a sentence each. */
    const char **gaps;
    size_t gap_count;
    size_t gap_capacity;
} Plan;

/* Cannot fail: what a source does not answer is planned from the file, and named among the gaps. */
Plan plan_make(const PlanSources *sources, Arena *arena);
/* "<what>: <the error's message>", or `what` alone for a NULL `cause`. */
void plan_add_gap(Plan *plan, const char *what, const Error *cause, Arena *arena);
/* NULL if the plan has no such topic. */
const TopicPlan *plan_find_topic(const Plan *plan, const char *name);
