/* For this folder only: the steps that the catalog's transactions are made of. */
#pragma once

#include "table/catalog/life_cycle.h"
#include "table/catalog/publications.h"
#include "table/catalog/transaction.h"

/* Compares `name` with $2, whatever the letter case. Joining the parameter to none of the column
 * gives it the column's collation, rather than that of the database's language. */
#define IS_NAMED_BY_2 "lower(name) = lower(substr(name, 1, 0) || $2)"

/* A write transaction between the fault points catalog.commit and catalog.commit.reply. */
Transaction commit_begin(Catalog *catalog, const char *kind, Error *error);
MUST_CHECK Status commit_end(Transaction *transaction, const char *kind);

/* STATUS_NOT_FOUND from both if the table has been dropped. */
int64_t revision_current(Transaction *transaction, int64_t table_id);
/* Returns the new revision. */
int64_t revision_raise(Transaction *transaction, int64_t table_id);
/* Returns whether it differs from the stored one. */
bool definition_store(Transaction *transaction, int64_t table_id,
                      const TableDefinition *definition);

/* STATUS_CONFLICT if the lease has been released or taken by another. `lease` may be NULL. */
void lease_require(Transaction *transaction, const Lease *lease);

/* STATUS_CONFLICT from both unless the reservation stands. */
void reservation_require_path(Transaction *transaction, Uuid reservation_id, const char *path);
/* Requires the parts' paths, and ends the reservation. */
void reservation_redeem(Transaction *transaction, Uuid reservation_id, PartList parts);

/* STATUS_EXISTS while a drop of that name is unfinished. */
void drops_require_none(Transaction *transaction, const char *project, const char *name);

/* All of catalog_commit_swap. Returns the new revision. */
int64_t swap_apply(Transaction *transaction, const Swap *swap);

/* Adds the current fields to an empty `schema`. */
void fields_load(Transaction *transaction, int64_t table_id, Schema *schema);
/* STATUS_CONFLICT unless each field that has an id is current. Sets the other fields' ids, and
 * returns whether any is new to the table. */
bool fields_register(Transaction *transaction, int64_t table_id, Schema *schema);
/* STATUS_CONFLICT unless every field is current. */
void fields_require_current(Transaction *transaction, int64_t table_id, const Schema *schema);
/* Gives `schema` the ids that `registered`, a copy of it, got in a committed transaction. */
void fields_adopt_ids(Schema *schema, const Schema *registered);

#define PART_COLUMNS                                                                               \
    "id, path, day, row_count, key_count, min_time_us, max_time_us, data_bytes, data_checksum, "   \
    "index_bytes, index_checksum, manifest_bytes, manifest_checksum, footer_checksum, "            \
    "offsets_digest, sources"
#define PART_RECORD_COLUMNS                                                                        \
    PART_COLUMNS ", added_in, retired_in, retired_us, retired_for, merge_count, arrived_us, "      \
                 "missed_deletion_us"

/* From a row that goes on with the `sources` of the file at `path`. */
const SourceRange *files_read_sources(Rows *rows, const char *path, Arena *arena, size_t *count);
/* From a row that goes on with PART_COLUMNS. */
void files_read_part(Rows *rows, Arena *arena, Part *part);
/* Every row of a query for PART_RECORD_COLUMNS. */
PartRecordList files_read_records(Rows *rows, Arena *arena);
/* Every row of a query for one day. */
DayList files_read_days(Rows *rows, Arena *arena);
void files_add_parts(Transaction *transaction, int64_t table_id, int64_t revision, PartList parts);
void files_add_rejects(Transaction *transaction, int64_t table_id, int64_t revision,
                       RejectFileList files);

LedgerSpanList ledger_load(Transaction *transaction, int64_t table_id, Arena *arena);
/* STATUS_CONFLICT unless each span starts where its partition's ledger ends. */
void ledger_append(Transaction *transaction, int64_t table_id, int64_t revision,
                   LedgerSpanList spans);
/* Adds the counts, which may be negative, to the partition's. */
void outcome_add(Transaction *transaction, int64_t table_id, const LedgerOutcome *outcome);
LedgerOutcomeList outcomes_load(Transaction *transaction, int64_t table_id, Arena *arena);
void rescues_add(Transaction *transaction, int64_t table_id, RescueCountList rescues);

void publication_store(Transaction *transaction, int64_t table_id, const Publication *publication,
                       PositionList positions);
/* Whatever removes or changes a reject file calls this, having raised the revision. */
void publication_note_changed_rejects(Transaction *transaction, int64_t table_id);
