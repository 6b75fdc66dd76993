/* The one commit that exchanges parts. */
#include <inttypes.h>

#include "table/catalog/steps.h"

static void retire_inputs(Transaction *transaction, const Swap *swap, int64_t revision) {
    int64_t now_us = transaction_now_us(transaction);
    for (size_t i = 0; i < swap->inputs.count; i++) {
        const Part *part = &swap->inputs.items[i];
        if (!transaction_run(transaction,
                             "UPDATE parts SET retired_in = $3, retired_us = $4, retired_for = $5 "
                             "WHERE id = $1 AND table_id = $2 AND retired_in IS NULL RETURNING 1",
                             WITH(as_uuid(part->id), as_integer(swap->table_id),
                                  as_integer(revision), as_integer(now_us),
                                  as_text(swap_reason_names[swap->reason])))) {
            transaction_fail(transaction, STATUS_CONFLICT,
                             "part %s has been retired by another worker", part->path);
        }
    }
}

static void pass_on_history(Transaction *transaction, const Swap *swap, int64_t revision) {
    bool mixes_rows = swap->reason == SWAP_MERGE || swap->reason == SWAP_REPAIR;
    size_t count =
        mixes_rows ? swap->outputs.count : MIN_OF(swap->inputs.count, swap->outputs.count);
    for (size_t i = 0; i < count; i++) {
        Parameter output = as_uuid(swap->outputs.items[i].id);
        if (mixes_rows) {
            transaction_run(
                transaction,
                "UPDATE parts SET (merge_count, arrived_us) = (SELECT max(merge_count) + $4, "
                "max(arrived_us) FROM parts WHERE table_id = $2 AND retired_in = $3) WHERE id = $1",
                WITH(output, as_integer(swap->table_id), as_integer(revision),
                     as_integer(swap->reason == SWAP_MERGE)));
        } else {
            transaction_run(transaction,
                            "UPDATE parts SET (merge_count, arrived_us) = (SELECT merge_count, "
                            "arrived_us FROM parts WHERE id = $2) WHERE id = $1",
                            WITH(output, as_uuid(swap->inputs.items[i].id)));
        }
    }
}

/* For each partition, in `count`, the rows that a swap takes out of the table. */
typedef struct {
    Arena arena;
    SourceRange *items;
    size_t count;
    size_t capacity;
    size_t last_found;
} Balance;

/* Parts list their partitions in the same order, so the search goes on from the last one. */
static SourceRange *balance_of(Balance *balance, const SourceRange *source) {
    for (size_t tried = 0; tried < balance->count; tried++) {
        size_t i = (balance->last_found + tried) % balance->count;
        if (balance->items[i].partition == source->partition &&
            uuid_equal(balance->items[i].incarnation, source->incarnation)) {
            balance->last_found = i;
            return &balance->items[i];
        }
    }
    balance->items = arena_grow(&balance->arena, balance->items, &balance->capacity,
                                balance->count + 1, sizeof *balance->items);
    balance->items[balance->count] =
        (SourceRange){.incarnation = source->incarnation, .partition = source->partition};
    return &balance->items[balance->count++];
}

static void balance_add(Balance *balance, PartList parts, int64_t sign) {
    for (size_t i = 0; i < parts.count; i++) {
        for (size_t j = 0; j < parts.items[i].source_count; j++) {
            const SourceRange *source = &parts.items[i].sources[j];
            balance_of(balance, source)->count += sign * source->count;
        }
    }
}

static void count_difference(Transaction *transaction, const Swap *swap, const SourceRange *gone) {
    LedgerOutcome outcome = {.incarnation = gone->incarnation, .partition = gone->partition};
    if (swap->reason == SWAP_EXPIRY && gone->count > 0) {
        outcome.expired = gone->count;
    } else if (swap->reason == SWAP_DELETE && gone->count > 0) {
        outcome.deleted = gone->count;
    } else if (swap->reason == SWAP_LOSS && gone->count > 0) {
        outcome.lost_rows = gone->count;
    } else if (swap->reason == SWAP_REPLAY && gone->count < 0) {
        outcome.replayed = -gone->count;
    } else {
        transaction_fail(transaction, STATUS_INVALID,
                         "the %s would change the rows of partition %" PRId32 " by %+" PRId64,
                         swap_reason_names[swap->reason], gone->partition, -gone->count);
    }
    outcome_add(transaction, swap->table_id, &outcome);
}

static void count_differences(Transaction *transaction, const Swap *swap) {
    Balance balance = {0};
    balance_add(&balance, swap->inputs, 1);
    balance_add(&balance, swap->outputs, -1);
    for (size_t i = 0; i < balance.count; i++) {
        if (balance.items[i].count != 0) {
            count_difference(transaction, swap, &balance.items[i]);
        }
    }
    arena_free(&balance.arena);
}

static void note_deletion(Transaction *transaction, int64_t table_id) {
    int64_t now_us = transaction_now_us(transaction);
    transaction_run(
        transaction,
        "UPDATE parts SET missed_deletion_us = $2 WHERE table_id = $1 AND retired_for = 'loss'",
        WITH(as_integer(table_id), as_integer(now_us)));
}

Status catalog_note_deletion(Catalog *catalog, int64_t table_id, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    revision_raise(&transaction, table_id);
    note_deletion(&transaction, table_id);
    return transaction_end(&transaction);
}

static void note_dropped_column(Transaction *transaction, int64_t table_id, int32_t field_id) {
    Schema schema = {0};
    fields_load(transaction, table_id, &schema);
    int32_t position = schema_find_id(&schema, field_id);
    int64_t now_us = transaction_now_us(transaction);
    if (position != FIELD_NONE) {
        Parameter path = as_text(schema.fields[position].path);
        transaction_run(transaction,
                        "DELETE FROM dropped_columns WHERE table_id = $1 AND path = $2",
                        WITH(as_integer(table_id), path));
        transaction_run(transaction, "INSERT INTO dropped_columns VALUES ($1, $2, $3)",
                        WITH(as_integer(table_id), path, as_integer(now_us)));
    }
    schema_free(&schema);
    note_deletion(transaction, table_id);
}

static void change_field(Transaction *transaction, int64_t table_id, const FieldChange *change) {
    Parameter table = as_integer(table_id);
    Parameter old_id = as_integer(change->old_field_id);
    if (transaction_run(transaction,
                        "SELECT 1 FROM parts WHERE table_id = $1 AND added_in > $2 AND retired_in "
                        "IS NULL LIMIT 1",
                        WITH(table, as_integer(change->seen_revision)))) {
        transaction_fail(transaction, STATUS_CONFLICT,
                         "the table's parts have been changed by another worker");
    }
    if (change->new_field_id == 0) {
        note_dropped_column(transaction, table_id, change->old_field_id);
    }
    bool was_current =
        change->new_field_id == 0
            ? transaction_run(transaction,
                              "WITH RECURSIVE family (id) AS (SELECT id FROM fields WHERE table_id "
                              "= $1 AND id = $2 "
                              "UNION SELECT fields.id FROM fields JOIN family ON fields.parent_id "
                              "= family.id WHERE fields.table_id = $1) "
                              "DELETE FROM fields WHERE table_id = $1 AND id IN (SELECT id FROM "
                              "family) RETURNING 1",
                              WITH(table, old_id))
            : transaction_run(transaction,
                              "UPDATE fields SET id = $3, type = $4 WHERE table_id = $1 AND id = "
                              "$2 RETURNING 1",
                              WITH(table, old_id, as_integer(change->new_field_id),
                                   as_text(column_type_name(change->new_type))));
    if (!was_current) {
        transaction_fail(transaction, STATUS_CONFLICT,
                         "the column has been changed by another worker");
    }
    if (change->definition != NULL) {
        definition_store(transaction, table_id, change->definition);
    }
    rescues_add(transaction, table_id, change->rescues);
    transaction_run(transaction, "DELETE FROM rescues WHERE table_id = $1 AND value_count <= 0",
                    WITH(table));
}

int64_t swap_apply(Transaction *transaction, const Swap *swap) {
    lease_require(transaction, swap->lease);
    int64_t revision = revision_raise(transaction, swap->table_id);
    if (swap->outputs.count > 0 || !uuid_equal(swap->reservation_id, (Uuid){0})) {
        reservation_redeem(transaction, swap->reservation_id, swap->outputs);
    }
    if (swap->change != NULL) {
        change_field(transaction, swap->table_id, swap->change);
    }
    if (swap->schema != NULL) {
        fields_require_current(transaction, swap->table_id, swap->schema);
    }
    retire_inputs(transaction, swap, revision);
    files_add_parts(transaction, swap->table_id, revision, swap->outputs);
    pass_on_history(transaction, swap, revision);
    count_differences(transaction, swap);
    return revision;
}

Status catalog_commit_swap(Catalog *catalog, const Swap *swap, Error *error) {
    const char *kind = swap_reason_names[swap->reason];
    Transaction transaction = commit_begin(catalog, kind, error);
    swap_apply(&transaction, swap);
    return commit_end(&transaction, kind);
}
