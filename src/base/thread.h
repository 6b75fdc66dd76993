/* Threads, timed waits and a pool of workers. Locks are plain pthread mutexes. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The thread takes no asynchronous signals. `name` shows in debuggers: 15 characters at most. */
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
/* The cores that this process may use. */
size_t thread_core_count(void);

/* Returns false if the time ran out. Like any wait on a condition it may wake early. */
bool thread_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t timeout_us);

/* Runs tasks in the order given. The queue is as bounded as its callers' work in flight. */
typedef struct ThreadPool ThreadPool;

ThreadPool *thread_pool_start(const char *name, size_t thread_count);
void thread_pool_submit(ThreadPool *pool, void (*run)(void *argument), void *argument);
/* Finishes every task, those that tasks submit meanwhile too, and frees the pool. */
void thread_pool_stop(ThreadPool *pool);
