/* Settings that go by Kafka's or librdkafka's own names. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name;
    const char *value; /* in a change, NULL puts the default back */
} Property;

/* A view. Of two with one name, the later counts. */
typedef struct {
    const Property *items;
    size_t count;
} Properties;

/* A zeroed list is empty. No name occurs twice. */
typedef struct {
    Property *items;
    size_t count;
    size_t capacity;
} PropertyList;

static inline Properties properties_of(const PropertyList *list) {
    return (Properties){list->items, list->count};
}

/* NULL if there is none. */
const Property *properties_find(Properties properties, const char *name);
const char *properties_value(Properties properties, const char *name);
const char *properties_get(const PropertyList *list, const char *name);
/* Adds or replaces, copying both strings. */
void properties_set(PropertyList *list, const char *name, const char *value, Arena *arena);
/* Splits "name=value", as typed after --set or -X. */
MUST_CHECK Status property_parse(const char *text, Arena *arena, Property *property, Error *error);
