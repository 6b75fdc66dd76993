#include "jobs/maintain/finding.h"

const char *finding_kind_name(FindingKind kind) {
    static const char *const names[] = {
        [FINDING_RETIRED] = "retired", [FINDING_ORPHAN] = "orphan",
        [FINDING_MISSING] = "missing", [FINDING_INCOMPLETE] = "incomplete",
        [FINDING_LOG] = "log",         [FINDING_REJECTS] = "rejects",
    };
    return names[kind];
}
