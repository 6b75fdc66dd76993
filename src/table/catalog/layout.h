/* For this folder only: the catalog's SQL tables, and bringing them up to date. */
#pragma once

#include "table/catalog/transaction.h"

typedef struct {
    const char *const *statements;
    size_t count;
} Migration;

/* The first makes format version 1 from nothing, the second makes version 2 of it, and so on. */
typedef struct {
    const Migration *items;
    size_t count;
} MigrationList;

extern const MigrationList layout_migrations;

/* 0 for an empty database. STATUS_UNSUPPORTED for a version beyond those `known`. */
MUST_CHECK Status layout_read_version(Catalog *catalog, MigrationList known, int64_t *version,
                                      Error *error);
/* Runs all the migrations that the catalog lacks, or none. A new catalog is made for
 * `environment`. */
MUST_CHECK Status layout_migrate(Catalog *catalog, MigrationList known, const char *environment,
                                 Error *error);
