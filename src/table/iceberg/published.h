/* For this folder only: what the catalog says is published, and the metadata file that it means. */
#pragma once

#include "table/iceberg/metadata.h"

typedef struct {
    Catalog *catalog;
    const Table *table;
    MetadataFolder folder;
    Publication record;
    Buffer bytes;
    json_t *metadata; /* NULL if nothing is published, or after a failure */
} Published;

Published published_new(Store *store, Catalog *catalog, const Table *table);
void published_free(Published *published);
/* May be called again. STATUS_CORRUPT, with `record` loaded, if the file is missing, damaged or
 * written for another location. */
MUST_CHECK Status published_load(Published *published, Error *error);
/* Whether the catalog has another version or revision by now, so that what looked like a fault may
 * have been none. */
bool published_has_moved_on(const Published *published);
/* Whether version-hint.text holds exactly `version`. */
MUST_CHECK Status published_hint_is(Published *published, int64_t version, bool *is_right,
                                    Error *error);
/* Loads, and checks the current snapshot's files as iceberg_verify does. */
MUST_CHECK Status published_verify(Published *published, Error *error);
