/* Which keys a part of varve.yaml may have and what their values must be, as data. */
#pragma once

#include "config/yaml_tree.h"

typedef struct Shape Shape;

/* Checks a scalar, and gives the number that it stands for, if any. */
typedef Status ScalarReader(const Shape *shape, const char *text, int64_t *number, Error *error);

/* A scalar has `read`, a list `item`, and a mapping either `keys` or `any_key`. */
struct Shape {
    const char *key; /* NULL ends an array of keys */

    ScalarReader *read;
    int64_t min; /* of the number */
    int64_t max; /* 0 for no limit */
    const char *const *choices;
    size_t choice_count;

    const Shape *item;
    const Shape *keys;
    const Shape *more_keys;
    const Shape *any_key;

    const char *excludes; /* a key that says the same in another way */
};

ScalarReader shape_text;
ScalarReader shape_bool;
ScalarReader shape_integer;
ScalarReader shape_size;
ScalarReader shape_duration;
ScalarReader shape_choice;
#define SHAPE_CHOICES(names)                                                                       \
    .read = shape_choice, .choices = (names), .choice_count = COUNT_OF(names)

/* The key of a mapping's shape. STATUS_USAGE, with the nearest as a hint, for an unknown one. */
MUST_CHECK Status shape_find_key(const Shape *mapping, const char *key, const Shape **found,
                                 Error *error);

typedef struct {
    const char *file;
    Arena *arena;
    /* False for the file as written, whose variables may belong to other environments. True for
     * the settings in effect: variables are replaced. */
    bool is_in_effect;
    bool allows_unset; /* see SettingsFlags.is_survey */
    const char **unset_variables;
    size_t unset_variable_count;
    size_t unset_variable_capacity;
} ShapeCheck;

/* Checks the tree and sets its numbers. An error gives the key's path and line, and never quotes
 * what came from a variable. */
MUST_CHECK Status shape_check(ShapeCheck *check, Node *root, const Shape *shape, Error *error);
