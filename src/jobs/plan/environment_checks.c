/* These go by the file alone, so that they give the same answer wherever they run. */
#include <stdlib.h>
#include <strings.h>

#include "base/logging.h"
#include "jobs/plan/checks.h"
#include "jobs/plan/wording.h"

static bool is_among(const char *name, const char *const *names) {
    while (*names != NULL && strcasecmp(name, *names) != 0) {
        names++;
    }
    return *names != NULL;
}

static bool is_rehearsal_for(const Settings *rehearsal, const Settings *real) {
    static const char *const rehearsals[] = {"acceptance", "acc",     "staging", "stage",
                                             "uat",        "preprod", NULL};
    static const char *const reals[] = {"production", "prod", "prd", "live", NULL};
    return is_among(rehearsal->environment, rehearsals) && is_among(real->environment, reals);
}

static const char *limits_text(const SizingInput *input, Arena *arena) {
    return arena_format(arena, "%s and %s",
                        input->retention_ms < 0
                            ? "no time limit"
                            : spoken_duration((double)input->retention_ms / 1000).text,
                        input->retention_bytes < 0 ? "no size limit"
                                                   : units_size_text(input->retention_bytes).text);
}

static void check_drift(const Checker *checker, const Plan *rehearsal, const Plan *real) {
    Arena *arena = checker->arena;
    for (size_t i = 0; i < real->topic_count; i++) {
        const TopicPlan *topic = &real->topics[i];
        const TopicPlan *twin = plan_find_topic(rehearsal, topic->name);
        if (twin == NULL || !twin->is_known || !topic->is_known ||
            (twin->input.retention_ms == topic->input.retention_ms &&
             twin->input.retention_bytes == topic->input.retention_bytes)) {
            continue;
        }
        bool differs_in_time = twin->input.retention_ms != topic->input.retention_ms;
        bool differs_in_size = twin->input.retention_bytes != topic->input.retention_bytes;
        checker_add(
            checker,
            (Risk){
                "environment-drift", SEVERITY_WARNING, .subject = arena_string(arena, topic->name),
                .message = arena_format(
                    arena,
                    "topic \"%s\" has %s in %s, but %s in %s, so what passes in one may lose "
                    "records in the other",
                    topic->name, limits_text(&twin->input, arena), rehearsal->settings->environment,
                    limits_text(&topic->input, arena), real->settings->environment),
                .fix = arena_format(arena,
                                    "set %s%s%s once, in the top-level \"topics\", and override "
                                    "it in neither",
                                    differs_in_time ? "retention.hours" : "",
                                    differs_in_time && differs_in_size ? " and " : "",
                                    differs_in_size ? "retention.bytes" : "")});
    }
}

/* One spelling for each place: absolute, with links resolved as far as it exists, and with no "."
 * or ".." and no spare slash. */
static const char *plain_location(const char *location, Arena *arena) {
    if (strncmp(location, "file://", strlen("file://")) == 0) {
        location += strlen("file://");
    }
    bool is_local = strstr(location, "://") == NULL;
    const char *plain = "";
    if (is_local && location[0] != '/') {
        plain = ".";
        location = arena_format(arena, "./%s", location);
    }
    while (*location != '\0') {
        size_t size = strcspn(location, "/");
        const char *slash = strrchr(plain, '/');
        if (slash != NULL && slice_is(slice_of(location, size), "..")) {
            plain = arena_copy(arena, slice_of(plain, (size_t)(slash - plain)));
        } else if (size > 0 && !slice_is(slice_of(location, size), ".")) {
            plain = arena_format(arena, "%s/%.*s", plain, (int)size, location);
        }
        location += size + (location[size] == '/');
        char *real = is_local ? realpath(plain, NULL) : NULL;
        if (real != NULL) {
            plain = strcmp(real, "/") == 0 ? "" : arena_string(arena, real);
            free(real);
        }
    }
    return plain;
}

static const char *servers_of(const Settings *settings) {
    const char *servers = properties_get(&settings->kafka, "bootstrap.servers");
    return servers != NULL ? servers : properties_get(&settings->kafka, "metadata.broker.list");
}

/* Takes the next HOST:PORT off the list, or gives NULL. */
static const char *next_server(const char **list, Arena *arena) {
    *list += strspn(*list, ", ");
    size_t size = strcspn(*list, ", ");
    const char *server = arena_copy(arena, slice_of(*list, size));
    *list += size;
    const char *scheme_end = strstr(server, "://");
    server = scheme_end != NULL ? scheme_end + strlen("://") : server;
    if (size == 0) {
        return NULL;
    }
    return strchr(server, ':') != NULL ? server : arena_format(arena, "%s:9092", server);
}

/* What both keep their topics in, or NULL. A variable may differ where each of them runs. */
static const char *shared_stream(const Settings *a, const Settings *b, Arena *arena) {
    if (!a->uses_kafka && !b->uses_kafka && !a->data_dir_has_variable &&
        !b->data_dir_has_variable &&
        strcmp(plain_location(a->data_dir, arena), plain_location(b->data_dir, arena)) == 0) {
        return arena_format(arena, "the data directory %s", a->data_dir);
    }
    if (!a->uses_kafka || !b->uses_kafka || a->servers_have_variable || b->servers_have_variable) {
        return NULL;
    }
    const char *server;
    for (const char *ours = servers_of(a); (server = next_server(&ours, arena)) != NULL;) {
        const char *other;
        for (const char *theirs = servers_of(b); (other = next_server(&theirs, arena)) != NULL;) {
            if (strcasecmp(server, other) == 0) {
                return arena_format(arena, "the cluster at %s", server);
            }
        }
    }
    return NULL;
}

/* Two archivers of one name are one consumer group, and would each get only some partitions. */
static bool share_an_archiver(const Settings *a, const Settings *b, const char *topic) {
    for (size_t i = 0; i < a->table_count && strcmp(a->project, b->project) == 0; i++) {
        const TableDefinition *twin = settings_find_table(b, a->tables[i].name);
        if (twin != NULL && strcmp(a->tables[i].topic, topic) == 0) {
            return true;
        }
    }
    return false;
}

static void check_shared_topics(const Checker *checker, const Plan *a, const Plan *b) {
    Arena *arena = checker->arena;
    const char *place = shared_stream(a->settings, b->settings, arena);
    for (size_t i = 0; place != NULL && i < a->topic_count; i++) {
        const TopicPlan *topic = &a->topics[i];
        const TopicPlan *twin = plan_find_topic(b, topic->name);
        bool is_only_read = twin != NULL && !topic->is_managed && !twin->is_managed;
        if (twin == NULL ||
            (is_only_read && !share_an_archiver(a->settings, b->settings, topic->name))) {
            continue;
        }
        const char *outcome = "one's records and retention are the other's too";
        const char *fix = "give each its own data_dir, or set data_dir only at the top level, "
                          "where each gets a folder in it";
        if (a->settings->uses_kafka && is_only_read) {
            outcome = "their archivers are one consumer group, and each gets only part of it";
            fix = "give each its own project, which is part of the group's name";
        } else if (a->settings->uses_kafka) {
            fix = "give each its own kafka.bootstrap.servers, or a topic of another name under "
                  "its own \"topics\"";
        }
        checker_add(checker, (Risk){"environment-shared", SEVERITY_ERROR,
                                    .subject = arena_string(arena, topic->name),
                                    .message = arena_format(
                                        arena, "%s and %s share topic \"%s\" in %s, so %s",
                                        a->settings->environment, b->settings->environment,
                                        topic->name, place, outcome),
                                    .fix = fix});
    }
}

static const char *table_location(const Settings *settings, const TableDefinition *table,
                                  Arena *arena) {
    return arena_format(arena, "%s/%s/%s", settings->storage, settings->project, table->name);
}

static void check_shared_tables(const Checker *checker, const Settings *a, const Settings *b) {
    Arena *arena = checker->arena;
    if (a->storage_has_variable || b->storage_has_variable) {
        return;
    }
    for (const TableDefinition *table = a->tables;
         table != NULL && table < a->tables + a->table_count; table++) {
        const TableDefinition *twin = settings_find_table(b, table->name);
        const char *location = table_location(a, table, arena);
        if (twin == NULL || strcmp(plain_location(location, arena),
                                   plain_location(table_location(b, twin, arena), arena)) != 0) {
            continue;
        }
        checker_add(
            checker,
            (Risk){"environment-shared", SEVERITY_ERROR,
                   .subject = arena_string(arena, table->name),
                   .message = arena_format(arena, "%s and %s both keep table \"%s\" in %s",
                                           a->environment, b->environment, table->name, location),
                   .fix = "give each its own storage, such as a folder or prefix with the "
                          "environment's name"});
    }
}

/* `a` comes first in the file, so that the words are the same from either side. */
static void check_pair(const Checker *checker, const Settings *a, const Settings *b) {
    Arena scratch = {0};
    Plan first = plan_make(&(PlanSources){.settings = a}, &scratch);
    Plan second = plan_make(&(PlanSources){.settings = b}, &scratch);
    if (is_rehearsal_for(a, b)) {
        check_drift(checker, &first, &second);
    } else if (is_rehearsal_for(b, a)) {
        check_drift(checker, &second, &first);
    }
    check_shared_topics(checker, &first, &second);
    check_shared_tables(checker, a, b);
    arena_free(&scratch);
}

void check_environments(const Checker *checker, const Settings *settings) {
    bool is_past_own = false;
    for (size_t i = 0; settings->environment != NULL && i < settings->environment_count; i++) {
        const char *name = settings->environments[i];
        if (strcmp(name, settings->environment) == 0) {
            is_past_own = true;
            continue;
        }
        SettingsFlags flags = {.config = settings->file, .environment = name, .is_survey = true};
        Settings other;
        Error error;
        if (settings_load(&flags, &other, &error) == STATUS_OK) {
            check_pair(checker, is_past_own ? settings : &other, is_past_own ? &other : settings);
        } else {
            logging_write(LOG_LEVEL_WARNING, "check", "%s was not compared with %s: %s",
                          settings->environment, name, error.message);
        }
        settings_free(&other);
    }
}
