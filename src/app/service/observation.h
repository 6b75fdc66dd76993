/* A look at one environment for `plan` and `check`: it opens only what is there, creates nothing,
 * and falls back on the file for whatever it cannot reach. */
#pragma once

#include "jobs/plan/changes.h"
#include "jobs/plan/plan.h"

typedef struct {
    bool is_offline; /* the file alone */
    bool wants_changes;
    int64_t scan_bytes; /* see LiveState */
} ObservationOptions;

typedef struct {
    Settings settings;
    Plan plan;
    bool has_live_state;      /* a stream or a catalog was there to look at */
    const ChangeSet *changes; /* NULL unless wanted, and all that is live could be seen */
} Observation;

typedef struct {
    Observation *items;
    size_t count;
} Observations;

/* Of the environment that `flags` choose; or of each of `names`, if there are any. Fails only for
 * settings that are not valid. Free `observations` either way. */
MUST_CHECK Status observations_make(SettingsFlags flags, const char *const *names,
                                    size_t name_count, ObservationOptions options, Arena *arena,
                                    Observations *observations, Error *error);
void observations_free(Observations *observations);
