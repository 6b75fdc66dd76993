/* What a CSV cell's trimmed text can stand for. */
#pragma once

#include "base/buffer.h"

typedef struct {
    uint8_t decimal_mark; /* '.' or ',' */
    bool groups; /* the other mark may group thousands, as apostrophes and no-break spaces do */
} NumberStyle;

/* Appends the cell as a JSON number with the same digits. False, appending nothing, if it is none
 * or a number would lose something: leading zeros, more digits than 64 bits hold, a phone's "+". */
bool csv_append_number(Buffer *out, Slice text, NumberStyle style);
/* "true" or "false", or NULL. */
const char *csv_boolean(Slice text);
/* NA, NULL and the like. */
bool csv_is_missing_marker(Slice text);
