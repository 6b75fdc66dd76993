/* Writes flushes on a pool of threads that all tables share, within the memory budget, while
 * their tables go on decoding. */
#pragma once

#include "jobs/archive/flush.h"
#include "jobs/archive/memory_budget.h"

typedef struct Flusher Flusher;

/* One table's place in the flusher. A table has one flush under way at most, since each starts
 * where the last ended. A zeroed slot is idle. */
typedef struct {
    Flusher *flusher;
    Flush *flush; /* under way; guarded by the flusher */
    size_t budget_bytes;
    Error error;          /* of the last flush, until it is collected */
    ArchiveTotals totals; /* to be read while the slot is idle */
} FlushSlot;

/* A slot has one flush under way at most, so more threads than slots would only sleep. */
Flusher *flusher_start(const ArchiveContext *context, size_t thread_count);
/* Every slot must be idle. */
void flusher_stop(Flusher *flusher);
MemoryBudget *flusher_budget(Flusher *flusher);

/* Takes over `flush` and its share of the budget, waiting for room. The slot must be idle. */
void flusher_submit(Flusher *flusher, FlushSlot *slot, Flush *flush, BudgetShare *share);
bool flusher_is_idle(Flusher *flusher, const FlushSlot *slot);
/* Waits until the slot is idle, and gives the outcome of its last flush, once. */
MUST_CHECK Status flusher_collect(Flusher *flusher, FlushSlot *slot, Error *error);
