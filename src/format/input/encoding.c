#include "format/input/encoding.h"

#include <errno.h>

#include "base/text.h"

static bool starts_with(Slice text, const char *bytes, size_t size) {
    return text.size >= size && memcmp(text.data, bytes, size) == 0;
}

const char *encoding_guess_wide(Slice start) {
    if (starts_with(start, "\xff\xfe\0\0", 4)) {
        return "UTF-32LE";
    }
    if (starts_with(start, "\0\0\xfe\xff", 4)) {
        return "UTF-32BE";
    }
    if (starts_with(start, "\xff\xfe", 2)) {
        return "UTF-16LE";
    }
    if (starts_with(start, "\xfe\xff", 2)) {
        return "UTF-16BE";
    }
    /* Without a mark: delimiters, digits and most names leave every other byte zero. */
    size_t pairs = MIN_OF(start.size, KIB) / 2;
    size_t little = 0;
    size_t big = 0;
    for (size_t i = 0; i < pairs; i++) {
        little += start.data[2 * i] >= '\t' && start.data[2 * i + 1] == 0;
        big += start.data[2 * i] == 0 && start.data[2 * i + 1] >= '\t';
    }
    if (pairs < 2 || MAX_OF(little, big) * 3 < pairs * 2) {
        return NULL;
    }
    return little > big ? "UTF-16LE" : "UTF-16BE";
}

/* The bytes of one code unit: how far to step over something invalid. */
static size_t unit_bytes(iconv_t converter) {
    for (size_t size = 1; size < 4; size++) {
        char zeros[4] = {0};
        char result[8];
        char *in = zeros;
        char *out = result;
        size_t in_left = size;
        size_t out_left = sizeof result;
        if (iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1) {
            return size;
        }
    }
    return 4;
}

void encoding_convert(iconv_t converter, Buffer *from, bool at_end, Buffer *into) {
    char *in = (char *)from->data;
    size_t in_left = from->size;
    while (in_left > 0) {
        size_t out_left = 4 * in_left + 16;
        char *out = (char *)buffer_reserve(into, out_left);
        int code = iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1 ? errno : 0;
        into->size = (size_t)((uint8_t *)out - into->data);
        if (code == EINVAL && !at_end) {
            memmove(from->data, in, in_left);
            break;
        }
        if (code == EINVAL || code == EILSEQ) {
            size_t step = unit_bytes(converter);
            step = MIN_OF(step, in_left);
            buffer_append_byte(into, 0xff);
            in += step;
            in_left -= step;
        }
    }
    from->size = in_left;
}

static bool is_ascii(Slice text) {
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + sizeof bits <= text.size; at += sizeof bits) {
        uint64_t word;
        memcpy(&word, text.data + at, sizeof word);
        bits |= word;
    }
    for (; at < text.size; at++) {
        bits |= text.data[at];
    }
    return (bits & UINT64_C(0x8080808080808080)) == 0;
}

bool encoding_vote(EncodingVotes *votes, Slice line) {
    if (is_ascii(line)) {
        return false;
    }
    if (utf8_is_valid(line)) {
        votes->utf8_lines++;
        return false;
    }
    return ++votes->other_lines > votes->utf8_lines;
}

void encoding_append_windows_1252(Buffer *out, Slice text) {
    /* 0x80 to 0x9f; every other byte is its own code point. */
    static const uint16_t SPECIAL[32] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        utf8_append(out, byte >= 0x80 && byte < 0xa0 ? SPECIAL[byte - 0x80] : byte);
    }
}
