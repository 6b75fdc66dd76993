/* Settings that go by Kafka's or librdkafka's own names. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name;
    const char *value;
} Property;

/* A zeroed list is empty. No name occurs twice. */
typedef struct {
    Property *items;
    size_t count;
    size_t capacity;
} PropertyList;

/* The value, or NULL. */
const char *properties_get(const PropertyList *list, const char *name);
/* Adds or replaces, copying both strings. */
void properties_set(PropertyList *list, const char *name, const char *value, Arena *arena);
/* Splits "name=value", as typed after --set or -X. */
MUST_CHECK Status property_parse(const char *text, Arena *arena, Property *property, Error *error);
