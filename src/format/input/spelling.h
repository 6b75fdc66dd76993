/* Gives fields the letter case that the caller knows them by. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "format/input/window.h"

typedef struct {
    Window *window;
    Arena arena;
    Map known; /* from each path and its parents, in lower case, to their known spelling */
    Buffer path;
    Buffer record;
    Buffer first_name; /* of the record that was looked at last */
    int64_t records_seen;
    bool has_respelled;
} Spelling;

void spelling_start(Spelling *spelling, Window *window);
void spelling_free(Spelling *spelling);
Slice spelling_of_heading(Spelling *spelling, Slice heading);
/* Valid until the next call. While a file's first records need no change, later ones are looked at
 * only if they start differently, which keeps clean files fast. */
Slice spelling_of_record(Spelling *spelling, Slice json);
