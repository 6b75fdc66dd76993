#include "config/field_path.h"

#include <stdlib.h>

/* The length of the "[12]" at `at`, or 0. */
static size_t element_size(const char *at) {
    size_t digits = *at == '[' ? strspn(at + 1, "0123456789") : 0;
    return digits > 0 && at[digits + 1] == ']' ? digits + 2 : 0;
}

Status field_path_parse(const char *text, Arena *arena, FieldPath *path, Error *error) {
    const char *at = arena_string(arena, text);
    PathStep *steps = arena_zeroed(arena, strlen(text) + 1, sizeof *steps);
    *path = (FieldPath){.text = at, .steps = steps};
    for (;;) {
        const char *name = at;
        while (*at != '\0' && *at != '.' && element_size(at) == 0) {
            at++;
        }
        if (at == name) {
            break;
        }
        steps[path->step_count++].name = slice_of(name, (size_t)(at - name));
        for (; element_size(at) > 0; at += element_size(at)) {
            steps[path->step_count++].element = strtoul(at + 1, NULL, 10);
        }
        if (*at == '\0') {
            return STATUS_OK;
        }
        if (*at++ != '.') {
            break;
        }
    }
    error_set(error, STATUS_USAGE, "\"%s\" is not a field", text);
    return error_hint(error, "write a dotted path, such as geometry.coordinates[1]");
}
