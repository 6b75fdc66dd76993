/* The catalog's format.
 *
 * The format is what the migrations below make, and `varve_catalog.format_version` is how many of
 * them a catalog has had. One that has been released never changes. All that are due run in one
 * transaction, so a catalog is always of exactly one version, or empty. Times are microseconds
 * since 1970, uuids are text, and checksums are the signed integers with the same bits. `sources`
 * is a JSON array of [incarnation, partition, first offset, next offset, count]. Every change to a
 * table raises its `revision`, and `added_in` and `retired_in` are revisions.
 *
 * Every statement of a flush's commit finds its rows by a key, so its cost does not grow with the
 * table. No index holds the whole of a user's text, since PostgreSQL bounds an entry's size. */
#include "table/catalog/layout.h"

#include <inttypes.h>

#include "base/buffer.h"

#define OF_TABLE "table_id BIGINT NOT NULL REFERENCES tables (id) ON DELETE CASCADE"

static const char *const first_layout[] = {
    /* A rebuilt catalog has the old `uuid`, and an `instance` of its own. */
    ("CREATE TABLE varve_catalog (format_version BIGINT NOT NULL, uuid TEXT NOT NULL,"
     " environment TEXT NOT NULL, last_table_id BIGINT NOT NULL, instance TEXT NOT NULL)"),
    /* Proof of recent commits, for a writer whose reply was lost. */
    "CREATE TABLE receipts (slot BIGINT PRIMARY KEY, token TEXT NOT NULL)",

    ("CREATE TABLE tables (id BIGINT PRIMARY KEY, uuid TEXT NOT NULL, project TEXT NOT NULL,"
     " name TEXT NOT NULL, definition TEXT NOT NULL, owns_topic BIGINT NOT NULL,"
     " created_us BIGINT NOT NULL, last_field_id BIGINT NOT NULL, revision BIGINT NOT NULL)"),
    "CREATE UNIQUE INDEX tables_by_name ON tables (project, lower(name))",

    /* Only current fields. `parent_id` is 0 at the top level. */
    ("CREATE TABLE fields (" OF_TABLE ", id BIGINT NOT NULL, place BIGINT NOT NULL,"
     " parent_id BIGINT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL,"
     " PRIMARY KEY (table_id, id))"),

    /* So that a repair from the topic does not bring their values back. */
    ("CREATE TABLE dropped_columns (" OF_TABLE ", path TEXT NOT NULL, dropped_us BIGINT NOT NULL)"),

    /* A part is live until it has the three `retired_` values; it is lost if retired for "loss".
     * `missed_deletion_us` is when rows or a column were last deleted while it was lost. */
    ("CREATE TABLE parts (id TEXT PRIMARY KEY, " OF_TABLE ", path TEXT NOT NULL,"
     " day BIGINT NOT NULL, row_count BIGINT NOT NULL, key_count BIGINT NOT NULL,"
     " min_time_us BIGINT NOT NULL, max_time_us BIGINT NOT NULL,"
     " data_bytes BIGINT NOT NULL, data_checksum BIGINT NOT NULL,"
     " index_bytes BIGINT NOT NULL, index_checksum BIGINT NOT NULL,"
     " manifest_bytes BIGINT NOT NULL, manifest_checksum BIGINT NOT NULL,"
     " footer_checksum BIGINT NOT NULL, offsets_digest BIGINT NOT NULL, sources TEXT NOT NULL,"
     " added_in BIGINT NOT NULL, retired_in BIGINT, retired_us BIGINT, retired_for TEXT,"
     " merge_count BIGINT NOT NULL DEFAULT 0, arrived_us BIGINT NOT NULL DEFAULT 0,"
     " missed_deletion_us BIGINT NOT NULL DEFAULT 0)"),
    "CREATE INDEX parts_by_day ON parts (table_id, day, min_time_us)",
    "CREATE INDEX parts_by_addition ON parts (table_id, added_in, id)",
    "CREATE INDEX parts_by_retirement ON parts (table_id, retired_in, day, min_time_us)",
    "CREATE INDEX lost_parts ON parts (table_id, id) WHERE retired_for = 'loss'",

    ("CREATE TABLE reject_files (id TEXT PRIMARY KEY, " OF_TABLE ", path TEXT NOT NULL,"
     " created_us BIGINT NOT NULL, record_count BIGINT NOT NULL, size_bytes BIGINT NOT NULL,"
     " checksum BIGINT NOT NULL, sources TEXT NOT NULL, added_in BIGINT NOT NULL)"),
    "CREATE INDEX reject_files_by_commit ON reject_files (table_id, added_in)",

    ("CREATE TABLE ledger (" OF_TABLE ", incarnation TEXT NOT NULL, partition_id BIGINT NOT NULL,"
     " first_offset BIGINT NOT NULL, next_offset BIGINT NOT NULL, kind TEXT NOT NULL,"
     " archived BIGINT NOT NULL, rejected BIGINT NOT NULL, tombstones BIGINT NOT NULL,"
     " undelivered BIGINT NOT NULL, added_in BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, incarnation, partition_id, first_offset))"),

    /* The highest leader epoch that was read, and offsets that Kafka lost after that. */
    ("CREATE TABLE epochs (" OF_TABLE ", incarnation TEXT NOT NULL, partition_id BIGINT NOT NULL,"
     " epoch BIGINT NOT NULL, PRIMARY KEY (table_id, incarnation, partition_id))"),
    ("CREATE TABLE reuses (" OF_TABLE ", incarnation TEXT NOT NULL, partition_id BIGINT NOT NULL,"
     " first_offset BIGINT NOT NULL, next_offset BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, incarnation, partition_id, first_offset))"),

    ("CREATE TABLE outcomes (" OF_TABLE ", incarnation TEXT NOT NULL, partition_id BIGINT NOT NULL,"
     " replayed BIGINT NOT NULL, expired BIGINT NOT NULL, deleted BIGINT NOT NULL,"
     " lost_rows BIGINT NOT NULL, rejects_removed BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, incarnation, partition_id))"),

    ("CREATE TABLE rescues (" OF_TABLE ", path TEXT NOT NULL, value_count BIGINT NOT NULL)"),
    "CREATE INDEX rescues_by_path ON rescues (table_id, substr(path, 1, 256))",

    /* `rejects_changed_in` is the last revision that did more to the reject files than add one. */
    ("CREATE TABLE publications (" OF_TABLE ", claimed_version BIGINT NOT NULL,"
     " version BIGINT NOT NULL, checksum BIGINT NOT NULL, revision BIGINT NOT NULL,"
     " oldest_revision BIGINT NOT NULL, rejects_changed_in BIGINT NOT NULL,"
     " PRIMARY KEY (table_id))"),
    ("CREATE TABLE published_offsets (" OF_TABLE ", incarnation TEXT NOT NULL,"
     " partition_id BIGINT NOT NULL, next_offset BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, incarnation, partition_id))"),

    ("CREATE TABLE drops (uuid TEXT PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL,"
     " topic TEXT NOT NULL, removes_topic BIGINT NOT NULL)"),
    /* The last table that was dropped of each name. */
    ("CREATE TABLE former_tables (uuid TEXT NOT NULL, project TEXT NOT NULL, name TEXT NOT NULL,"
     " PRIMARY KEY (project, name))"),

    /* A reservation stands while it has its row. */
    ("CREATE TABLE reservations (id TEXT PRIMARY KEY, " OF_TABLE ", created_us BIGINT NOT NULL)"),
    ("CREATE TABLE reserved_paths ("
     "reservation_id TEXT NOT NULL REFERENCES reservations (id) ON DELETE CASCADE,"
     " path TEXT NOT NULL, PRIMARY KEY (reservation_id, path))"),

    /* A released lease keeps its row, for the token's sake. */
    ("CREATE TABLE leases (name TEXT PRIMARY KEY, token BIGINT NOT NULL, expires_us BIGINT NOT "
     "NULL,"
     " machine TEXT NOT NULL, process_id BIGINT NOT NULL, process_start BIGINT NOT NULL)"),

    ("CREATE TABLE stalls (" OF_TABLE ", reason TEXT NOT NULL, lapses_us BIGINT NOT NULL,"
     " PRIMARY KEY (table_id))"),

    "CREATE TABLE schedules (job TEXT PRIMARY KEY, served_us BIGINT NOT NULL)",
    ("CREATE TABLE job_runs (job TEXT NOT NULL, run_number BIGINT NOT NULL,"
     " started_us BIGINT NOT NULL, finished_us BIGINT NOT NULL, has_failed BIGINT NOT NULL,"
     " result TEXT NOT NULL, PRIMARY KEY (job, run_number))"),

    ("CREATE TABLE repartitions (topic TEXT PRIMARY KEY, incarnation TEXT NOT NULL,"
     " old_partitions BIGINT NOT NULL, new_partitions BIGINT NOT NULL,"
     " old_limit_bytes BIGINT NOT NULL, new_limit_bytes BIGINT NOT NULL,"
     " total_bytes BIGINT NOT NULL, started_us BIGINT NOT NULL, waits_for TEXT NOT NULL)"),

    ("CREATE TABLE imports (" OF_TABLE ", content_hash TEXT NOT NULL, incarnation TEXT NOT NULL,"
     " partition_id BIGINT NOT NULL, timestamp_ms BIGINT NOT NULL, records_done BIGINT NOT NULL,"
     " next_offset BIGINT NOT NULL, finished BIGINT NOT NULL, reading_hash BIGINT NOT NULL,"
     " first_offset BIGINT NOT NULL, PRIMARY KEY (table_id, content_hash))"),
    "CREATE UNIQUE INDEX imports_by_timestamp ON imports (table_id, timestamp_ms)",
};

static const Migration migrations[] = {{first_layout, COUNT_OF(first_layout)}};

const MigrationList layout_migrations = {migrations, COUNT_OF(migrations)};

/* 0 for an empty database. */
static int64_t read_version(Transaction *transaction, MigrationList known) {
    const Catalog *catalog = transaction->catalog;
    if (!transaction_run(transaction, catalog->driver->find_table_sql,
                         WITH(as_text("varve_catalog")))) {
        return 0;
    }
    int64_t version =
        transaction_integer(transaction, "SELECT format_version FROM varve_catalog", NO_PARAMETERS);
    if (version < 1) {
        transaction_fail(transaction, STATUS_CORRUPT, "catalog %s has lost its identity",
                         catalog->name);
    } else if (version > (int64_t)known.count) {
        transaction_fail(transaction, STATUS_UNSUPPORTED,
                         "catalog %s has format version %" PRId64
                         ", and this Varve reads up to %zu",
                         catalog->name, version, known.count);
        error_hint(transaction->error, "use a newer Varve");
    }
    return version;
}

Status layout_read_version(Catalog *catalog, MigrationList known, int64_t *version, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *version = read_version(&transaction, known);
    return transaction_end(&transaction);
}

/* Runs a statement of a migration, with the driver's own spelling of the type TEXT. */
static void define(Transaction *transaction, const char *statement) {
    static const char type[] = " TEXT";
    Buffer sql = {0};
    for (const char *found; (found = strstr(statement, type)) != NULL;
         statement = found + strlen(type)) {
        buffer_append_format(&sql, "%.*s %s", (int)(found - statement), statement,
                             transaction->catalog->driver->text_type);
    }
    buffer_append_string(&sql, statement);
    transaction_run(transaction, buffer_string(&sql), NO_PARAMETERS);
    buffer_free(&sql);
}

Status layout_migrate(Catalog *catalog, MigrationList known, const char *environment,
                      Error *error) {
    Transaction transaction = transaction_begin_unchecked(catalog, TRANSACTION_LONG_WRITE, error);
    int64_t version = read_version(&transaction, known);
    for (size_t next = (size_t)version; next < known.count; next++) {
        for (size_t i = 0; i < known.items[next].count; i++) {
            define(&transaction, known.items[next].statements[i]);
        }
        if (next == 0) {
            transaction_run(
                &transaction, "INSERT INTO varve_catalog VALUES (1, $1, $2, 0, $3)",
                WITH(as_uuid(uuid_random()), as_text(environment), as_uuid(uuid_random())));
        }
        transaction_run(&transaction, "UPDATE varve_catalog SET format_version = $1",
                        WITH(as_unsigned(next + 1)));
    }
    return transaction_end(&transaction);
}
