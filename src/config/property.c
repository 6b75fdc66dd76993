#include "config/property.h"

static Property *find(const PropertyList *list, const char *name) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, name) == 0) {
            return &list->items[i];
        }
    }
    return NULL;
}

const char *properties_get(const PropertyList *list, const char *name) {
    const Property *property = find(list, name);
    return property != NULL ? property->value : NULL;
}

void properties_set(PropertyList *list, const char *name, const char *value, Arena *arena) {
    Property *property = find(list, name);
    if (property == NULL) {
        list->items =
            arena_grow(arena, list->items, &list->capacity, list->count + 1, sizeof *list->items);
        property = &list->items[list->count++];
    }
    *property = (Property){arena_string(arena, name), arena_string(arena, value)};
}

Status property_parse(const char *text, Arena *arena, Property *property, Error *error) {
    const char *equals = strchr(text, '=');
    if (equals == NULL || equals == text) {
        /* The text is not quoted, because it may be a password that lost its name. */
        return error_set(error, STATUS_USAGE, "a setting must be written as name=value");
    }
    *property = (Property){arena_copy(arena, slice_of(text, (size_t)(equals - text))),
                           arena_string(arena, equals + 1)};
    return STATUS_OK;
}
