#include "jobs/rows/schema_registry.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "base/map.h"
#include "base/thread.h"

enum { QUIET_ATTEMPTS = 3 };
#define CACHE_BYTES (16 * MIB)
#define MOMENT_US (20 * US_PER_MS)
#define QUIET_US (3 * US_PER_SECOND)
#define STALL_US (10 * US_PER_SECOND)
#define ATTEMPT_US US_PER_MINUTE
#define FIRST_RETRY_US (250 * US_PER_MS)
#define LONGEST_RETRY_US (15 * US_PER_SECOND)
#define REFUSAL_US (10 * US_PER_SECOND)
#define FAILURE_US (2 * LONGEST_RETRY_US)

typedef struct Entry {
    WriterSchema schema; /* first, as users hold the entry by it; fixed once it is answered */
    SchemaId id;
    atomic_int holders; /* the cache is one */
    bool is_answered;
    int64_t outdated_us; /* 0 for never */
    uint64_t last_use;

    bool is_queued; /* or being fetched */
    struct Entry *next_queued;
    int attempts;
    int64_t first_asked_us;
    int64_t retry_at_us;
    bool is_failing; /* for long enough to say so */
    Error failure;
} Entry;

struct SchemaRegistry {
    char *url;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Map entries; /* by id */
    size_t cached_bytes;
    uint64_t uses;
    Entry *queue;
    bool has_thread;
    pthread_t thread;
    atomic_bool is_stopping;
    int64_t attempt_began_us; /* the thread's own */
};

SchemaRegistry *schema_registry_new(const char *url) {
    SchemaRegistry *registry = memory_zeroed(1, sizeof *registry);
    registry->url = url == NULL ? NULL : string_copy(url);
    pthread_mutex_init(&registry->mutex, NULL);
    pthread_cond_init(&registry->changed, NULL);
    return registry;
}

void schema_registry_release(const WriterSchema *schema) {
    Entry *entry = (Entry *)schema;
    if (entry != NULL && --entry->holders == 0) {
        arena_free(&entry->schema.arena);
        free(entry);
    }
}

bool schema_registry_is_outdated(const WriterSchema *schema) {
    const Entry *entry = (const Entry *)schema;
    return entry->outdated_us != 0 && clock_steady_us() >= entry->outdated_us;
}

void schema_registry_free(SchemaRegistry *registry) {
    pthread_mutex_lock(&registry->mutex);
    registry->is_stopping = true;
    pthread_cond_broadcast(&registry->changed);
    pthread_mutex_unlock(&registry->mutex);
    if (registry->has_thread) {
        pthread_join(registry->thread, NULL);
    }
    size_t cursor = 0;
    for (Entry *entry; (entry = map_next(&registry->entries, &cursor)) != NULL;) {
        schema_registry_release(&entry->schema);
    }
    map_free(&registry->entries);
    pthread_cond_destroy(&registry->changed);
    pthread_mutex_destroy(&registry->mutex);
    free(registry->url);
    free(registry);
}

static void forget(SchemaRegistry *registry, Entry *entry) {
    map_remove(&registry->entries, slice_of(&entry->id, sizeof entry->id));
    registry->cached_bytes -= sizeof *entry + entry->schema.arena.allocated_bytes;
    schema_registry_release(&entry->schema);
}

/* The least recently used go first. What is queued stays, however large it is. */
static void shrink(SchemaRegistry *registry) {
    while (registry->cached_bytes > CACHE_BYTES) {
        Entry *oldest = NULL;
        size_t cursor = 0;
        for (Entry *entry; (entry = map_next(&registry->entries, &cursor)) != NULL;) {
            if (!entry->is_queued && (oldest == NULL || entry->last_use < oldest->last_use)) {
                oldest = entry;
            }
        }
        if (oldest == NULL) {
            return;
        }
        forget(registry, oldest);
    }
}

static void note_answer(SchemaRegistry *registry, Entry *entry, WriterSchema schema) {
    if (entry->is_failing) {
        logging_write(LOG_LEVEL_INFO, "registry", "the schema registry answers again");
    }
    entry->schema = schema;
    entry->is_answered = true;
    entry->outdated_us = schema.refusal == NULL ? 0 : clock_steady_us() + REFUSAL_US;
    registry->cached_bytes += schema.arena.allocated_bytes;
}

/* The failure that is first reported is not logged, because a command ends with it. */
static void note_failure(Entry *entry, const Error *failure) {
    int64_t now_us = clock_steady_us();
    if (entry->is_failing) {
        logging_write_error(LOG_LEVEL_ERROR, "registry", failure);
    }
    entry->failure = *failure;
    entry->retry_at_us =
        now_us + MIN_OF(FIRST_RETRY_US << MIN_OF(entry->attempts, 16), LONGEST_RETRY_US);
    entry->outdated_us = now_us + FAILURE_US;
    entry->attempts++;
    entry->is_failing = failure->status == STATUS_USAGE || entry->attempts >= QUIET_ATTEMPTS ||
                        now_us - entry->first_asked_us >= QUIET_US;
}

static bool should_abandon(void *context) {
    const SchemaRegistry *registry = context;
    return registry->is_stopping || clock_steady_us() - registry->attempt_began_us > ATTEMPT_US;
}

static void *keep_fetching(void *argument) {
    SchemaRegistry *registry = argument;
    RegistryClient client = {
        http_client_new((HttpClientOptions){.stall_timeout_us = STALL_US, .max_attempts = 1}),
        registry->url, should_abandon, registry};
    pthread_mutex_lock(&registry->mutex);
    while (!registry->is_stopping) {
        Entry *entry = registry->queue;
        if (entry == NULL) {
            pthread_cond_wait(&registry->changed, &registry->mutex);
            continue;
        }
        registry->queue = entry->next_queued;
        pthread_mutex_unlock(&registry->mutex);
        WriterSchema schema = {0};
        Error error;
        registry->attempt_began_us = clock_steady_us();
        Status status = registry_client_fetch(&client, &entry->id, &schema, &error);
        pthread_mutex_lock(&registry->mutex);
        if (status == STATUS_OK) {
            note_answer(registry, entry, schema);
        } else if (!registry->is_stopping) {
            note_failure(entry, &error);
        }
        shrink(registry);
        entry->is_queued = false;
        pthread_cond_broadcast(&registry->changed);
    }
    pthread_mutex_unlock(&registry->mutex);
    http_client_free(client.http);
    return NULL;
}

static void enqueue(SchemaRegistry *registry, Entry *entry) {
    Entry **link = &registry->queue;
    while (*link != NULL) {
        link = &(*link)->next_queued;
    }
    *link = entry;
    entry->next_queued = NULL;
    entry->is_queued = true;
    if (!registry->has_thread) {
        registry->thread = thread_start("fetch schemas", keep_fetching, registry);
        registry->has_thread = true;
    }
    pthread_cond_broadcast(&registry->changed);
}

static Entry *find_or_request(SchemaRegistry *registry, const SchemaId *id) {
    Entry *entry = map_get(&registry->entries, slice_of(id, sizeof *id));
    if (entry != NULL && !entry->is_queued && schema_registry_is_outdated(&entry->schema)) {
        forget(registry, entry);
        entry = NULL;
    }
    if (entry == NULL) {
        entry = memory_zeroed(1, sizeof *entry);
        entry->id = *id;
        entry->holders = 1;
        entry->first_asked_us = clock_steady_us();
        map_put(&registry->entries, slice_of(id, sizeof *id), entry);
        registry->cached_bytes += sizeof *entry;
    }
    entry->last_use = ++registry->uses;
    if (!entry->is_answered && !entry->is_queued && clock_steady_us() >= entry->retry_at_us) {
        enqueue(registry, entry);
    }
    return entry;
}

Status schema_registry_acquire(SchemaRegistry *registry, const SchemaId *id,
                               const WriterSchema **schema, Error *error) {
    pthread_mutex_lock(&registry->mutex);
    Entry *entry = find_or_request(registry, id);
    entry->holders++;
    if (!entry->is_answered && !entry->is_failing) {
        thread_wait_for(&registry->changed, &registry->mutex, MOMENT_US);
    }
    Status status = entry->is_answered ? STATUS_OK : STATUS_END;
    if (!entry->is_answered && entry->is_failing) {
        *error = entry->failure;
        status = error->status;
    }
    pthread_mutex_unlock(&registry->mutex);
    if (status == STATUS_OK) {
        *schema = &entry->schema;
    } else {
        schema_registry_release(&entry->schema);
    }
    return status;
}
