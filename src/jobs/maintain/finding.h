/* What a vacuum finds, and how it is run. All three vacuums plan first, and then report each
 * finding: in a dry run with what they would do, and otherwise once they have done it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

typedef enum {
    FINDING_RETIRED,    /* replaced, expired or deleted in the catalog, and still in storage */
    FINDING_ORPHAN,     /* in storage and not in the catalog */
    FINDING_MISSING,    /* in the catalog and not in storage */
    FINDING_INCOMPLETE, /* in both, but a file is absent or is not what was written */
    FINDING_LOG,
    FINDING_REJECTS,
} FindingKind;

/* As users see it: "retired", "orphan" and so on. */
const char *finding_kind_name(FindingKind kind);

/* Valid during the visit only. */
typedef struct {
    FindingKind kind;
    const char *path; /* relative to the storage root */
    uint64_t size_bytes;
    /* "deleted", "would delete", "kept: ..." and the like. */
    const char *action;
} Finding;

/* Anything but STATUS_OK ends the vacuum and is its result. */
typedef Status (*FindingVisitor)(void *context, const Finding *finding, Error *error);

typedef struct {
    bool is_dry_run;
    FindingVisitor visit;
    /* May be NULL. Asked between steps; true ends the vacuum with STATUS_CANCELLED. */
    bool (*is_cancelled)(void *context);
    void *context; /* of both */
} VacuumRun;
