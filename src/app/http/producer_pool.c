#include "app/http/producer_pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"

enum { MAX_IDLE = 16 };
/* A producer reads the topic's limits when it starts. */
#define MAX_AGE_US US_PER_MINUTE

struct ProducerPool {
    pthread_mutex_t mutex;
    PooledProducer idle[MAX_IDLE]; /* the longest unused first */
    size_t idle_count;
};

static void close_pooled(PooledProducer pooled) {
    stream_producer_close(pooled.producer);
    free(pooled.purpose);
}

static PooledProducer remove_at(ProducerPool *pool, size_t position) {
    PooledProducer removed = pool->idle[position];
    memmove(&pool->idle[position], &pool->idle[position + 1],
            (--pool->idle_count - position) * sizeof *pool->idle);
    return removed;
}

/* One with this purpose, or else one opened before `opened_us`. Zeroed if there is none. */
static PooledProducer remove_one(ProducerPool *pool, const char *purpose, int64_t opened_us) {
    PooledProducer found = {0};
    pthread_mutex_lock(&pool->mutex);
    for (size_t i = 0; i < pool->idle_count && found.producer == NULL; i++) {
        if (purpose != NULL ? strcmp(pool->idle[i].purpose, purpose) == 0
                            : pool->idle[i].opened_us < opened_us) {
            found = remove_at(pool, i);
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    return found;
}

static void close_older(ProducerPool *pool, int64_t opened_us) {
    PooledProducer old;
    while ((old = remove_one(pool, NULL, opened_us)).producer != NULL) {
        close_pooled(old);
    }
}

ProducerPool *producer_pool_new(void) {
    ProducerPool *pool = memory_zeroed(1, sizeof *pool);
    pthread_mutex_init(&pool->mutex, NULL);
    return pool;
}

void producer_pool_empty(ProducerPool *pool) {
    close_older(pool, INT64_MAX);
}

void producer_pool_free(ProducerPool *pool) {
    ASSERT(pool->idle_count == 0);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

static char *describe_purpose(const TopicState *topic, Properties settings) {
    Buffer text = {0};
    buffer_append_format(&text, "%s %s %d", topic->name, uuid_text(topic->incarnation).text,
                         topic->partition_count);
    for (size_t i = 0; i < settings.count; i++) {
        buffer_append_format(&text, "\n%s=%s", settings.items[i].name, settings.items[i].value);
    }
    char *purpose = string_copy(buffer_string(&text));
    buffer_free(&text);
    return purpose;
}

Status producer_pool_take(ProducerPool *pool, Stream *stream, const TopicState *topic,
                          const ProducerOptions *options, PooledProducer *pooled, Error *error) {
    close_older(pool, clock_steady_us() - MAX_AGE_US);
    char *purpose = describe_purpose(topic, options->settings);
    *pooled = remove_one(pool, purpose, 0);
    if (pooled->producer != NULL) {
        free(purpose);
        return STATUS_OK;
    }
    *pooled = (PooledProducer){.purpose = purpose, .opened_us = clock_steady_us()};
    Status status = stream_producer_open(stream, options, &pooled->producer, error);
    if (status != STATUS_OK) {
        free(purpose);
    }
    return status;
}

void producer_pool_give_back(ProducerPool *pool, PooledProducer pooled, bool is_sound) {
    PooledProducer spare = pooled;
    if (is_sound) {
        pthread_mutex_lock(&pool->mutex);
        spare = pool->idle_count == MAX_IDLE ? remove_at(pool, 0) : (PooledProducer){0};
        pool->idle[pool->idle_count++] = pooled;
        pthread_mutex_unlock(&pool->mutex);
    }
    close_pooled(spare);
}
