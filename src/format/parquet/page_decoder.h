/* Turns one column's stored pages back into levels and values, and copies them into a batch. */
#pragma once

#include "format/columns/batch.h"
#include "format/parquet/page.h"

/* Plain values. A string is the position of its length in `bytes`. */
typedef struct {
    Buffer bytes;
    uint64_t *items;
    size_t count;
    size_t capacity;
} ValueList;

/* Set `type` and `max_level` in a zeroed one. */
typedef struct {
    ColumnType type;
    uint16_t max_level;

    ValueList dictionary;
    uint32_t *pool_codes; /* for each string of the dictionary: its code in the batch + 1, or 0 */

    Encoding encoding;
    uint16_t *levels; /* one for each row; then room for as many dictionary indexes */
    size_t level_capacity;
    size_t row_count;
    ValueList values; /* of the rows that have one. A string in the dictionary is its index */
    size_t next_row;
    size_t next_value;
} PageDecoder;

void page_decoder_free(PageDecoder *decoder);

/* Both are false if the page is damaged. */
bool page_decoder_load_dictionary(PageDecoder *decoder, PageCodec *codec, Slice stored);
bool page_decoder_load(PageDecoder *decoder, PageCodec *codec, Slice stored, Encoding encoding,
                       size_t row_count);

/* To be called when the pool that strings are copied into has been emptied. */
void page_decoder_forget_codes(PageDecoder *decoder);
/* Moves on to a row of the page. */
void page_decoder_skip_to(PageDecoder *decoder, size_t row);
/* Sets a flag for each of the next `count` rows: whether its level is at least `level`. */
void page_decoder_copy_presence(const PageDecoder *decoder, uint16_t level, size_t count,
                                uint8_t *present);
/* Copies the next `count` rows into `column` from row `first` on, and moves past them. */
void page_decoder_copy(PageDecoder *decoder, size_t count, Column *column, size_t first);
