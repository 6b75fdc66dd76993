#include "table/store/s3_session.h"

#include "base/clock.h"
#include "base/thread.h"

enum { THREAD_COUNT = 16 };

#define SILENCE_US (5 * US_PER_SECOND)

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t task_done;
    Arena arena;
    S3Settings settings;
    Arena setup_arena;
    S3Session session; /* without a client until it is first needed */
    ThreadPool *pool;  /* NULL until then */
    Error silence;
    int64_t silent_until_us;
} shared = {.mutex = PTHREAD_MUTEX_INITIALIZER, .task_done = PTHREAD_COND_INITIALIZER};

void s3_session_configure(const S3Settings *settings) {
    pthread_mutex_lock(&shared.mutex);
    shared.settings = *settings;
    shared.settings.endpoint = arena_string(&shared.arena, settings->endpoint);
    shared.settings.region = arena_string(&shared.arena, settings->region);
    shared.settings.profile = arena_string(&shared.arena, settings->profile);
    shared.settings.credentials_endpoint =
        arena_string(&shared.arena, settings->credentials_endpoint);
    pthread_mutex_unlock(&shared.mutex);
}

static Status begin_session(S3Session *session, Error *error) {
    Arena *arena = &shared.setup_arena;
    AwsSetup *setup = &session->setup;
    if (aws_setup_load(&shared.settings, arena, setup, error) != STATUS_OK) {
        arena_free(arena);
        return error->status;
    }
    session->credentials = aws_credentials_new(setup);
    session->client =
        http_client_new((HttpClientOptions){.stall_timeout_us = setup->settings.timeout_us,
                                            .max_attempts = setup->max_attempts,
                                            .ca_file = setup->ca_file});
    return STATUS_OK;
}

Status s3_session_get(S3Session **session, Error *error) {
    *session = &shared.session;
    pthread_mutex_lock(&shared.mutex);
    Status status = shared.session.client == NULL ? begin_session(*session, error) : STATUS_OK;
    pthread_mutex_unlock(&shared.mutex);
    return status;
}

void s3_session_note_silence(const Error *error) {
    pthread_mutex_lock(&shared.mutex);
    shared.silence = *error;
    shared.silent_until_us = clock_steady_us() + SILENCE_US;
    pthread_mutex_unlock(&shared.mutex);
}

Status s3_session_recall_silence(Error *error) {
    if (atomic_load(&shared.session.has_worked)) {
        return STATUS_OK;
    }
    pthread_mutex_lock(&shared.mutex);
    bool is_recent = clock_steady_us() < shared.silent_until_us;
    if (is_recent) {
        *error = shared.silence;
    }
    pthread_mutex_unlock(&shared.mutex);
    return is_recent ? error->status : STATUS_OK;
}

static void run_task(void *argument) {
    S3Task *task = argument;
    task->error.status = task->run(task, &task->error);
    pthread_mutex_lock(&shared.mutex);
    task->is_running = false;
    pthread_cond_broadcast(&shared.task_done);
    pthread_mutex_unlock(&shared.mutex);
}

void s3_task_start(S3Task *task, Status (*run)(S3Task *task, Error *error)) {
    pthread_mutex_lock(&shared.mutex);
    ASSERT(!task->is_running);
    task->run = run;
    task->is_running = true;
    if (shared.pool == NULL) {
        shared.pool = thread_pool_start("s3", THREAD_COUNT);
    }
    thread_pool_submit(shared.pool, run_task, task);
    pthread_mutex_unlock(&shared.mutex);
}

bool s3_task_is_running(S3Task *task) {
    pthread_mutex_lock(&shared.mutex);
    bool is_running = task->is_running;
    pthread_mutex_unlock(&shared.mutex);
    return is_running;
}

void s3_task_join(S3Task *task) {
    pthread_mutex_lock(&shared.mutex);
    while (task->is_running) {
        pthread_cond_wait(&shared.task_done, &shared.mutex);
    }
    pthread_mutex_unlock(&shared.mutex);
}

Status s3_task_wait(S3Task *task, Error *error) {
    s3_task_join(task);
    if (task->error.status != STATUS_OK) {
        *error = task->error;
    }
    return task->error.status;
}
