/* A stored page: a Thrift header, then one zstd frame.
 *
 * The header's CRC covers only the frame. But each of its other fields follows from the frame or
 * from the checksummed metadata, so a reader checks a header by writing it again. */
#pragma once

#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

#include "format/parquet/encodings.h"

enum { PAGE_MAX_ROWS = 8192 };

typedef struct {
    bool is_dictionary;
    Encoding encoding;
    size_t count; /* of rows, or of a dictionary's entries */
} PageKind;

/* A page's bytes before compression. */
typedef struct {
    Slice bytes;
    /* This many at the start are stored as they are, which costs no time. */
    size_t raw_bytes;
    /* Unless 0, the rest is streams of this size that have little in common. */
    size_t stream_bytes;
    /* The bytes are packed numbers, in which only long repeats are worth looking for. */
    bool is_packed;
} PageContent;

/* A zeroed PageCodec is ready. */
typedef struct {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    Buffer frame;
    Buffer header;
} PageCodec;

void page_codec_free(PageCodec *codec);

/* The frame, which lasts until the next call. */
Slice page_compress(PageCodec *codec, PageContent content);
/* Appends the page, and returns the size of its header. */
size_t page_append(Buffer *out, PageKind kind, Slice frame);

/* Checks a page of the given kind, and replaces `content` with its bytes, padded for the decoders.
 * Fills in `kind->count`, for the caller to check. False if the page is damaged. */
bool page_open(PageCodec *codec, Slice stored, PageKind *kind, Buffer *content);
