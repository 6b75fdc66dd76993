/* A field as users name it: a dotted path, with [n] for an array element. */
#pragma once

#include "base/arena.h"

typedef struct {
    Slice name; /* null for an array element */
    size_t element;
} PathStep;

typedef struct {
    const char *text;
    const PathStep *steps; /* the first is always a name */
    size_t step_count;
} FieldPath;

/* STATUS_USAGE if `text` is not a path. Brackets that hold anything but digits are part of a
 * name, as in the CSV heading "speed [km/h]". */
MUST_CHECK Status field_path_parse(const char *text, Arena *arena, FieldPath *path, Error *error);
