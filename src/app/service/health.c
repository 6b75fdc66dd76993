#include "app/service/health.h"

#include <inttypes.h>

#include "app/service/schedules.h"
#include "app/service/storage_marker.h"
#include "base/units.h"
#include "stream/client/admin.h"
#include "table/catalog/life_cycle.h"
#include "table/catalog/publications.h"
#include "table/catalog/reuses.h"
#include "table/catalog/stalls.h"

typedef struct {
    Health *health;
    Arena *arena;
    const Settings *settings;
    TimeZone *zone;
    Catalog *catalog;
    Stream *stream; /* NULL if it cannot be opened */
} Survey;

void health_add_problem(Health *health, const char *text, Arena *arena) {
    health->problems = arena_grow(arena, health->problems, &health->problem_capacity,
                                  health->problem_count + 1, sizeof *health->problems);
    health->problems[health->problem_count++] = text;
}

static void add_problem(Survey *survey, const char *text) {
    health_add_problem(survey->health, text, survey->arena);
}

static void add_table_problem(Survey *survey, const Table *table, const char *text) {
    add_problem(survey,
                arena_format(survey->arena, "table \"%s\": %s", table->definition.name, text));
}

static void survey_storage(Survey *survey, bool has_tables) {
    Store *store = NULL;
    Error error;
    Status status = store_open_existing(survey->settings->storage, &store, &error);
    if (status == STATUS_OK) {
        status = storage_marker_check(store, survey->catalog, &error);
    }
    store_close(store);
    /* Storage is made with the first table. */
    if (status != STATUS_OK && (status != STATUS_NOT_FOUND || has_tables)) {
        survey->health->is_storage_up = false;
        add_problem(survey, arena_format(survey->arena, "storage is down: %s", error.message));
    }
}

static Status survey_schedules(Survey *survey, Error *error) {
    JobRunList runs;
    if (catalog_load_runs(survey->catalog, survey->arena, &runs, error) != STATUS_OK) {
        return error->status;
    }
    for (ScheduleHealth *each = survey->health->schedules;
         each < survey->health->schedules + SCHEDULE_COUNT; each++) {
        for (size_t i = 0; i < runs.count && each->last == NULL; i++) {
            if (strcmp(runs.items[i].job, each->schedule->job) == 0) {
                each->last = &runs.items[i];
            }
        }
        if (each->last != NULL && each->last->has_failed) {
            add_problem(survey, arena_format(survey->arena, "the last %s failed: %s",
                                             each->schedule->job, each->last->result));
        }
        if (schedule_next(survey->catalog, each->schedule, survey->zone, &each->next_us, error) !=
            STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status measure_lag(const Survey *survey, TableHealth *health, Error *error) {
    TopicState *topic = &health->topic;
    if (stream_topic_state(survey->stream, health->table->definition.topic, survey->arena, topic,
                           error) != STATUS_OK) {
        return error->status;
    }
    health->positions =
        arena_zeroed(survey->arena, (size_t)topic->partition_count, sizeof(int64_t));
    if (catalog_load_positions(survey->catalog, health->table->id, topic->incarnation,
                               topic->partition_count, health->positions, error) != STATUS_OK) {
        return error->status;
    }
    health->lag = 0;
    for (int32_t i = 0; i < topic->partition_count; i++) {
        health->lag += MAX_OF(topic->partitions[i].end_offset -
                                  MAX_OF(health->positions[i], topic->partitions[i].start_offset),
                              0);
    }
    return STATUS_OK;
}

/* Only the embedded log can say, and cheaply. */
static void report_refusal(Survey *survey, const Table *table, Arena *scratch) {
    DescribeRetentionResponse retention;
    if (!stream_traits(survey->stream)->holds_retention ||
        stream_describe_retention(survey->stream, table->definition.topic, scratch, &retention,
                                  &(Error){0}) != STATUS_OK) {
        return;
    }
    for (size_t p = 0; p < retention.partition_count; p++) {
        if (retention.partitions[p].problem[0] != '\0') {
            add_table_problem(survey, table,
                              arena_format(survey->arena, "its topic refuses records: %s",
                                           retention.partitions[p].problem));
            return;
        }
    }
}

/* A file goes in the first run at which it is old enough. */
static void count_rejects(Survey *survey, RejectFileList files, TableHealth *health) {
    const ScheduleHealth *vacuum = &survey->health->schedules[SCHEDULE_REJECTS_VACUUM];
    int64_t now_us = clock_wall_us();
    int64_t horizon_us = now_us + HEALTH_EXPIRY_WARNING_US;
    int64_t first_us = CRON_NEVER;
    for (size_t i = 0; i < files.count; i++) {
        health->rejects += files.items[i].record_count;
        int64_t old_us = files.items[i].created_us + survey->settings->rejects_vacuum_max_age_us;
        if (old_us > horizon_us) {
            continue;
        }
        int64_t next_run_us = MAX_OF(vacuum->next_us, now_us);
        int64_t gone_us = old_us <= next_run_us
                              ? next_run_us
                              : cron_next(&vacuum->schedule->cron, survey->zone, old_us - 1);
        if (gone_us <= horizon_us) {
            health->rejects_expiring += files.items[i].record_count;
            first_us = MIN_OF(first_us, gone_us);
        }
    }
    if (health->rejects_expiring > 0) {
        add_table_problem(survey, health->table,
                          arena_format(survey->arena,
                                       "%s of its rejects will be deleted unreplayed, from %s; see "
                                       "\"varve rejects list %s\"",
                                       units_count_text(health->rejects_expiring).text,
                                       instant_text(first_us).text,
                                       health->table->definition.name));
    }
}

static void count_ledger(Survey *survey, LedgerSpanList spans, LedgerOutcomeList outcomes,
                         TableHealth *health) {
    const LedgerSpan *gap = NULL;
    for (size_t i = 0; i < spans.count; i++) {
        health->archived_records += spans.items[i].archived;
        health->rejected_records += spans.items[i].rejected;
        if (spans.items[i].kind == LEDGER_LOST) {
            gap = &spans.items[i];
            health->gaps++;
            health->gap_records += spans.items[i].next_offset - spans.items[i].first_offset;
        }
    }
    for (size_t i = 0; i < outcomes.count; i++) {
        health->lost_rows += outcomes.items[i].lost_rows;
    }
    if (gap != NULL) {
        add_table_problem(
            survey, health->table,
            arena_format(
                survey->arena,
                "%s of its records left the topic before they were archived: offsets %" PRId64
                " to %" PRId64 " of partition %d%s",
                units_count_text(health->gap_records).text, gap->first_offset, gap->next_offset - 1,
                gap->partition,
                health->gaps > 1 ? ", and others that \"varve verify\" lists" : ""));
    }
    if (health->lost_rows > 0) {
        add_table_problem(survey, health->table,
                          arena_format(survey->arena, "%s of its rows were lost from storage",
                                       units_count_text(health->lost_rows).text));
    }
}

static void report_reuses(Survey *survey, ReuseList reuses, const Table *table) {
    if (reuses.count > 0) {
        add_table_problem(survey, table,
                          arena_format(survey->arena, "partition %d: %s%s",
                                       reuses.items[0].partition,
                                       reuse_text(reuses.items, survey->arena),
                                       reuses.count > 1 ? "; \"varve verify\" lists more" : ""));
    }
}

static Status survey_table(Survey *survey, TableHealth *health, Arena *scratch, Error *error) {
    Catalog *catalog = survey->catalog;
    int64_t id = health->table->id;
    RejectFileList files;
    RescueCountList rescues;
    LedgerSpanList spans;
    LedgerOutcomeList outcomes;
    ReuseList reuses;
    Publication publication;
    const char *stall = NULL;
    if (catalog_load_stall(catalog, id, scratch, &stall, error) != STATUS_OK ||
        catalog_load_publication(catalog, id, &publication, error) != STATUS_OK ||
        catalog_load_totals(catalog, id, &health->totals, error) != STATUS_OK ||
        catalog_load_reject_files(catalog, id, scratch, &files, error) != STATUS_OK ||
        catalog_load_rescues(catalog, id, scratch, &rescues, error) != STATUS_OK ||
        catalog_load_ledger(catalog, id, scratch, &spans, error) != STATUS_OK ||
        catalog_load_reuses(catalog, id, scratch, &reuses, error) != STATUS_OK ||
        catalog_load_outcomes(catalog, id, scratch, &outcomes, error) != STATUS_OK) {
        return error->status;
    }
    health->unpublished_commits = publication.table_revision - publication.revision;
    for (size_t i = 0; i < rescues.count; i++) {
        health->rescued_values += rescues.items[i].count;
    }
    count_rejects(survey, files, health);
    count_ledger(survey, spans, outcomes, health);
    report_reuses(survey, reuses, health->table);
    if (survey->stream != NULL && measure_lag(survey, health, error) != STATUS_OK) {
        add_table_problem(survey, health->table,
                          arena_format(survey->arena, "its lag is unknown: %s", error->message));
    } else if (survey->stream != NULL) {
        report_refusal(survey, health->table, scratch);
    }
    health->is_stalled = stall != NULL;
    /* A stream or storage that is down has been reported, and explains it. */
    if (stall != NULL && health->lag >= 0 && survey->health->is_storage_up) {
        add_table_problem(survey, health->table,
                          arena_format(survey->arena, "its archiving is stalled: %s", stall));
    }
    return STATUS_OK;
}

static Status survey_all(Survey *survey, Workspace *workspace, Error *error) {
    Health *health = survey->health;
    TableList tables;
    if (workspace_catalog_as_is(workspace, &survey->catalog, error) != STATUS_OK ||
        catalog_list_tables(survey->catalog, survey->settings->project, survey->arena, &tables,
                            error) != STATUS_OK) {
        return error->status;
    }
    survey_storage(survey, tables.count > 0);
    if ((tables.count > 0 || survey->settings->uses_kafka) &&
        (workspace_upkeep_stream(workspace, &survey->stream, error) != STATUS_OK ||
         stream_check_reachable(survey->stream, error) != STATUS_OK)) {
        survey->stream = NULL;
        add_problem(survey, arena_format(survey->arena, "the stream is down: %s", error->message));
    }
    Status status = survey_schedules(survey, error);
    health->tables = arena_zeroed(survey->arena, tables.count, sizeof *health->tables);
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        Arena scratch = {0};
        health->tables[health->table_count] = (TableHealth){.table = &tables.items[i], .lag = -1};
        status = survey_table(survey, &health->tables[health->table_count], &scratch, error);
        health->table_count += status == STATUS_OK;
        /* It was dropped meanwhile. */
        status = status == STATUS_NOT_FOUND ? STATUS_OK : status;
        arena_free(&scratch);
    }
    return status;
}

Status health_gather(Workspace *workspace, Arena *arena, Health *health, Error *error) {
    *health = (Health){.is_storage_up = true};
    Survey survey = {.health = health, .arena = arena, .settings = workspace_settings(workspace)};
    if (schedules_load_zone(survey.settings, &survey.zone, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < SCHEDULE_COUNT; i++) {
        const Schedule *schedule = &survey.settings->schedules[i];
        health->schedules[i] =
            (ScheduleHealth){.schedule = schedule,
                             .next_us = cron_next(&schedule->cron, survey.zone, clock_wall_us())};
    }
    Status status =
        workspace_has_no_topics(workspace) ? STATUS_OK : survey_all(&survey, workspace, error);
    time_zone_free(survey.zone);
    return status;
}
