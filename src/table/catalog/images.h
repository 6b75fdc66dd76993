/* A table's rows in the catalog as JSON, to be published, and to rebuild the catalog from. A row is
 * an object with a member for each column; checksums are 16 hexadecimal digits. */
#pragma once

#include <jansson.h>

#include "table/catalog/publications.h"

/* The reject files that were added in one run of this many revisions are listed together, so that
 * a commit rewrites one short list. */
enum { REJECT_LIST_REVISIONS = 256 };

typedef struct {
    int64_t number; /* the revisions' quotient by REJECT_LIST_REVISIONS */
    Slice json;     /* an array of rows */
} RejectListImage;

/* A table at one revision, but for its live parts. The caller frees `schema`. */
typedef struct {
    int64_t revision;
    TableDefinition definition;
    Schema schema;
    int32_t last_field_id;
    PositionList positions; /* oldest incarnation first */
    /* An object with an array of rows for each of "table", "fields", "ledger", "outcomes",
     * "dropped_columns", "rescues", "imports" and "lost_parts". */
    Slice json;
    /* In order. Those before `first_reject_list` are left out, being unchanged. */
    const RejectListImage *reject_lists;
    size_t reject_list_count;
    int64_t first_reject_list;
} TableImage;

/* The caller has the reject lists of `known_revision`, or none with -1. */
MUST_CHECK Status catalog_load_image(Catalog *catalog, int64_t table_id, int64_t known_revision,
                                     Arena *arena, TableImage *image, Error *error);

typedef struct {
    PartList parts;
    const char *json; /* an array of the same parts' rows */
} DayImage;

/* The parts of one day that were live at `revision`. */
MUST_CHECK Status catalog_load_day_image(Catalog *catalog, int64_t table_id, int64_t revision,
                                         int64_t day, Arena *arena, DayImage *image, Error *error);

typedef Status CatalogFill(void *context, Catalog *catalog, Error *error);

/* Runs `fill` as one transaction, so that others see all of its work or none, and other writers
 * wait. STATUS_EXISTS if the catalog has tables. Those who had it open can write no more. */
MUST_CHECK Status catalog_restore(Catalog *catalog, CatalogFill *fill, void *context, Error *error);

/* The rest is for such a `fill`. Rows that are not as they were written give STATUS_CORRUPT. */

MUST_CHECK Status catalog_restore_identity(Catalog *catalog, Uuid uuid, Error *error);
/* Makes the table of a TableImage's `json`, and records it as published. */
MUST_CHECK Status catalog_restore_table(Catalog *catalog, const json_t *image,
                                        const Publication *publication, int64_t *table_id,
                                        Error *error);
MUST_CHECK Status catalog_restore_reject_files(Catalog *catalog, int64_t table_id,
                                               const json_t *rows, Error *error);
/* Adds those of the parts that the table lacks: live if `retired_in` is 0, and else retired now. */
MUST_CHECK Status catalog_restore_parts(Catalog *catalog, int64_t table_id, const json_t *rows,
                                        int64_t retired_in, Error *error);
