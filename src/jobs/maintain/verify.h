/* Shows that a table is whole, or says where it is not. Changes nothing. */
#pragma once

#include "table/catalog/catalog.h"
#include "table/store/store.h"

typedef enum {
    VERDICT_OK,
    VERDICT_MISSING,  /* a part with none of its files */
    VERDICT_DAMAGED,  /* a part or a reject file that is not what was written */
    VERDICT_LEDGER,   /* the ledger and the files disagree */
    VERDICT_METADATA, /* the published Iceberg metadata */
    VERDICT_GAP,      /* offsets that left the topic before they were archived, or were reused */
    VERDICT_LOST,     /* a part that the vacuum gave up */
    VERDICT_COUNT,
} VerdictKind;

extern const char *const verdict_kind_names[VERDICT_COUNT];

/* Valid during the visit only. */
typedef struct {
    const Table *table;
    VerdictKind kind;
    const char *path; /* relative to the storage root; NULL if it is about no file */
    const char *detail;
} Verdict;

typedef struct {
    /* Anything but STATUS_OK ends the run and is its result. */
    Status (*visit)(void *context, const Verdict *verdict, Error *error);
    void *context;
} VerdictVisitor;

/* Reads every byte of the live parts, the reject files and the current snapshot. Gives a verdict
 * for each fault, for each partition's account, and for the files together if they are sound.
 * Faults are no failure of the run. */
MUST_CHECK Status verify_table(Store *store, Catalog *catalog, const Table *table,
                               VerdictVisitor visitor, Error *error);
