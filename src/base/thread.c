#include "base/thread.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct Task {
    struct Task *next;
    void (*run)(void *argument);
    void *argument;
} Task;

typedef struct Sleeper {
    struct Sleeper *next;
    sem_t woken;
} Sleeper;

struct ThreadPool {
    pthread_mutex_t mutex;
    Sleeper *sleepers; /* the latest first, so that light work stays with one warm thread */
    Task *first;
    Task *last;
    bool is_stopping;
    size_t thread_count;
    pthread_t threads[];
};

pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    ASSERT(pthread_create(&thread, NULL, run, argument) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

size_t thread_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

bool thread_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t timeout_us) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int64_t total_us = deadline.tv_nsec / 1000 + MAX_OF(timeout_us, 0);
    deadline.tv_sec += total_us / US_PER_SECOND;
    deadline.tv_nsec = total_us % US_PER_SECOND * 1000;
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline) == 0;
}

static Task *take_task(ThreadPool *pool, Sleeper *self) {
    pthread_mutex_lock(&pool->mutex);
    while (pool->first == NULL && !pool->is_stopping) {
        self->next = pool->sleepers;
        pool->sleepers = self;
        pthread_mutex_unlock(&pool->mutex);
        while (sem_wait(&self->woken) != 0) {
        }
        pthread_mutex_lock(&pool->mutex);
    }
    Task *task = pool->first;
    if (task != NULL) {
        pool->first = task->next;
    }
    pthread_mutex_unlock(&pool->mutex);
    return task;
}

static void *work(void *pool) {
    Sleeper self;
    sem_init(&self.woken, 0, 0);
    for (Task *task; (task = take_task(pool, &self)) != NULL;) {
        task->run(task->argument);
        free(task);
    }
    sem_destroy(&self.woken);
    return NULL;
}

ThreadPool *thread_pool_start(const char *name, size_t thread_count) {
    ThreadPool *pool = memory_zeroed(1, sizeof *pool + thread_count * sizeof(pthread_t));
    pthread_mutex_init(&pool->mutex, NULL);
    pool->thread_count = thread_count;
    for (size_t i = 0; i < thread_count; i++) {
        pool->threads[i] = thread_start(name, work, pool);
    }
    return pool;
}

void thread_pool_submit(ThreadPool *pool, void (*run)(void *argument), void *argument) {
    Task *task = memory_zeroed(1, sizeof *task);
    *task = (Task){.run = run, .argument = argument};
    pthread_mutex_lock(&pool->mutex);
    if (pool->first == NULL) {
        pool->first = task;
    } else {
        pool->last->next = task;
    }
    pool->last = task;
    Sleeper *sleeper = pool->sleepers;
    if (sleeper != NULL) {
        pool->sleepers = sleeper->next;
    }
    pthread_mutex_unlock(&pool->mutex);
    /* Not under the lock, which is the first thing that the woken thread needs. */
    if (sleeper != NULL) {
        sem_post(&sleeper->woken);
    }
}

void thread_pool_stop(ThreadPool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->is_stopping = true;
    for (; pool->sleepers != NULL; pool->sleepers = pool->sleepers->next) {
        sem_post(&pool->sleepers->woken);
    }
    pthread_mutex_unlock(&pool->mutex);
    for (size_t i = 0; i < pool->thread_count; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}
