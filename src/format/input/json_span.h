/* Finds where a JSON object or array ends in text that is still arriving, and where the next
 * record starts if it is broken. It follows only strings and brackets; it does not validate. */
#pragma once

#include "format/input/window.h"

#define JSON_SPAN_MID_LINE SIZE_MAX

typedef struct {
    const char *stop_field; /* stop after the "[" of this top-level member; or NULL */
    bool is_inside_object;  /* the view starts after a member of the object, not at its "{" */
} JsonSpanRules;

typedef struct {
    size_t size; /* from the start of the view */
    const char *problem;
    bool is_too_large; /* its start has been taken off the window and is gone */
    bool is_at_stop_field;
} JsonSpan;

/* Measures the value at the start of the view. A broken one reaches as far as the
 * point where it went wrong. */
JsonSpan json_span_measure(Window *window, JsonSpanRules rules);
/* Extends or shortens a broken span so that it ends just before the next record. `indent` is the
 * broken one's, or JSON_SPAN_MID_LINE. */
void json_span_recover(Window *window, size_t indent, JsonSpan *span);
