/* The log's two small JSON files, each replaced whole (written, synced, renamed):
 *
 *   log.json                             {"version", "identity", "next_producer_id"}
 *   topics/<name>-<uuid>/topic.json      {"version", "name", "incarnation", "partitions",
 * "settings"}
 *
 * A topic exists from the moment its topic.json does. Deleting it starts by renaming that file to
 * `deleted`, which is then the last to be removed. */
#pragma once

#include "stream/log/topic.h"

#define TOPIC_FILE "topic.json"
#define DELETED_FILE "deleted"

MUST_CHECK Status metadata_write_log(const char *directory, Uuid identity, int64_t next_producer_id,
                                     Error *error);
MUST_CHECK Status metadata_read_log(const char *directory, Uuid *identity,
                                    int64_t *next_producer_id, Error *error);

MUST_CHECK Status metadata_write_topic(const char *directory, const TopicDefinition *definition,
                                       Error *error);
/* The definition is valid, and in `arena`. */
MUST_CHECK Status metadata_read_topic(const char *directory, Arena *arena,
                                      TopicDefinition *definition, Error *error);
/* Removes the directory of a topic that was deleted, or never finished being created. A failure is
 * only logged: the next log_open tries again. */
void metadata_remove_topic(const char *directory);
