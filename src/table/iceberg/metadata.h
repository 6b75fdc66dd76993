/* The table metadata file, vN.metadata.json, as a JSON tree. Its snapshots are one line of descent,
 * oldest first, and the last is current. */
#pragma once

#include "table/catalog/images.h"
#include "table/iceberg/folder.h"

/* Covers all that Varve adds to Iceberg's files, and its own files beside them. */
enum { PUBLISHED_FORMAT_VERSION = 1 };

#define SUMMARY_REVISION "varve.revision"
#define SUMMARY_STATE "varve.state"
#define SUMMARY_OFFSETS "varve.offsets"

/* A member that is a string; "" if there is none. */
const char *member_text(const json_t *object, const char *key);
/* A member that is an integer, or a string of one as in summaries and properties; else 0. */
int64_t member_integer(const json_t *object, const char *key);
void member_set_integer_text(json_t *object, const char *key, int64_t value);

/* With no schema or snapshot yet. NULL if `location` is not UTF-8. */
json_t *metadata_new(Uuid table_uuid, const char *location);
/* STATUS_CORRUPT unless it is one of Varve's, and STATUS_UNSUPPORTED for a newer Varve's. The
 * caller releases `metadata`, which is NULL after a failure. */
MUST_CHECK Status metadata_parse(MetadataFolder *folder, const char *name, Slice bytes,
                                 json_t **metadata, Error *error);

size_t metadata_snapshot_count(const json_t *metadata);
const json_t *metadata_snapshot(const json_t *metadata, size_t position);
/* NULL if there is none yet. */
const json_t *metadata_current_snapshot(const json_t *metadata);

int64_t snapshot_revision(const json_t *snapshot);
const char *snapshot_state_name(const json_t *snapshot);
const char *snapshot_list_name(const json_t *snapshot);

/* Makes the image's schema and settings the current ones, and returns that schema. */
const json_t *metadata_adopt_definition(json_t *metadata, const TableImage *image);
const json_t *metadata_partition_fields(const json_t *metadata);

/* Turns the contents of `previous_version` into those of its successor, as of now. */
void metadata_advance(json_t *metadata, MetadataFolder *folder, int64_t previous_version);
/* Takes over `snapshot`, gives it its time and schema, and makes it current. */
void metadata_add_snapshot(json_t *metadata, json_t *snapshot);

/* Has snapshots expire by the definition's `snapshots:`. */
void metadata_set_expiry(json_t *metadata, const TableDefinition *definition);
/* How many of the oldest snapshots are past the table's limits. Never the current one. */
size_t metadata_count_expired(const json_t *metadata);
/* Removes them, and the schemas and earlier metadata files that only they needed. Appends the
 * names of those files to `dead_files`, and to `successor_states` the state file of the snapshot
 * after each, which lists the rest. */
void metadata_expire(json_t *metadata, json_t *dead_files, json_t *successor_states);
