/* What the files that find changes share. */
#pragma once

#include "jobs/plan/changes.h"

void change_add_difference(Change *change, Difference difference, Arena *arena);
/* NULL if that setting stays as it is. */
const Difference *change_find_difference(const Change *change, const char *name);
void change_add_note(Change *change, const char *note, Arena *arena);
/* Keeps a copy of `error`, unless the change is refused already. */
void change_refuse(Change *change, const Error *error, Arena *arena);
/* "3000000 (3.0 MB)" */
const char *setting_text(const char *name, const char *value, Arena *arena);
/* Adds records with these times. */
void deletion_add(Deletion *deletion, int64_t records, int64_t size_bytes, int64_t from_us,
                  int64_t to_us);

/* topic_differences.c: fills in the kind and the differences of a topic whose name and definition
 * are set. `summary` is NULL if it does not exist. */
MUST_CHECK Status topic_compare(Stream *stream, const TopicSummary *summary, Arena *arena,
                                TopicChange *topic, Error *error);
/* The differences as a broker takes them. A staged retention.bytes is left out. */
Properties topic_edits(const TopicChange *topic, Arena *arena);
/* The count that it has afterwards. */
int32_t topic_wanted_partitions(const TopicChange *topic);

/* topic_effects.c: what follows from the differences of a managed topic. */
MUST_CHECK Status topic_find_effects(const LiveState *live, const Settings *settings, Arena *arena,
                                     TopicChange *topic, Error *error);

/* table_changes.c. `topic` is the table's. */
MUST_CHECK Status table_find_change(Catalog *catalog, const TopicChange *topic, Arena *arena,
                                    TableChange *table, Error *error);
