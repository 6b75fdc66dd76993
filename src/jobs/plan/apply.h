/* Carrying changes out. Each step stands alone, so what was interrupted is finished by finding the
 * changes again. Fault point, with the topic as subject: apply.altered. */
#pragma once

#include "jobs/plan/changes.h"

/* Fails if a change cannot be made, or would delete what someone has not read. All causes but the
 * last are logged. */
MUST_CHECK Status apply_check(const ChangeSet *changes, bool allows_loss, Error *error);

/* "group a (5), table b (7)" */
const char *unread_text(const Deletion *deletion, Arena *arena);

/* Alters a topic that exists. `*waits_for` is set if a repartition is left under way, and is
 * otherwise NULL. */
MUST_CHECK Status apply_topic_change(const LiveState *live, const TopicChange *topic, Arena *arena,
                                     const char **waits_for, Error *error);
/* The audit line for the rows that a table's stored change gives up to expiry, if any. */
void apply_audit_expiry(const TableChange *table);
