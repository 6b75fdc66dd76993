/* JSON text, with marks on the values whose type JSON cannot express. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef enum {
    MEANING_PLAIN,
    MEANING_TIME,   /* a string in ISO 8601 */
    MEANING_DOUBLE, /* "NaN", "Infinity" or "-Infinity" */
    MEANING_BYTES,  /* a string in base64 */
    MEANING_MAP,    /* an object whose names are data */
} Meaning;

typedef struct {
    uint32_t position; /* of the value's first byte */
    Meaning meaning;
} MeaningMark;

typedef struct {
    Slice text;
    const MeaningMark *marks; /* in order */
    size_t mark_count;
    bool is_typed;  /* so a value without a mark is known to be plain */
    bool has_bytes; /* among the marks */
} TypedJson;

/* Of the value that begins at `first`. */
static inline Meaning typed_json_meaning(const TypedJson *json, const uint8_t *first) {
    size_t position = (size_t)(first - json->text.data);
    for (size_t low = 0, high = json->mark_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (json->marks[middle].position == position) {
            return json->marks[middle].meaning;
        }
        if (json->marks[middle].position < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return MEANING_PLAIN;
}
