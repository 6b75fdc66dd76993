/* What a table's fields tell the reader of a file: how they are spelled, and what they hold. */
#pragma once

#include "format/input/input.h"
#include "table/catalog/catalog.h"

/* In order of their claim to a spelling and a kind. Set `arena`, and leave the rest zero. */
typedef struct {
    Arena *arena;
    const char **names;
    InputKind *kinds;
    size_t count;
    size_t name_capacity;
    size_t kind_capacity;
} KnownFields;

/* Does nothing with a NULL path. */
void known_fields_add(KnownFields *known, const char *path, InputKind kind);
MUST_CHECK Status known_fields_add_table(KnownFields *known, Catalog *catalog, const Table *table,
                                         Error *error);

static inline NameList known_fields_list(const KnownFields *known) {
    return (NameList){known->names, known->count};
}

static inline void known_fields_tell(const KnownFields *known, InputOptions *options) {
    options->known_fields = known_fields_list(known);
    options->known_kinds = known->kinds;
    options->known_kind_count = known->count;
}
