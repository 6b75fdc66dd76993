#include "app/service/observation.h"

#include <errno.h>
#include <unistd.h>

#include "app/service/lost_catalog.h"
#include "app/service/workspace.h"
#include "jobs/plan/vetting.h"
#include "stream/client/data_lock.h"

/* A CI machine often has no way to production, and should learn that soon. */
#define PATIENCE_US (5 * US_PER_SECOND)

typedef struct {
    PlanSources sources;
    Workspace *workspace; /* owns the stream, if that is the embedded log */
    Plan gaps;            /* only its gaps are used, until there is a plan to put them in */
    Arena *arena;
} Look;

static void open_catalog(Look *look) {
    const Settings *settings = look->sources.settings;
    Error error;
    Status status = catalog_open_existing(settings->catalog, settings->environment,
                                          &look->sources.catalog, &error);
    if (status == STATUS_NOT_FOUND && settings->storage_is_local) {
        status = lost_catalog_check_absent(settings, &error);
    }
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        look->sources.catalog = NULL;
        plan_add_gap(&look->gaps, "the catalog was not looked at", &error, look->arena);
    }
}

/* Only a catalog knows what holds the log, so it is not opened without one. */
static Status open_embedded_log(Look *look, Error *error) {
    const Settings *settings = look->sources.settings;
    const char *path = arena_format(look->arena, "%s/" STREAM_LOG_FOLDER, settings->data_dir);
    if (access(path, F_OK) != 0) {
        return errno == ENOENT ? STATUS_OK
                               : error_from_errno(error, errno, "cannot reach %s", path);
    }
    if (look->sources.catalog == NULL) {
        return error_set(error, STATUS_UNAVAILABLE, "the log is not opened without its catalog");
    }
    look->workspace = workspace_new(settings, WORKSPACE_LOOK);
    return workspace_upkeep_stream(look->workspace, &look->sources.stream, error);
}

static Status open_cluster(Look *look, Error *error) {
    StreamOptions options = {.kafka = properties_of(&look->sources.settings->kafka),
                             .patience_us = PATIENCE_US};
    Stream *stream = NULL;
    TopicSummaries topics;
    if (stream_open(&options, &stream, error) != STATUS_OK) {
        return error->status;
    }
    if (stream_list_topics(stream, look->arena, &topics, error) != STATUS_OK) {
        stream_close(stream);
        return error->status;
    }
    look->sources.stream = stream;
    return STATUS_OK;
}

static void open_stream(Look *look) {
    Error error;
    if ((look->sources.settings->uses_kafka ? open_cluster : open_embedded_log)(look, &error) !=
        STATUS_OK) {
        look->sources.stream = NULL;
        plan_add_gap(&look->gaps, "the live topics were not looked at", &error, look->arena);
    }
}

static void open_store(Look *look) {
    Error error;
    if (look->sources.catalog == NULL) {
        return;
    }
    Status status =
        store_open_existing(look->sources.settings->storage, &look->sources.store, &error);
    if (status != STATUS_OK) {
        look->sources.store = NULL;
    }
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        plan_add_gap(&look->gaps, "the tables' keys were not counted", &error, look->arena);
    }
}

static void note_unset_variables(Look *look) {
    const Settings *settings = look->sources.settings;
    Buffer text = {0};
    for (size_t i = 0; i < settings->unset_variable_count; i++) {
        buffer_append_format(&text, "%s${%s}", i > 0 ? ", " : "", settings->unset_variables[i]);
    }
    buffer_append_format(&text, " %s not set, so only the rest of the file was looked at",
                         settings->unset_variable_count == 1 ? "is" : "are");
    plan_add_gap(&look->gaps, buffer_string(&text), NULL, look->arena);
    buffer_free(&text);
}

static void close_look(Look *look) {
    if (look->workspace != NULL) {
        workspace_close(look->workspace);
    } else {
        stream_close(look->sources.stream);
    }
    if (look->sources.store != NULL) {
        store_close(look->sources.store);
    }
    if (look->sources.catalog != NULL) {
        catalog_close(look->sources.catalog);
    }
}

static void find_changes(Observation *observation, const Look *look, int64_t scan_bytes) {
    LiveState live = {look->sources.stream, look->sources.catalog, scan_bytes};
    ChangeSet *changes = arena_zeroed(look->arena, 1, sizeof *changes);
    Error error;
    if (changes_find(&live, &observation->plan, look->arena, changes, &error) == STATUS_OK) {
        observation->changes = changes;
    } else {
        plan_add_gap(&observation->plan, "the changes were not worked out", &error, look->arena);
    }
}

static void observe(Observation *observation, ObservationOptions options, Arena *arena) {
    Look look = {.sources.settings = &observation->settings, .arena = arena};
    bool sees_all = false;
    if (observation->settings.unset_variable_count > 0) {
        note_unset_variables(&look);
    } else if (!options.is_offline) {
        open_catalog(&look);
        open_stream(&look);
        sees_all = look.gaps.gap_count == 0;
        open_store(&look);
    }
    observation->plan = plan_make(&look.sources, arena);
    observation->has_live_state = look.sources.stream != NULL || look.sources.catalog != NULL;
    for (size_t i = 0; i < look.gaps.gap_count; i++) {
        plan_add_gap(&observation->plan, look.gaps.gaps[i], NULL, arena);
    }
    if (sees_all && options.wants_changes) {
        find_changes(observation, &look, options.scan_bytes);
    }
    close_look(&look);
}

Status observations_make(SettingsFlags flags, const char *const *names, size_t name_count,
                         ObservationOptions options, Arena *arena, Observations *observations,
                         Error *error) {
    size_t count = MAX_OF(name_count, 1);
    *observations = (Observations){arena_zeroed(arena, count, sizeof(Observation)), count};
    flags.is_survey = true;
    for (size_t i = 0; i < count; i++) {
        flags.environment = name_count > 0 ? names[i] : flags.environment;
        Settings *settings = &observations->items[i].settings;
        if (settings_load(&flags, settings, error) != STATUS_OK ||
            settings_vet(settings, error) != STATUS_OK) {
            return name_count > 0 ? error_prefix(error, "in %s", names[i]) : error->status;
        }
    }
    for (size_t i = 0; i < count; i++) {
        observe(&observations->items[i], options, arena);
    }
    return STATUS_OK;
}

void observations_free(Observations *observations) {
    for (size_t i = 0; i < observations->count; i++) {
        settings_free(&observations->items[i].settings);
    }
    *observations = (Observations){0};
}
