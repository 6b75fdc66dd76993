#include "jobs/maintain/unfinished_uploads.h"

#include "jobs/maintain/log_file.h"

typedef struct {
    VacuumJob *job;
    TableList tables;
    TableList former;
    Arena arena;
    StoreEntry *uploads;
    size_t count;
    size_t capacity;
} Survey;

/* What follows the folder's name, or NULL if the path is not inside it. */
static const char *inside(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static bool is_in_a_table(const char *path, TableList tables) {
    for (size_t i = 0; i < tables.count; i++) {
        const char *rest = inside(path, tables.items[i].definition.project);
        rest = rest == NULL ? NULL : inside(rest, tables.items[i].definition.name);
        if (rest != NULL && (inside(rest, "data") != NULL || inside(rest, "metadata") != NULL)) {
            return true;
        }
    }
    return false;
}

static Status consider(void *context, const StoreEntry *upload, Error *error) {
    Survey *survey = context;
    const char *path = upload->path;
    if (upload->modified_us <= survey->job->due_us &&
        (inside(path, LOG_FOLDER) != NULL || inside(path, "_rejects") != NULL ||
         is_in_a_table(path, survey->tables) || is_in_a_table(path, survey->former))) {
        survey->uploads = arena_grow(&survey->arena, survey->uploads, &survey->capacity,
                                     survey->count + 1, sizeof *upload);
        survey->uploads[survey->count++] =
            (StoreEntry){.path = arena_string(&survey->arena, path),
                         .size_bytes = upload->size_bytes,
                         .upload_id = arena_string(&survey->arena, upload->upload_id)};
    }
    return vacuum_job_go_on(survey->job, error);
}

static Status remove_upload(VacuumJob *job, const StoreEntry *upload, Error *error) {
    if (vacuum_job_go_on(job, error) != STATUS_OK ||
        (!job->run->is_dry_run && store_abort_upload(job->store, upload, error) != STATUS_OK)) {
        return error->status;
    }
    return vacuum_job_report(job, (Finding){FINDING_ORPHAN, upload->path, upload->size_bytes, NULL},
                             (Action){"delete", "deleted"}, "an unfinished upload", error);
}

Status unfinished_uploads_remove(VacuumJob *job, TableList tables, TableList former, Error *error) {
    Survey survey = {.job = job, .tables = tables, .former = former};
    Status status = store_list_uploads(job->store, consider, &survey, error);
    for (size_t i = 0; i < survey.count && status == STATUS_OK; i++) {
        status = remove_upload(job, &survey.uploads[i], error);
    }
    arena_free(&survey.arena);
    return status;
}
