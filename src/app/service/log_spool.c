#include "app/service/log_spool.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "app/service/storage_marker.h"
#include "base/fault.h"
#include "base/instant.h"
#include "base/thread.h"
#include "jobs/maintain/log_file.h"

#define EAGER_BYTES (256 * KIB)
/* Other lines stop at half of this, to leave room for audit lines. */
#define MAX_WAITING_BYTES (LOG_FILE_MAX_BYTES - 64 * KIB)
/* The least time between two writes, which bounds the number of files. */
#define PAUSE_US (15 * US_PER_SECOND)
#define URGENT_PAUSE_US US_PER_SECOND
#define STOP_WAIT_US (5 * US_PER_SECOND)

typedef struct SpoolFile {
    TAILQ_ENTRY(SpoolFile) link;
    char *component;
    int64_t day;
    Uuid id; /* stays the same when a write is tried again, so no line is stored twice */
    Buffer lines;
} SpoolFile;

typedef TAILQ_HEAD(SpoolFiles, SpoolFile) SpoolFiles;

typedef struct {
    Arena arena;
    const char *storage;
    const char *catalog;
    const char *environment;
    LogOrigin origin;
    pthread_t thread;
    SpoolFiles sealed; /* the thread's own: what it is writing, or has failed to write */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    SpoolFiles open;
    size_t open_bytes;
    int64_t dropped_count;
    bool has_open_audit;
    bool has_audit;
    bool has_lines;
    bool is_kept;
    bool is_stopping;
    bool is_done;
    Error last_write;
} Spool;

static Spool *spool;

static void add_line(Spool *self, const LogEntry *entry) {
    int64_t day = instant_day(entry->time_us);
    SpoolFile *file = TAILQ_FIRST(&self->open);
    while (file != NULL && (file->day != day || strcmp(file->component, entry->component) != 0)) {
        file = TAILQ_NEXT(file, link);
    }
    if (file == NULL) {
        file = memory_zeroed(1, sizeof *file);
        *file = (SpoolFile){
            .component = string_copy(entry->component), .day = day, .id = uuid_random()};
        TAILQ_INSERT_TAIL(&self->open, file, link);
    }
    size_t old_size = file->lines.size;
    log_file_append(&file->lines, entry, &self->origin);
    self->open_bytes += file->lines.size - old_size;
}

static void receive(void *context, const LogEntry *entry) {
    Spool *self = context;
    bool is_audit = entry->level == LOG_LEVEL_AUDIT;
    pthread_mutex_lock(&self->mutex);
    if (self->open_bytes < (is_audit ? MAX_WAITING_BYTES : MAX_WAITING_BYTES / 2)) {
        add_line(self, entry);
    } else {
        self->dropped_count++;
    }
    self->has_lines = true;
    self->has_open_audit |= is_audit;
    self->has_audit |= is_audit;
    self->is_kept |= is_audit;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}

static void free_file(SpoolFiles *files, SpoolFile *file) {
    TAILQ_REMOVE(files, file, link);
    free(file->component);
    buffer_free(&file->lines);
    free(file);
}

static void seal(Spool *self) {
    if (self->dropped_count > 0) {
        char *message = string_format(
            "%" PRId64 " log lines were dropped, because storage did not take them in time",
            self->dropped_count);
        add_line(self, &(LogEntry){clock_wall_us(), LOG_LEVEL_WARNING, "logs", message, ""});
        free(message);
    }
    TAILQ_CONCAT(&self->sealed, &self->open, link);
    self->open_bytes = 0;
    self->dropped_count = 0;
    self->has_open_audit = false;
}

static Status put_sealed(Spool *self, Store *store, Error *error) {
    for (SpoolFile *file = TAILQ_FIRST(&self->sealed), *next; file != NULL; file = next) {
        char *path = log_file_path(file->component, file->day, file->id);
        Status status = store_put(store, path, buffer_slice(&file->lines), error);
        free(path);
        if (status != STATUS_OK && status != STATUS_EXISTS) {
            return status;
        }
        next = TAILQ_NEXT(file, link);
        free_file(&self->sealed, file);
    }
    return STATUS_OK;
}

/* Storage is made only while there are no tables. After that a root that is absent or unmarked may
 * be an unmounted disk, which logs must not cover up. */
static Status open_storage(const char *location, Catalog *catalog, Store **store, Error *error) {
    Arena arena = {0};
    TableList tables = {0};
    Status status = catalog_list_tables(catalog, NULL, &arena, &tables, error);
    arena_free(&arena);
    if (status != STATUS_OK) {
        return status;
    }
    if (tables.count == 0) {
        return store_open(location, store, error) == STATUS_OK
                   ? storage_marker_ensure(*store, catalog, error)
                   : error->status;
    }
    return store_open_existing(location, store, error) == STATUS_OK
               ? storage_marker_check(*store, catalog, error)
               : error->status;
}

static Status write_sealed(Spool *self, Error *error) {
    Catalog *catalog = NULL;
    Store *store = NULL;
    bool is_written =
        catalog_open(self->catalog, self->environment, &catalog, error) == STATUS_OK &&
        open_storage(self->storage, catalog, &store, error) == STATUS_OK &&
        put_sealed(self, store, error) == STATUS_OK;
    store_close(store);
    catalog_close(catalog);
    return is_written ? STATUS_OK : error->status;
}

/* Called with the mutex, which it lets go of meanwhile. */
static void write_once(Spool *self) {
    bool was_working = self->last_write.status == STATUS_OK;
    bool is_last = self->is_stopping;
    if (was_working || is_last) {
        seal(self);
    }
    pthread_mutex_unlock(&self->mutex);
    Error error;
    if (write_sealed(self, &error) == STATUS_OK) {
        error.status = STATUS_OK;
    } else if (was_working && !is_last) {
        logging_write(LOG_LEVEL_WARNING, "logs",
                      "the log waits in memory until it can be stored: %s", error.message);
    }
    pthread_mutex_lock(&self->mutex);
    self->last_write = error;
}

static bool has_work(const Spool *self) {
    return self->is_kept && !(TAILQ_EMPTY(&self->open) && TAILQ_EMPTY(&self->sealed));
}

static int64_t pause_us(const Spool *self) {
    if (self->last_write.status != STATUS_OK) {
        return URGENT_PAUSE_US;
    }
    if (self->open_bytes >= EAGER_BYTES) {
        return 0;
    }
    return self->has_open_audit ? URGENT_PAUSE_US : PAUSE_US;
}

static void *run_spool(void *argument) {
    Spool *self = argument;
    fault_narrow_thread(LOG_FOLDER);
    /* The first write comes soon, but late enough for a quick command to make just one. */
    int64_t started_us = clock_steady_us();
    int64_t written_us = started_us - PAUSE_US;
    pthread_mutex_lock(&self->mutex);
    while (!self->is_stopping) {
        int64_t due_us = MAX_OF(written_us + pause_us(self),
                                started_us + MIN_OF(pause_us(self), URGENT_PAUSE_US));
        int64_t wait_us = has_work(self) ? due_us - clock_steady_us() : US_PER_HOUR;
        if (wait_us > 0) {
            thread_wait_for(&self->changed, &self->mutex, wait_us);
        } else {
            write_once(self);
            written_us = clock_steady_us();
        }
    }
    if (has_work(self)) {
        write_once(self);
    }
    self->is_done = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static LogOrigin find_origin(const char *command, Arena *arena) {
    char host[256] = "";
    (void)gethostname(host, sizeof host - 1);
    char strings[4096];
    struct passwd account;
    struct passwd *found = NULL;
    (void)getpwuid_r(geteuid(), &account, strings, sizeof strings, &found);
    return (LogOrigin){
        .command = arena_string(arena, command),
        .user = found != NULL ? arena_string(arena, found->pw_name)
                              : arena_format(arena, "%u", geteuid()),
        .host = arena_string(arena, host),
        .pid = getpid(),
    };
}

void log_spool_start(const Settings *settings, const char *command) {
    ASSERT(spool == NULL);
    spool = memory_zeroed(1, sizeof *spool);
    *spool = (Spool){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    spool->storage = arena_string(&spool->arena, settings->storage);
    spool->catalog = arena_string(&spool->arena, settings->catalog);
    spool->environment = arena_string(&spool->arena, settings->environment);
    spool->origin = find_origin(command, &spool->arena);
    TAILQ_INIT(&spool->open);
    TAILQ_INIT(&spool->sealed);
    spool->thread = thread_start("log-spool", run_spool, spool);
    logging_set_sink(receive, spool);
}

void log_spool_keep(void) {
    if (spool != NULL) {
        pthread_mutex_lock(&spool->mutex);
        spool->is_kept = true;
        pthread_cond_broadcast(&spool->changed);
        pthread_mutex_unlock(&spool->mutex);
    }
}

static void free_spool(Spool *self) {
    pthread_join(self->thread, NULL);
    TAILQ_CONCAT(&self->sealed, &self->open, link);
    for (SpoolFile *file = TAILQ_FIRST(&self->sealed), *next; file != NULL; file = next) {
        next = TAILQ_NEXT(file, link);
        free_file(&self->sealed, file);
    }
    arena_free(&self->arena);
    free(self);
}

void log_spool_stop(const Error *failure) {
    if (spool == NULL) {
        return;
    }
    logging_set_sink(NULL, NULL);
    pthread_mutex_lock(&spool->mutex);
    if (failure != NULL && spool->has_lines) {
        add_line(spool, &(LogEntry){clock_wall_us(), LOG_LEVEL_ERROR, "varve", failure->message,
                                    failure->hint});
    }
    spool->is_stopping = true;
    pthread_cond_broadcast(&spool->changed);
    int64_t deadline_us = clock_steady_us() + STOP_WAIT_US;
    while (!spool->is_done && clock_steady_us() < deadline_us) {
        thread_wait_for(&spool->changed, &spool->mutex, MAX_OF(deadline_us - clock_steady_us(), 1));
    }
    bool is_done = spool->is_done;
    bool has_lost_audit = spool->has_audit && (!is_done || spool->last_write.status != STATUS_OK);
    pthread_mutex_unlock(&spool->mutex);
    /* Not under that mutex: logging takes its own first. */
    if (has_lost_audit) {
        logging_write(LOG_LEVEL_WARNING, "logs", "the audit log could not be stored: %s",
                      is_done ? spool->last_write.message : "storage did not answer in time");
    }
    /* A thread that hangs in storage keeps its spool until the process ends. */
    if (is_done) {
        free_spool(spool);
        spool = NULL;
    }
}
