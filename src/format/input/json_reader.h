/* Cuts records from JSON Lines, arrays, concatenated objects and feature collections. */
#pragma once

#include "format/input/window.h"

typedef enum { JSON_PLACE_TOP, JSON_PLACE_ARRAY, JSON_PLACE_COLLECTION } JsonPlace;

/* Set `window` and `is_by_line`, and leave the rest zero. */
typedef struct {
    Window *window;
    bool is_by_line;
    int64_t crowded_line; /* a line of JSON Lines that holds several records */
    JsonPlace place;
    size_t indent;        /* of the start of the view, or JSON_SPAN_MID_LINE */
    size_t record_indent; /* of the last whole record that began a line */
    bool has_seen_collection;
    Buffer compact;
} JsonReader;

/* False at the window's end. An array that is never closed fails the window. */
bool json_reader_next(JsonReader *reader, InputRecord *record);
void json_reader_close(JsonReader *reader);
