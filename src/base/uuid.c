#include "base/uuid.h"

#include <sys/random.h>

#include "base/text.h"

static bool follows_dash(size_t byte_index) {
    return byte_index == 4 || byte_index == 6 || byte_index == 8 || byte_index == 10;
}

Uuid uuid_random(void) {
    Uuid uuid;
    ASSERT(getentropy(uuid.bytes, sizeof uuid.bytes) == 0);
    uuid.bytes[6] = (uint8_t)((uuid.bytes[6] & 0x0f) | 0x40);
    uuid.bytes[8] = (uint8_t)((uuid.bytes[8] & 0x3f) | 0x80);
    return uuid;
}

UuidText uuid_text(Uuid uuid) {
    static const char digits[] = "0123456789abcdef";
    UuidText result = {0};
    char *out = result.text;
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        if (follows_dash(i)) {
            *out++ = '-';
        }
        *out++ = digits[uuid.bytes[i] >> 4];
        *out++ = digits[uuid.bytes[i] & 0x0f];
    }
    return result;
}

bool uuid_parse(Slice text, Uuid *uuid) {
    if (text.size != sizeof(UuidText) - 1) {
        return false;
    }
    const uint8_t *at = text.data;
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        if (follows_dash(i) && *at++ != '-') {
            return false;
        }
        int high = hex_digit_value(*at++);
        int low = hex_digit_value(*at++);
        if (high < 0 || low < 0) {
            return false;
        }
        uuid->bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}
