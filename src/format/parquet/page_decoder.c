#include "format/parquet/page_decoder.h"

#include <stdlib.h>

#include "format/parquet/bounds.h"
#include "format/parquet/dictionary.h"

static void free_values(ValueList *values) {
    buffer_free(&values->bytes);
    free(values->items);
}

void page_decoder_free(PageDecoder *decoder) {
    free_values(&decoder->dictionary);
    free_values(&decoder->values);
    free(decoder->pool_codes);
    free(decoder->levels);
}

static void resize_values(ValueList *values, size_t count) {
    values->items =
        memory_grow(values->items, &values->capacity, MAX_OF(count, 1), sizeof *values->items);
    values->count = count;
}

static void decode_plain(ByteCursor *in, ValueList *values, ColumnType type) {
    if (!column_type_is_bytes(type)) {
        plain_decode(in, values->items, values->count, plain_bits(type));
        return;
    }
    for (size_t i = 0; i < values->count; i++) {
        values->items[i] = (uint64_t)(in->rest.data - values->bytes.data);
        bytes_take(in, bytes_take_fixed(in, sizeof(uint32_t)));
    }
}

static Slice string_at(const ValueList *values, size_t index) {
    const uint8_t *start = values->bytes.data + values->items[index];
    uint32_t size;
    memcpy(&size, start, sizeof size);
    return slice_of(start + sizeof size, size);
}

bool page_decoder_load_dictionary(PageDecoder *decoder, PageCodec *codec, Slice stored) {
    ValueList *dictionary = &decoder->dictionary;
    PageKind kind = {.is_dictionary = true, .encoding = ENCODING_PLAIN};
    if (!page_open(codec, stored, &kind, &dictionary->bytes) ||
        kind.count > DICTIONARY_MAX_ENTRIES) {
        return false;
    }
    resize_values(dictionary, kind.count);
    if (column_type_is_bytes(decoder->type)) {
        free(decoder->pool_codes);
        decoder->pool_codes = memory_zeroed(kind.count, sizeof *decoder->pool_codes);
    }
    ByteCursor in = {.rest = buffer_slice(&dictionary->bytes)};
    decode_plain(&in, dictionary, decoder->type);
    return !in.failed && in.rest.size == 0;
}

/* Returns the number of rows that have a value. */
static size_t decode_levels(ByteCursor *in, PageDecoder *decoder) {
    ByteCursor runs = {.rest = bytes_take(in, bytes_take_fixed(in, sizeof(uint32_t)))};
    unsigned width = bit_width(decoder->max_level);
    /* Most pages are one run of rows that all have a value, and need no levels. */
    ByteCursor first = runs;
    if (bytes_take_uleb(&first) == decoder->row_count << 1 &&
        bytes_take_fixed(&first, 1) == decoder->max_level) {
        return decoder->row_count;
    }
    rle_decode(&runs, decoder->levels, decoder->row_count, width);
    if (runs.failed) {
        bytes_fail(in);
        return 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < decoder->row_count; i++) {
        count += decoder->levels[i] >= decoder->max_level;
    }
    return count;
}

static void decode_indexes(ByteCursor *in, PageDecoder *decoder) {
    uint16_t *indexes = decoder->levels + decoder->row_count;
    uint64_t *values = decoder->values.items;
    size_t count = decoder->values.count;
    const uint64_t *entries =
        column_type_is_bytes(decoder->type) ? NULL : decoder->dictionary.items;
    size_t entry_count = decoder->dictionary.count;
    rle_decode(in, indexes, count, (unsigned)bytes_take_fixed(in, 1));
    if (in->failed) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(indexes[i] >= entry_count)) {
            bytes_fail(in);
            return;
        }
        values[i] = entries == NULL ? indexes[i] : entries[indexes[i]];
    }
}

bool page_decoder_load(PageDecoder *decoder, PageCodec *codec, Slice stored, Encoding encoding,
                       size_t row_count) {
    ValueList *values = &decoder->values;
    PageKind kind = {.encoding = encoding};
    if (!encoding_fits(encoding, decoder->type) ||
        !page_open(codec, stored, &kind, &values->bytes) || kind.count != row_count) {
        return false;
    }
    decoder->encoding = encoding;
    decoder->levels = memory_grow(decoder->levels, &decoder->level_capacity, 2 * row_count,
                                  sizeof *decoder->levels);
    decoder->row_count = row_count;
    decoder->next_row = 0;
    decoder->next_value = 0;
    ByteCursor in = {.rest = buffer_slice(&values->bytes)};
    resize_values(values, decode_levels(&in, decoder));
    switch (encoding) {
    case ENCODING_DICTIONARY:
        decode_indexes(&in, decoder);
        break;
    case ENCODING_DELTA:
        delta_decode(&in, values->items, values->count);
        break;
    case ENCODING_BYTE_STREAM_SPLIT:
        split_decode(&in, values->items, values->count);
        break;
    default:
        decode_plain(&in, values, decoder->type);
    }
    return !in.failed && in.rest.size == 0;
}

void page_decoder_forget_codes(PageDecoder *decoder) {
    if (decoder->pool_codes != NULL) {
        memset(decoder->pool_codes, 0, decoder->dictionary.count * sizeof *decoder->pool_codes);
    }
}

static bool is_dense(const PageDecoder *decoder) {
    return decoder->values.count == decoder->row_count;
}

void page_decoder_skip_to(PageDecoder *decoder, size_t row) {
    if (is_dense(decoder)) {
        decoder->next_value = row;
    } else {
        for (size_t i = decoder->next_row; i < row; i++) {
            decoder->next_value += decoder->levels[i] >= decoder->max_level;
        }
    }
    decoder->next_row = row;
}

void page_decoder_copy_presence(const PageDecoder *decoder, uint16_t level, size_t count,
                                uint8_t *present) {
    if (is_dense(decoder)) {
        memset(present, 1, count);
        return;
    }
    const uint16_t *levels = decoder->levels + decoder->next_row;
    for (size_t i = 0; i < count; i++) {
        present[i] = levels[i] >= level;
    }
}

static inline uint32_t copy_string(PageDecoder *decoder, size_t value, StringPool *pool) {
    if (decoder->encoding != ENCODING_DICTIONARY) {
        return string_pool_append(pool, string_at(&decoder->values, value));
    }
    size_t entry = decoder->values.items[value];
    if (UNLIKELY(decoder->pool_codes[entry] == 0)) {
        decoder->pool_codes[entry] =
            string_pool_intern(pool, string_at(&decoder->dictionary, entry)) + 1;
    }
    return decoder->pool_codes[entry] - 1;
}

void page_decoder_copy(PageDecoder *decoder, size_t count, Column *column, size_t first) {
    const uint8_t *present = column->present;
    const uint64_t *values = decoder->values.items;
    size_t next = decoder->next_value;
    size_t end = first + count;
    page_decoder_copy_presence(decoder, decoder->max_level, count, column->present + first);
    if (column_type_is_bytes(decoder->type)) {
        for (size_t row = first; row < end; row++) {
            if (present[row]) {
                column->codes[row] = copy_string(decoder, next++, &column->strings);
            }
        }
    } else if (decoder->type == COLUMN_BOOL) {
        for (size_t row = first; row < end; row++) {
            if (present[row]) {
                column->bools[row] = (uint8_t)values[next++];
            }
        }
    } else if (is_dense(decoder)) {
        memcpy(column->integers + first, values + next, count * sizeof *values);
        next += count;
    } else {
        for (size_t row = first; row < end; row++) {
            if (present[row]) {
                memcpy(column->integers + row, &values[next++], sizeof *values);
            }
        }
    }
    decoder->next_value = next;
    decoder->next_row += count;
}
