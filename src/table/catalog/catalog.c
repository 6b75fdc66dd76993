/* The catalog's format, and opening it.
 *
 * The format is the SQL tables below. `varve_catalog.format_version` covers them all, and they are
 * made in one transaction, so a catalog is whole or empty. Times are microseconds since 1970, uuids
 * are text, and checksums are the signed integers with the same bits. `sources` is a JSON array of
 * [incarnation, partition, first offset, next offset, count]. Every change to a table raises its
 * `revision`, and `added_in` and `retired_in` are revisions.
 *
 * Every statement of a flush's commit finds its rows by a key, so its cost does not grow with the
 * table. */
#include <inttypes.h>
#include <stdlib.h>

#include "table/catalog/transaction.h"

enum { CATALOG_FORMAT_VERSION = 1 };

#define OF_TABLE "table_id BIGINT NOT NULL REFERENCES tables (id) ON DELETE CASCADE"

static const char *const layout[] = {
    ("CREATE TABLE varve_catalog (format_version BIGINT NOT NULL, uuid TEXT NOT NULL,"
     " environment TEXT NOT NULL, last_table_id BIGINT NOT NULL)"),

    ("CREATE TABLE tables (id BIGINT PRIMARY KEY, uuid TEXT NOT NULL, project TEXT NOT NULL,"
     " name TEXT NOT NULL, definition TEXT NOT NULL, owns_topic BIGINT NOT NULL,"
     " created_us BIGINT NOT NULL, last_field_id BIGINT NOT NULL, revision BIGINT NOT NULL)"),
    "CREATE UNIQUE INDEX tables_by_name ON tables (project, lower(name))",

    /* Only current fields. `parent_id` is 0 at the top level. */
    ("CREATE TABLE fields (" OF_TABLE ", id BIGINT NOT NULL, place BIGINT NOT NULL,"
     " parent_id BIGINT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL,"
     " PRIMARY KEY (table_id, id))"),

    /* So that a repair from the topic does not bring their values back. */
    ("CREATE TABLE dropped_columns (" OF_TABLE ", path TEXT NOT NULL, dropped_us BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, path))"),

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

    ("CREATE TABLE outcomes (" OF_TABLE ", incarnation TEXT NOT NULL, partition_id BIGINT NOT NULL,"
     " replayed BIGINT NOT NULL, expired BIGINT NOT NULL, deleted BIGINT NOT NULL,"
     " lost_rows BIGINT NOT NULL, rejects_removed BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, incarnation, partition_id))"),

    ("CREATE TABLE rescues (" OF_TABLE ", path TEXT NOT NULL, value_count BIGINT NOT NULL,"
     " PRIMARY KEY (table_id, path))"),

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

    "CREATE TABLE schedules (job TEXT PRIMARY KEY, served_us BIGINT NOT NULL)",
    ("CREATE TABLE job_runs (job TEXT NOT NULL, run_number BIGINT NOT NULL,"
     " started_us BIGINT NOT NULL, finished_us BIGINT NOT NULL, has_failed BIGINT NOT NULL,"
     " result TEXT NOT NULL, PRIMARY KEY (job, run_number))"),

    ("CREATE TABLE imports (" OF_TABLE ", content_hash TEXT NOT NULL, incarnation TEXT NOT NULL,"
     " partition_id BIGINT NOT NULL, timestamp_ms BIGINT NOT NULL, records_done BIGINT NOT NULL,"
     " next_offset BIGINT NOT NULL, finished BIGINT NOT NULL, reading_hash BIGINT NOT NULL,"
     " first_offset BIGINT NOT NULL, PRIMARY KEY (table_id, content_hash))"),
    "CREATE UNIQUE INDEX imports_by_timestamp ON imports (table_id, timestamp_ms)",
};

static bool has_layout(Transaction *transaction) {
    return transaction_run(transaction, transaction->catalog->driver->find_table_sql,
                           WITH(as_text("varve_catalog")));
}

static Status create_if_empty(Catalog *catalog, const char *environment, Error *error) {
    /* Looks first as a reader, so that opening never waits for a writer. */
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    bool exists = has_layout(&transaction);
    if (transaction_end(&transaction) != STATUS_OK || exists) {
        return transaction.status;
    }
    transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    if (!has_layout(&transaction)) {
        for (size_t i = 0; i < COUNT_OF(layout); i++) {
            transaction_run(&transaction, layout[i], NO_PARAMETERS);
        }
        transaction_run(
            &transaction, "INSERT INTO varve_catalog VALUES ($1, $2, $3, 0)",
            WITH(as_integer(CATALOG_FORMAT_VERSION), as_uuid(uuid_random()), as_text(environment)));
    }
    return transaction_end(&transaction);
}

static Status refuse_environment(const char *location, const char *stored, const char *wanted,
                                 Error *error) {
    if (*stored == '\0') {
        error_set(error, STATUS_USAGE,
                  "catalog %s was made without an environment, so it cannot serve \"%s\"", location,
                  wanted);
        return error_hint(error, "give each environment its own data directory and catalog");
    }
    error_set(error, STATUS_USAGE, "catalog %s belongs to the environment \"%s\"", location,
              stored);
    return error_hint(error, "pass --env %s, or use another data directory and catalog", stored);
}

static Status check_identity(Catalog *catalog, const char *environment, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    int64_t version = transaction_integer(&transaction, "SELECT format_version FROM varve_catalog",
                                          NO_PARAMETERS);
    if (version > CATALOG_FORMAT_VERSION) {
        transaction_fail(&transaction, STATUS_UNSUPPORTED,
                         "catalog %s has format version %" PRId64 ", and this Varve reads up to %d",
                         catalog->location, version, CATALOG_FORMAT_VERSION);
        error_hint(error, "use a newer Varve");
    }
    Rows rows = transaction_query(&transaction, "SELECT environment, uuid FROM varve_catalog",
                                  NO_PARAMETERS);
    if (rows_next(&rows)) {
        const char *stored = rows_text(&rows);
        if (strcmp(stored, environment) != 0) {
            transaction.status = refuse_environment(catalog->location, stored, environment, error);
        }
        catalog->uuid = rows_uuid(&rows);
    } else {
        transaction_fail(&transaction, STATUS_CORRUPT, "catalog %s has lost its identity",
                         catalog->location);
    }
    return transaction_end(&transaction);
}

static Status connect_to(const CatalogDriver *driver, const char *location, Catalog **catalog,
                         Error *error) {
    void *connection = NULL;
    *catalog = NULL;
    Status status = driver->connect(location, &connection, error);
    if (status == STATUS_OK) {
        *catalog = memory_zeroed(1, sizeof **catalog);
        **catalog = (Catalog){
            .driver = driver, .connection = connection, .location = string_copy(location)};
    }
    return status;
}

Status catalog_open(const char *location, const char *environment, Catalog **catalog,
                    Error *error) {
    *catalog = NULL;
    const char *scheme_end = strstr(location, "://");
    if (scheme_end != NULL) {
        /* Only the scheme is shown, since the rest may hold a password. */
        error_set(error, STATUS_UNSUPPORTED, "a catalog of the kind \"%.*s\" is not supported",
                  (int)(scheme_end - location), location);
        return error_hint(error, "name an SQLite file");
    }
    environment = environment == NULL ? "" : environment;
    if (connect_to(&catalog_sqlite_driver, location, catalog, error) != STATUS_OK ||
        create_if_empty(*catalog, environment, error) != STATUS_OK ||
        check_identity(*catalog, environment, error) != STATUS_OK) {
        catalog_close(*catalog);
        *catalog = NULL;
        return error->status;
    }
    return STATUS_OK;
}

Status catalog_connect_again(const Catalog *catalog, Catalog **another, Error *error) {
    Status status = connect_to(catalog->driver, catalog->location, another, error);
    if (status == STATUS_OK) {
        (*another)->uuid = catalog->uuid;
    }
    return status;
}

void catalog_close(Catalog *catalog) {
    if (catalog != NULL) {
        catalog->driver->disconnect(catalog->connection);
        free(catalog->location);
        map_free(&catalog->assumed);
        arena_free(&catalog->arena);
    }
    free(catalog);
}

Uuid catalog_uuid(const Catalog *catalog) {
    return catalog->uuid;
}
