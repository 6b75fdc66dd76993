/* How the archive is doing. It needs only the catalog: what the stream or storage cannot tell is
 * reported as a problem. */
#pragma once

#include "app/service/workspace.h"
#include "table/catalog/job_runs.h"

/* Rejects are about to expire if a scheduled vacuum will delete them within this time. */
#define HEALTH_EXPIRY_WARNING_US (48 * US_PER_HOUR)

typedef struct {
    const Table *table;
    TableTotals totals;
    int64_t lag; /* records in the topic that are not yet archived; -1 if unknown */
    /* Where the lag is known: the topic, and the table's next offset in each partition. */
    TopicState topic;
    int64_t *positions;
    int64_t archived_records; /* ever, as are the next */
    int64_t rejected_records;
    int64_t rejects; /* that can still be replayed */
    int64_t rejects_expiring;
    int64_t rescued_values;
    int64_t gaps; /* ranges of offsets that left the topic unarchived */
    int64_t gap_records;
    int64_t lost_rows;
    int64_t unpublished_commits;
    int64_t is_stalled; /* 1 while an archiver cannot go on */
} TableHealth;

typedef struct {
    const Schedule *schedule;
    const JobRun *last; /* or NULL */
    int64_t next_us;    /* in the past if it is overdue; or CRON_NEVER */
} ScheduleHealth;

typedef struct {
    bool is_storage_up;
    TableHealth *tables;
    size_t table_count;
    ScheduleHealth schedules[SCHEDULE_COUNT];
    const char **problems; /* a sentence for each thing that needs attention */
    size_t problem_count;
    size_t problem_capacity;
} Health;

void health_add_problem(Health *health, const char *text, Arena *arena);
/* Of the settings' project. */
MUST_CHECK Status health_gather(Workspace *workspace, Arena *arena, Health *health, Error *error);
