/* `archive_memory`, shared by all tables. Half is for rows being gathered and half for rows being
 * written, so that the two overlap. When the first half is full, whoever has most of it flushes,
 * which keeps parts as large as they can be. */
#pragma once

#include <stdatomic.h>

#include "base/thread.h"

/* One table's part of the first half. */
typedef struct BudgetShare {
    struct BudgetShare *next;
    size_t size_bytes;
    atomic_bool is_asked_to_flush;
} BudgetShare;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t flush_ended;
    size_t total_bytes;
    size_t half_bytes; /* of what is not lent */
    size_t gathering_bytes;
    size_t writing_bytes;
    BudgetShare *shares;
} MemoryBudget;

void budget_init(MemoryBudget *budget, size_t total_bytes);
void budget_destroy(MemoryBudget *budget);
/* Takes `size_bytes` off the total, in place of what was lent before. Never waits: returns whether
 * they are free by now, and otherwise asks for a flush. */
bool budget_lend(MemoryBudget *budget, size_t size_bytes);
void budget_join(MemoryBudget *budget, BudgetShare *share);
void budget_leave(MemoryBudget *budget, BudgetShare *share);

typedef enum {
    BUDGET_GRANTED,
    BUDGET_FLUSH, /* flush, then ask again */
    BUDGET_WAIT,  /* another table has been asked to flush */
} BudgetAnswer;

/* Asks for the share to become `size_bytes`. A table with nothing to flush gets it, however large,
 * unless the half is overdrawn already, so that any record can be archived. */
BudgetAnswer budget_grow(MemoryBudget *budget, BudgetShare *share, size_t size_bytes,
                         bool can_flush);
/* Gives the share back. */
void budget_release(MemoryBudget *budget, BudgetShare *share);
/* Waits for room in the second half and moves the share there. Returns what to end it with. */
size_t budget_begin_flush(MemoryBudget *budget, BudgetShare *share);
void budget_end_flush(MemoryBudget *budget, size_t size_bytes);
