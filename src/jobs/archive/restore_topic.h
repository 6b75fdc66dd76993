/* The topic that a restore sends to: making one that suits its records, and judging one. */
#pragma once

#include "jobs/archive/restore.h"

typedef struct {
    Stream *stream;
    const char *name;
    const RestorePlan *plan;
    Arena *arena;
} RestoreTopic;

/* As restore_create_topic. `source_name` is the table's own topic, which may be gone. */
MUST_CHECK Status restore_topic_create(const RestoreTopic *topic, const char *source_name,
                                       bool *was_created, Error *error);
/* Fails unless it can take every record as it is. */
MUST_CHECK Status restore_topic_check(const RestoreTopic *topic, Error *error);
