/* For this folder only: the steps that the catalog's transactions are made of. */
#pragma once

#include "table/catalog/transaction.h"

/* Adds the current fields to an empty `schema`. */
void fields_load(Transaction *transaction, int64_t table_id, Schema *schema);
/* STATUS_CONFLICT unless each field that has an id is current. Sets the other fields' ids. */
void fields_register(Transaction *transaction, int64_t table_id, Schema *schema);
/* STATUS_CONFLICT unless every field is current. */
void fields_require_current(Transaction *transaction, int64_t table_id, const Schema *schema);
/* Gives `schema` the ids that `registered`, a copy of it, got in a committed transaction. */
void fields_adopt_ids(Schema *schema, const Schema *registered);

void files_add_parts(Transaction *transaction, int64_t table_id, int64_t commit_number,
                     PartList parts);
void files_add_rejects(Transaction *transaction, int64_t table_id, int64_t commit_number,
                       RejectFileList files);

/* STATUS_CONFLICT unless each span starts where its partition's ledger ends. */
void ledger_append(Transaction *transaction, int64_t table_id, int64_t commit_number,
                   LedgerSpanList spans);
void rescues_add(Transaction *transaction, int64_t table_id, RescueCountList rescues);
