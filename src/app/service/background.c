#include "app/service/background.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "app/service/schedules.h"
#include "app/service/vacuums.h"
#include "base/logging.h"
#include "base/thread.h"
#include "config/shared_settings.h"
#include "jobs/maintain/merge.h"
#include "jobs/plan/repartition.h"
#include "table/catalog/leases.h"
#include "table/iceberg/publish.h"

#define MERGE_PAUSE_US (2 * US_PER_SECOND)
#define SCHEDULE_PAUSE_US US_PER_SECOND
#define FAILURE_PAUSE_US (30 * US_PER_SECOND)
/* Only makes workers take turns. A run that outlasts it still has its vacuum's own lease. */
#define SCHEDULE_LEASE_US (10 * US_PER_MINUTE)

typedef struct {
    const Settings *settings;
    TimeZone *zone;
} Timetable;

struct Background {
    Timetable timetable; /* the schedule thread's */
    Timetable next;      /* under the mutex; zeroed unless a reload has come */
    Archiver *archiver;
    ArchiveContext merging; /* each thread's, with a catalog connection of its own */
    ArchiveContext vacuuming;
    LiveState repartitioning;
    pthread_t merge_thread;
    pthread_t repartition_thread;
    pthread_t vacuum_thread;
    bool has_merged; /* the table at hand */
    pthread_mutex_t mutex;
    pthread_cond_t stopping;
    atomic_bool is_stopping;
};

static bool is_stopping(void *context) {
    return ((Background *)context)->is_stopping;
}

static void pause_for(Background *background, int64_t duration_us) {
    pthread_mutex_lock(&background->mutex);
    if (!background->is_stopping) {
        thread_wait_for(&background->stopping, &background->mutex, duration_us);
    }
    pthread_mutex_unlock(&background->mutex);
}

static Status note_step(void *context, const MergeStep *step, Error *error) {
    (void)step;
    (void)error;
    ((Background *)context)->has_merged = true;
    return STATUS_OK;
}

static bool check_merge(Status status, const Table *table, Error *error) {
    if (status == STATUS_OK || status == STATUS_CANCELLED) {
        return true;
    }
    error_prefix(error, "table \"%s\"", table->definition.name);
    logging_write_error(LOG_LEVEL_ERROR, "merge", error);
    return false;
}

static bool merge_tables(Background *background) {
    const ArchiveContext *context = &background->merging;
    MergeRun run = {.pace = MERGE_PATIENTLY,
                    .archiver = background->archiver,
                    .visit = note_step,
                    .is_cancelled = is_stopping,
                    .context = background};
    Arena arena = {0};
    TableList tables = {0};
    Error error;
    bool is_well =
        catalog_list_tables(context->catalog, NULL, &arena, &tables, &error) == STATUS_OK;
    if (!is_well) {
        logging_write_error(LOG_LEVEL_ERROR, "merge", &error);
        tables.count = 0;
    }
    for (size_t i = 0; i < tables.count && !background->is_stopping; i++) {
        const Table *table = &tables.items[i];
        background->has_merged = false;
        is_well &= check_merge(merge_table(context, table, &run, &error), table, &error);
        if (background->has_merged) {
            is_well &= check_merge(iceberg_publish(context->store, context->catalog, table, &error),
                                   table, &error);
        }
    }
    arena_free(&arena);
    return is_well;
}

static void *run_merges(void *argument) {
    Background *background = argument;
    int64_t pause_us = MERGE_PAUSE_US;
    for (pause_for(background, pause_us); !background->is_stopping;
         pause_for(background, pause_us)) {
        pause_us = merge_tables(background) ? MERGE_PAUSE_US : FAILURE_PAUSE_US;
    }
    return NULL;
}

static Status find_if_due(const Background *background, const Schedule *schedule, bool *is_due,
                          Error *error) {
    Catalog *catalog = background->vacuuming.catalog;
    int64_t due_us = CRON_NEVER;
    Status status =
        schedule_begin(catalog, schedule, error) == STATUS_OK
            ? schedule_next(catalog, schedule, background->timetable.zone, &due_us, error)
            : error->status;
    *is_due = status == STATUS_OK && due_us <= clock_wall_us();
    return status;
}

static Status run_if_due(Background *background, ScheduleKind kind, Error *error) {
    const Settings *settings = background->timetable.settings;
    const Schedule *schedule = &settings->schedules[kind];
    Catalog *catalog = background->vacuuming.catalog;
    bool is_due = false;
    Lease lease;
    Status status = find_if_due(background, schedule, &is_due, error);
    if (!is_due) {
        return status;
    }
    if (catalog_take_lease(catalog, "schedules", SCHEDULE_LEASE_US, &lease, error) != STATUS_OK) {
        return error->status;
    }
    /* Another worker may have run it meanwhile. */
    status = find_if_due(background, schedule, &is_due, error);
    if (is_due) {
        PartitionVacuumOptions options = {.grace_us = settings->partition_vacuum_grace_us};
        status =
            vacuums_run(&background->vacuuming, settings, kind, options,
                        &(VacuumRun){.is_cancelled = is_stopping, .context = background}, error);
    }
    Error unreleased;
    if (catalog_release_lease(catalog, &lease, &unreleased) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, "schedule", &unreleased);
    }
    if (is_due && status == STATUS_OK) {
        logging_write(LOG_LEVEL_INFO, "schedule", "ran %s", schedule->job);
    }
    return status;
}

static void free_timetable(Timetable *timetable) {
    settings_release(timetable->settings);
    time_zone_free(timetable->zone);
    *timetable = (Timetable){0};
}

static void take_next_timetable(Background *background) {
    pthread_mutex_lock(&background->mutex);
    if (background->next.settings != NULL) {
        free_timetable(&background->timetable);
        background->timetable = background->next;
        background->next = (Timetable){0};
    }
    pthread_mutex_unlock(&background->mutex);
}

static void *run_schedules(void *argument) {
    Background *background = argument;
    while (!background->is_stopping) {
        int64_t pause_us = SCHEDULE_PAUSE_US;
        for (ScheduleKind kind = 0; kind < SCHEDULE_COUNT && !background->is_stopping; kind++) {
            take_next_timetable(background);
            Error error;
            Status status = run_if_due(background, kind, &error);
            if (status != STATUS_OK && status != STATUS_CANCELLED && status != STATUS_CONFLICT) {
                error_prefix(&error, "%s", background->timetable.settings->schedules[kind].job);
                logging_write_error(LOG_LEVEL_ERROR, "schedule", &error);
                pause_us = FAILURE_PAUSE_US;
            }
        }
        pause_for(background, pause_us);
    }
    return NULL;
}

static void *run_repartitions(void *argument) {
    Background *background = argument;
    while (!background->is_stopping) {
        pause_for(background, repartitions_advance(&background->repartitioning));
    }
    return NULL;
}

static void free_background(Background *background) {
    catalog_close(background->merging.catalog);
    catalog_close(background->vacuuming.catalog);
    catalog_close(background->repartitioning.catalog);
    free_timetable(&background->timetable);
    free_timetable(&background->next);
    free(background);
}

Status background_start(const ArchiveContext *context, const Settings *settings, Archiver *archiver,
                        Background **background, Error *error) {
    Background *made = memory_zeroed(1, sizeof *made);
    *made = (Background){.timetable = {.settings = settings_retain(settings)},
                         .archiver = archiver,
                         .merging = *context,
                         .vacuuming = *context,
                         .repartitioning = {.stream = context->stream},
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .stopping = PTHREAD_COND_INITIALIZER};
    made->merging.catalog = made->vacuuming.catalog = NULL;
    bool is_ready =
        schedules_load_zone(settings, &made->timetable.zone, error) == STATUS_OK &&
        catalog_connect_again(context->catalog, &made->merging.catalog, error) == STATUS_OK &&
        catalog_connect_again(context->catalog, &made->repartitioning.catalog, error) ==
            STATUS_OK &&
        catalog_connect_again(context->catalog, &made->vacuuming.catalog, error) == STATUS_OK;
    for (size_t i = 0; i < SCHEDULE_COUNT && is_ready; i++) {
        is_ready = schedule_begin(context->catalog, &settings->schedules[i], error) == STATUS_OK;
    }
    if (!is_ready) {
        free_background(made);
        return error->status;
    }
    made->merge_thread = thread_start("merge", run_merges, made);
    made->vacuum_thread = thread_start("schedules", run_schedules, made);
    made->repartition_thread = thread_start("repartition", run_repartitions, made);
    *background = made;
    return STATUS_OK;
}

void background_replace_settings(Background *background, const Settings *settings, TimeZone *zone) {
    pthread_mutex_lock(&background->mutex);
    free_timetable(&background->next);
    background->next = (Timetable){settings_retain(settings), zone};
    pthread_mutex_unlock(&background->mutex);
}

void background_stop(Background *background) {
    pthread_mutex_lock(&background->mutex);
    background->is_stopping = true;
    pthread_cond_broadcast(&background->stopping);
    pthread_mutex_unlock(&background->mutex);
    pthread_join(background->merge_thread, NULL);
    pthread_join(background->vacuum_thread, NULL);
    pthread_join(background->repartition_thread, NULL);
    free_background(background);
}
