#include "jobs/archive/memory_budget.h"

#include "base/memory.h"

/* The Parquet writer's own buffers. */
#define FLUSH_WORKING_BYTES (8 * MIB)
/* A column addresses its strings with 32 bits. */
#define MAX_SHARE_BYTES (3072 * MIB)

void budget_init(MemoryBudget *budget, size_t total_bytes) {
    *budget = (MemoryBudget){.total_bytes = total_bytes, .half_bytes = total_bytes / 2};
    pthread_mutex_init(&budget->mutex, NULL);
    pthread_cond_init(&budget->flush_ended, NULL);
}

void budget_destroy(MemoryBudget *budget) {
    pthread_cond_destroy(&budget->flush_ended);
    pthread_mutex_destroy(&budget->mutex);
}

void budget_join(MemoryBudget *budget, BudgetShare *share) {
    pthread_mutex_lock(&budget->mutex);
    share->next = budget->shares;
    budget->shares = share;
    pthread_mutex_unlock(&budget->mutex);
}

static void resize(MemoryBudget *budget, BudgetShare *share, size_t size_bytes) {
    budget->gathering_bytes = budget->gathering_bytes - share->size_bytes + size_bytes;
    share->size_bytes = size_bytes;
    if (size_bytes == 0) {
        share->is_asked_to_flush = false;
    }
}

void budget_leave(MemoryBudget *budget, BudgetShare *share) {
    pthread_mutex_lock(&budget->mutex);
    resize(budget, share, 0);
    BudgetShare **link = &budget->shares;
    while (*link != share) {
        link = &(*link)->next;
    }
    *link = share->next;
    pthread_mutex_unlock(&budget->mutex);
}

static BudgetShare *largest_share(const MemoryBudget *budget, const BudgetShare *left_out) {
    BudgetShare *largest = NULL;
    for (BudgetShare *share = budget->shares; share != NULL; share = share->next) {
        if (share != left_out && share->size_bytes > (largest == NULL ? 0 : largest->size_bytes)) {
            largest = share;
        }
    }
    return largest;
}

bool budget_lend(MemoryBudget *budget, size_t size_bytes) {
    pthread_mutex_lock(&budget->mutex);
    budget->half_bytes = (budget->total_bytes - size_bytes) / 2;
    bool must_flush = budget->gathering_bytes > budget->half_bytes;
    if (must_flush) {
        largest_share(budget, NULL)->is_asked_to_flush = true;
    }
    bool is_free = !must_flush && budget->writing_bytes <= budget->half_bytes + FLUSH_WORKING_BYTES;
    pthread_cond_broadcast(&budget->flush_ended);
    pthread_mutex_unlock(&budget->mutex);
    return is_free;
}

BudgetAnswer budget_grow(MemoryBudget *budget, BudgetShare *share, size_t size_bytes,
                         bool can_flush) {
    pthread_mutex_lock(&budget->mutex);
    bool fits = budget->gathering_bytes - share->size_bytes + size_bytes <= budget->half_bytes;
    /* Busy tables would never all be empty at once, so one record may overdraw a half that is not
     * overdrawn yet. */
    fits |= !can_flush && budget->gathering_bytes <= budget->half_bytes;
    BudgetShare *largest = fits ? NULL : largest_share(budget, can_flush ? NULL : share);
    if (can_flush && size_bytes > MAX_SHARE_BYTES) {
        largest = share;
    }
    BudgetAnswer answer = BUDGET_GRANTED;
    if (largest == NULL) {
        resize(budget, share, size_bytes);
    } else {
        largest->is_asked_to_flush = true;
        answer = largest == share ? BUDGET_FLUSH : BUDGET_WAIT;
    }
    pthread_mutex_unlock(&budget->mutex);
    return answer;
}

void budget_release(MemoryBudget *budget, BudgetShare *share) {
    pthread_mutex_lock(&budget->mutex);
    resize(budget, share, 0);
    pthread_mutex_unlock(&budget->mutex);
}

size_t budget_begin_flush(MemoryBudget *budget, BudgetShare *share) {
    pthread_mutex_lock(&budget->mutex);
    size_t size_bytes = share->size_bytes + FLUSH_WORKING_BYTES;
    while (budget->writing_bytes > 0 && budget->writing_bytes + size_bytes > budget->half_bytes) {
        pthread_cond_wait(&budget->flush_ended, &budget->mutex);
    }
    budget->writing_bytes += size_bytes;
    resize(budget, share, 0);
    pthread_mutex_unlock(&budget->mutex);
    return size_bytes;
}

void budget_end_flush(MemoryBudget *budget, size_t size_bytes) {
    pthread_mutex_lock(&budget->mutex);
    budget->writing_bytes -= size_bytes;
    pthread_cond_broadcast(&budget->flush_ended);
    pthread_mutex_unlock(&budget->mutex);
}
