/* A Head, a dictionary and a page. Both are given a right header and checksum, which would
 * otherwise keep the fuzzer out of the decoders. */
#include "format/parquet/page_decoder.h"
#include "fuzz.h"

typedef struct {
    uint8_t type;
    uint8_t encoding;
    uint8_t max_level;
    uint8_t row_count;
    uint8_t dictionary_count;
    uint8_t dictionary_bytes;
} Head;

static const ColumnType types[] = {COLUMN_BOOL, COLUMN_LONG, COLUMN_DOUBLE, COLUMN_STRING};
static const Encoding encodings[] = {ENCODING_PLAIN, ENCODING_DICTIONARY, ENCODING_DELTA,
                                     ENCODING_BYTE_STREAM_SPLIT};

static Slice store(PageCodec *codec, PageKind kind, Slice content, Buffer *page) {
    page->size = 0;
    page_append(page, kind,
                page_compress(codec, (PageContent){content, .raw_bytes = content.size}));
    return buffer_slice(page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static PageCodec codec;
    Head head;
    if (size <= sizeof head) {
        return 0;
    }
    memcpy(&head, data, sizeof head);
    Slice dictionary =
        slice_of(data + sizeof head, MIN_OF(head.dictionary_bytes, size - sizeof head - 1));
    Slice content = slice_between(dictionary.data + dictionary.size, data + size);
    PageKind kind = {.encoding = encodings[head.encoding % COUNT_OF(encodings)],
                     .count = 1U + head.row_count};
    PageKind dictionary_kind = {true, ENCODING_PLAIN, head.dictionary_count};
    PageDecoder decoder = {.type = types[head.type % COUNT_OF(types)],
                           .max_level = (uint16_t)(1 + head.max_level % 3)};
    Buffer page = {0};
    Batch batch = {0};
    int32_t field = batch_add_field(&batch, FIELD_NONE, slice_of_string("a"), decoder.type, 1);
    batch_reserve(&batch, kind.count);
    if ((dictionary.size == 0 ||
         page_decoder_load_dictionary(&decoder, &codec,
                                      store(&codec, dictionary_kind, dictionary, &page))) &&
        page_decoder_load(&decoder, &codec, store(&codec, kind, content, &page), kind.encoding,
                          kind.count)) {
        page_decoder_copy(&decoder, kind.count, &batch.columns[field], 0);
    }
    batch_free(&batch);
    buffer_free(&page);
    page_decoder_free(&decoder);
    return 0;
}
