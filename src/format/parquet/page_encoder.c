#include "format/parquet/page_encoder.h"

#include "format/parquet/bounds.h"

enum {
    MIN_VALUES_TO_ENCODE = 16, /* fewer are written plain */
    MIN_BYTES_TO_COMPRESS = 64,
    /* When zstd saves less than a thirty-second of a page, it is spared the next pages. */
    MIN_SAVING_SHARE = 32,
    RAW_PAGES_AFTER_NO_SAVING = 7,
    /* In choosing an encoding, the time to compress and decompress counts too. */
    BYTES_HANDLED_PER_BYTE_STORED = 8,
    /* 256 random bytes have about 162 distinct values. */
    NOISE_SAMPLE_BYTES = 256,
    NOISE_MIN_DISTINCT = 120,
};

void page_encoder_free(PageEncoder *encoder) {
    dictionary_free(&encoder->dictionary);
    buffer_free(&encoder->content);
    page_codec_free(&encoder->codec);
}

void page_encoder_start(PageEncoder *encoder, ColumnType type, const StringPool *strings,
                        Encoding encoding) {
    encoder->type = type;
    encoder->strings = strings;
    encoder->encoding = encoding;
    dictionary_clear(&encoder->dictionary);
    encoder->dictionary_bytes = 0;
    encoder->pages_to_store_raw = 0;
    encoder->content.size = 0;
}

static void append_plain(PageEncoder *encoder, const uint64_t *values, size_t count) {
    if (!column_type_is_bytes(encoder->type)) {
        plain_encode(&encoder->content, values, count, plain_bits(encoder->type));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Slice text = string_pool_get(encoder->strings, (uint32_t)values[i]);
        bytes_append_fixed(&encoder->content, text.size, sizeof(uint32_t));
        buffer_append_slice(&encoder->content, text);
    }
}

static bool append_indexes(PageEncoder *encoder, const uint64_t *values, size_t count) {
    Dictionary *dictionary = &encoder->dictionary;
    size_t known = dictionary->count;
    if (!dictionary_index(dictionary, values, count, encoder->indexes)) {
        return false;
    }
    for (size_t i = known; i < dictionary->count; i++) {
        encoder->dictionary_bytes +=
            column_type_is_bytes(encoder->type)
                ? sizeof(uint32_t) +
                      string_pool_get(encoder->strings, (uint32_t)dictionary->entries[i]).size
                : plain_bits(encoder->type) / 8;
    }
    unsigned width = bit_width(MAX_OF(dictionary->count, 2) - 1);
    buffer_append_byte(&encoder->content, (uint8_t)width);
    rle_encode(&encoder->content, encoder->indexes, count, width);
    return true;
}

static bool is_noise(const uint8_t *stream, size_t size) {
    if (size < NOISE_SAMPLE_BYTES) {
        return false;
    }
    bool seen[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < NOISE_SAMPLE_BYTES; i++) {
        seen[stream[i * (size / NOISE_SAMPLE_BYTES)]] = true;
    }
    unsigned distinct = 0;
    for (size_t i = 0; i < sizeof seen; i++) {
        distinct += seen[i];
    }
    return distinct >= NOISE_MIN_DISTINCT;
}

/* The low bytes of measured doubles are noise, and come first. */
static Slice compress_streams(PageEncoder *encoder, size_t count) {
    PageContent content = {buffer_slice(&encoder->content), encoder->content.size - count * 8,
                           count, true};
    while (content.raw_bytes < content.bytes.size &&
           is_noise(content.bytes.data + content.raw_bytes, count)) {
        content.raw_bytes += count;
    }
    return page_compress(&encoder->codec, content);
}

static Slice compress_if_it_pays(PageEncoder *encoder, bool is_packed) {
    PageContent content = {.bytes = buffer_slice(&encoder->content), .is_packed = is_packed};
    size_t size = content.bytes.size;
    if (size < MIN_BYTES_TO_COMPRESS || encoder->pages_to_store_raw > 0) {
        encoder->pages_to_store_raw -= encoder->pages_to_store_raw > 0;
        content.raw_bytes = size;
        return page_compress(&encoder->codec, content);
    }
    Slice frame = page_compress(&encoder->codec, content);
    /* A small page says little about the next, and costs little. */
    if (size >= KIB && frame.size > size - size / MIN_SAVING_SHARE) {
        encoder->pages_to_store_raw = RAW_PAGES_AFTER_NO_SAVING;
    }
    return frame;
}

Slice page_encoder_finish_page(PageEncoder *encoder, const uint64_t *values, size_t count) {
    switch (encoder->encoding) {
    case ENCODING_DICTIONARY:
        if (!append_indexes(encoder, values, count)) {
            return (Slice){0};
        }
        break;
    case ENCODING_DELTA:
        delta_encode(&encoder->content, values, count);
        break;
    case ENCODING_BYTE_STREAM_SPLIT:
        split_encode(&encoder->content, values, count);
        return compress_streams(encoder, count);
    default:
        append_plain(encoder, values, count);
    }
    return compress_if_it_pays(encoder,
                               encoder->encoding != ENCODING_PLAIN || encoder->type == COLUMN_BOOL);
}

Slice page_encoder_finish_dictionary(PageEncoder *encoder) {
    encoder->content.size = 0;
    encoder->pages_to_store_raw = 0;
    append_plain(encoder, encoder->dictionary.entries, encoder->dictionary.count);
    return compress_if_it_pays(encoder, false);
}

static size_t trial_cost(PageEncoder *encoder, ColumnType type, Encoding encoding,
                         const uint64_t *values, size_t count) {
    page_encoder_start(encoder, type, NULL, encoding);
    size_t size = page_encoder_finish_page(encoder, values, count).size;
    return size + encoder->content.size / BYTES_HANDLED_PER_BYTE_STORED;
}

EncodingChoice page_encoder_choose(PageEncoder *encoder, ColumnType type, const uint64_t *values,
                                   size_t count, bool is_whole) {
    EncodingChoice choice = {.otherwise = ENCODING_PLAIN};
    if (count < MIN_VALUES_TO_ENCODE || type == COLUMN_BOOL) {
        return choice;
    }
    if (column_type_is_bytes(type) || type == COLUMN_INT) {
        choice.try_dictionary = true;
        return choice;
    }
    size_t indexed_cost = trial_cost(encoder, type, ENCODING_DICTIONARY, values, count);
    size_t distinct = encoder->dictionary.count;
    /* The more the sample repeats itself, the fewer entries later pages will add. */
    indexed_cost += encoder->dictionary_bytes * (is_whole ? count : distinct) / count;

    choice.otherwise = type == COLUMN_DOUBLE ? ENCODING_BYTE_STREAM_SPLIT : ENCODING_DELTA;
    size_t cost = trial_cost(encoder, type, choice.otherwise, values, count);
    /* Plain doubles give zstd the most work. They can win only where values repeat, and matter
     * only where there are enough of them to fill a dictionary. */
    if (type == COLUMN_DOUBLE && distinct > count / 8 && distinct < count - count / 4) {
        size_t plain_cost = trial_cost(encoder, type, ENCODING_PLAIN, values, count);
        if (plain_cost < cost - cost / 8) {
            choice.otherwise = ENCODING_PLAIN;
            cost = plain_cost;
        }
    }
    choice.try_dictionary = indexed_cost < cost;
    return choice;
}
