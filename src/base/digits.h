/* Numbers and times as decimal text, for where printf would be most of the work. Each function
 * writes no NUL, and returns the end of its text, beyond which it may have scribbled within its
 * room. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { DIGITS_ROOM_BYTES = 40 };

extern const char digit_pairs[200];

/* `value` is below 100, and gets a leading zero. */
static inline char *digits_put_pair(char *out, uint32_t value) {
    memcpy(out, digit_pairs + 2 * (size_t)value, 2);
    return out + 2;
}

char *digits_put_integer(char *out, int64_t value);
/* As text_of_double spells it. */
char *digits_put_double(char *out, double value);
/* As instant_text does, beside which it is defined. */
char *digits_put_instant(char *out, int64_t instant_us);
