/* Random (version 4) identifiers. */
#pragma once

#include "base/slice.h"

typedef struct {
    uint8_t bytes[16];
} Uuid;

typedef struct {
    char text[37];
} UuidText;

Uuid uuid_random(void);
UuidText uuid_text(Uuid uuid);
bool uuid_parse(Slice text, Uuid *uuid);

static inline bool uuid_equal(Uuid a, Uuid b) {
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}
