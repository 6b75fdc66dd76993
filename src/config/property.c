#include "config/property.h"

const Property *properties_find(Properties properties, const char *name) {
    for (size_t i = properties.count; i-- > 0;) {
        if (strcmp(properties.items[i].name, name) == 0) {
            return &properties.items[i];
        }
    }
    return NULL;
}

const char *properties_value(Properties properties, const char *name) {
    const Property *property = properties_find(properties, name);
    return property != NULL ? property->value : NULL;
}

const char *properties_get(const PropertyList *list, const char *name) {
    return properties_value(properties_of(list), name);
}

void properties_set(PropertyList *list, const char *name, const char *value, Arena *arena) {
    const Property *present = properties_find(properties_of(list), name);
    size_t index = present != NULL ? (size_t)(present - list->items) : list->count;
    if (present == NULL) {
        list->items =
            arena_grow(arena, list->items, &list->capacity, ++list->count, sizeof *list->items);
    }
    list->items[index] = (Property){arena_string(arena, name), arena_string(arena, value)};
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
