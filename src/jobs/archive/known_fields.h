/* What a table's fields tell the reader of a file: how they are spelled, and which hold text. */
#pragma once

#include "format/input/input.h"
#include "table/catalog/catalog.h"

typedef struct {
    const char **items;
    size_t count;
    size_t capacity;
} FieldNames;

/* Set `arena`, and leave the rest zero. */
typedef struct {
    Arena *arena;
    FieldNames all; /* in order of their claim to a spelling */
    FieldNames strings;
} KnownFields;

/* Does nothing with NULL. */
void known_fields_add(KnownFields *known, const char *path);
void known_fields_add_column(KnownFields *known, const char *path, bool is_string);
MUST_CHECK Status known_fields_add_table(KnownFields *known, Catalog *catalog, const Table *table,
                                         Error *error);

static inline NameList field_names_list(FieldNames names) {
    return (NameList){names.items, names.count};
}

static inline void known_fields_tell(const KnownFields *known, InputOptions *options) {
    options->known_fields = field_names_list(known->all);
    options->string_fields = field_names_list(known->strings);
}
