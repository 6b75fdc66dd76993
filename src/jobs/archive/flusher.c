#include "jobs/archive/flusher.h"

#include <malloc.h>
#include <stdlib.h>

#include "jobs/archive/catch_up.h"

struct Flusher {
    ArchiveContext context;
    MemoryBudget budget;
    ThreadPool *pool;
    pthread_mutex_t mutex;
    pthread_cond_t slot_idled;
    size_t idle_count;
    Catalog *idle_catalogs[]; /* room for one for each thread */
};

/* Left alone, glibc raises this threshold to 32 MiB and then keeps freed columns for itself,
 * outside the budget. Above it a column grows without a copy, and goes back when freed. */
static void give_large_blocks_their_own_pages(void) {
    mallopt(M_MMAP_THRESHOLD, (int)(MIB + MIB / 4));
    mallopt(M_TRIM_THRESHOLD, (int)(8 * MIB));
}

Flusher *flusher_start(const ArchiveContext *context, size_t thread_count) {
    give_large_blocks_their_own_pages();
    Flusher *flusher = memory_zeroed(1, sizeof *flusher + thread_count * sizeof(Catalog *));
    flusher->context = *context;
    budget_init(&flusher->budget, context->memory_bytes);
    pthread_mutex_init(&flusher->mutex, NULL);
    pthread_cond_init(&flusher->slot_idled, NULL);
    flusher->pool = thread_pool_start("flush", thread_count);
    return flusher;
}

void flusher_stop(Flusher *flusher) {
    thread_pool_stop(flusher->pool);
    for (size_t i = 0; i < flusher->idle_count; i++) {
        catalog_close(flusher->idle_catalogs[i]);
    }
    pthread_cond_destroy(&flusher->slot_idled);
    pthread_mutex_destroy(&flusher->mutex);
    budget_destroy(&flusher->budget);
    free(flusher);
}

MemoryBudget *flusher_budget(Flusher *flusher) {
    return &flusher->budget;
}

static Status borrow_catalog(Flusher *flusher, Catalog **catalog, Error *error) {
    pthread_mutex_lock(&flusher->mutex);
    *catalog = flusher->idle_count > 0 ? flusher->idle_catalogs[--flusher->idle_count] : NULL;
    pthread_mutex_unlock(&flusher->mutex);
    return *catalog != NULL ? STATUS_OK
                            : catalog_connect_again(flusher->context.catalog, catalog, error);
}

static void run_flush(void *argument) {
    FlushSlot *slot = argument;
    Flusher *flusher = slot->flusher;
    Catalog *catalog = NULL;
    Status status = borrow_catalog(flusher, &catalog, &slot->error);
    bool has_catalog = status == STATUS_OK;
    if (has_catalog) {
        status = flush_write_and_commit(slot->flush, flusher->context.store, catalog, &slot->totals,
                                        &slot->error);
    }
    slot->error.status = status;
    const Table *table = flush_table(slot->flush);
    flush_free(slot->flush);
    malloc_trim(0);
    budget_end_flush(&flusher->budget, slot->budget_bytes);
    if (status == STATUS_OK) {
        table_catch_up_or_warn(&flusher->context, catalog, table);
    }

    pthread_mutex_lock(&flusher->mutex);
    if (has_catalog) {
        flusher->idle_catalogs[flusher->idle_count++] = catalog;
    }
    slot->flush = NULL;
    pthread_cond_broadcast(&flusher->slot_idled);
    pthread_mutex_unlock(&flusher->mutex);
}

void flusher_submit(Flusher *flusher, FlushSlot *slot, Flush *flush, BudgetShare *share) {
    slot->flusher = flusher;
    slot->flush = flush;
    slot->budget_bytes = budget_begin_flush(&flusher->budget, share);
    thread_pool_submit(flusher->pool, run_flush, slot);
}

bool flusher_is_idle(Flusher *flusher, const FlushSlot *slot) {
    pthread_mutex_lock(&flusher->mutex);
    bool is_idle = slot->flush == NULL;
    pthread_mutex_unlock(&flusher->mutex);
    return is_idle;
}

Status flusher_collect(Flusher *flusher, FlushSlot *slot, Error *error) {
    pthread_mutex_lock(&flusher->mutex);
    while (slot->flush != NULL) {
        pthread_cond_wait(&flusher->slot_idled, &flusher->mutex);
    }
    pthread_mutex_unlock(&flusher->mutex);
    Status status = slot->error.status;
    if (status != STATUS_OK) {
        *error = slot->error;
    }
    slot->error.status = STATUS_OK;
    return status;
}
