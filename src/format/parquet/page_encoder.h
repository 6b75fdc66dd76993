/* Turns one column's values into the contents of pages, and chooses how. */
#pragma once

#include "format/columns/batch.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/page.h"

/* Keeps its memory from column to column. A zeroed one is ready for page_encoder_start. */
typedef struct {
    ColumnType type;
    const StringPool *strings;
    Encoding encoding;
    Dictionary dictionary;
    size_t dictionary_bytes;         /* in the plain encoding */
    uint16_t indexes[PAGE_MAX_ROWS]; /* of the last page's values in the dictionary */
    unsigned pages_to_store_raw;
    Buffer content; /* the caller starts a page by putting its levels here */
    PageCodec codec;
} PageEncoder;

void page_encoder_free(PageEncoder *encoder);
/* Starts a chunk, or starts it again in another encoding. */
void page_encoder_start(PageEncoder *encoder, ColumnType type, const StringPool *strings,
                        Encoding encoding);
/* Adds the values to `content` and returns it as a frame, which lasts until the next call. Null if
 * the dictionary is full. */
Slice page_encoder_finish_page(PageEncoder *encoder, const uint64_t *values, size_t count);
/* Replaces `content` with the dictionary, and returns it as a frame. */
Slice page_encoder_finish_dictionary(PageEncoder *encoder);

typedef struct {
    bool try_dictionary;
    Encoding otherwise;
} EncodingChoice;

/* Tries the type's encodings on a sample of a chunk's values. `is_whole` if it has no others. */
EncodingChoice page_encoder_choose(PageEncoder *encoder, ColumnType type, const uint64_t *values,
                                   size_t count, bool is_whole);
