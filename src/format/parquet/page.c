#include "format/parquet/page.h"

#include "base/checksum.h"
#include "format/parquet/thrift.h"

enum { PAGE_TYPE_DATA = 0, PAGE_TYPE_DICTIONARY = 2 };
enum {
    HEADER_TYPE = 1,
    HEADER_UNCOMPRESSED_SIZE,
    HEADER_COMPRESSED_SIZE,
    HEADER_CRC,
    HEADER_DATA,
    HEADER_DICTIONARY = 7
};
enum { DETAIL_COUNT = 1, DETAIL_ENCODING, DETAIL_DEFINITION_ENCODING, DETAIL_REPETITION_ENCODING };

/* From RFC 8878. */
enum {
    FRAME_SINGLE_SEGMENT_SIZE_32 = 0xa0,
    FRAME_BARE_HEADER_BYTES = 6, /* magic, descriptor and window */
    BLOCK_HEADER_BYTES = 3,
};

void page_codec_free(PageCodec *codec) {
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_free(&codec->frame);
    buffer_free(&codec->header);
    *codec = (PageCodec){0};
}

static ZSTD_CCtx *compressor_for(PageCodec *codec, bool is_packed) {
    if (codec->compressor == NULL) {
        codec->compressor = ZSTD_createCCtx();
        ASSERT(codec->compressor != NULL);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_contentSizeFlag, 0);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    }
    /* A negative level skips ahead in its search for matches, and so leaves the work to Huffman. */
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, is_packed ? -256 : 1);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_minMatch, is_packed ? 7 : 0);
    return codec->compressor;
}

static void append_raw_blocks(Buffer *frame, Slice bytes, bool ends_frame) {
    for (size_t done = 0; done < bytes.size;) {
        size_t size = MIN_OF(bytes.size - done, ZSTD_BLOCKSIZE_MAX);
        bool is_last = ends_frame && done + size == bytes.size;
        bytes_append_fixed(frame, size << 3 | is_last, BLOCK_HEADER_BYTES);
        buffer_append(frame, bytes.data + done, size);
        done += size;
    }
}

/* Raw blocks leave a decoder's state alone, so the blocks of a fresh frame may follow them. A block
 * for each stream gives each its own Huffman table. */
static void append_compressed_blocks(PageCodec *codec, Slice bytes, size_t stream_bytes,
                                     bool is_packed) {
    ZSTD_CCtx *compressor = compressor_for(codec, is_packed);
    size_t room =
        ZSTD_compressBound(bytes.size) + (bytes.size / stream_bytes + 1) * BLOCK_HEADER_BYTES;
    uint8_t *start = buffer_reserve(&codec->frame, room);
    ZSTD_outBuffer output = {start, room, 0};
    ZSTD_CCtx_setPledgedSrcSize(compressor, bytes.size);
    for (size_t done = 0; done < bytes.size; done += stream_bytes) {
        ZSTD_inBuffer input = {bytes.data + done, MIN_OF(stream_bytes, bytes.size - done), 0};
        ZSTD_EndDirective directive = done + input.size == bytes.size ? ZSTD_e_end : ZSTD_e_flush;
        size_t unflushed = ZSTD_compressStream2(compressor, &output, &input, directive);
        ASSERT(unflushed == 0);
    }
    ASSERT(start[sizeof(uint32_t)] == 0); /* no optional field in the header, and no checksum */
    memmove(start, start + FRAME_BARE_HEADER_BYTES, output.pos - FRAME_BARE_HEADER_BYTES);
    codec->frame.size += output.pos - FRAME_BARE_HEADER_BYTES;
}

Slice page_compress(PageCodec *codec, PageContent content) {
    ASSERT(content.bytes.size > 0 && content.bytes.size <= INT32_MAX / 2);
    Buffer *frame = &codec->frame;
    frame->size = 0;
    bytes_append_fixed(frame, ZSTD_MAGICNUMBER, sizeof(uint32_t));
    buffer_append_byte(frame, FRAME_SINGLE_SEGMENT_SIZE_32);
    bytes_append_fixed(frame, content.bytes.size, sizeof(uint32_t));
    Slice rest =
        slice_of(content.bytes.data + content.raw_bytes, content.bytes.size - content.raw_bytes);
    append_raw_blocks(frame, slice_of(content.bytes.data, content.raw_bytes), rest.size == 0);
    if (rest.size > 0) {
        append_compressed_blocks(codec, rest,
                                 content.stream_bytes == 0 ? rest.size : content.stream_bytes,
                                 content.is_packed);
    }
    return buffer_slice(frame);
}

static void append_header(Buffer *out, PageKind kind, Slice frame) {
    ThriftWriter writer = {.out = out};
    thrift_begin_struct(&writer, THRIFT_ELEMENT);
    thrift_write_i32(&writer, HEADER_TYPE,
                     kind.is_dictionary ? PAGE_TYPE_DICTIONARY : PAGE_TYPE_DATA);
    thrift_write_i32(&writer, HEADER_UNCOMPRESSED_SIZE,
                     (int32_t)ZSTD_getFrameContentSize(frame.data, frame.size));
    thrift_write_i32(&writer, HEADER_COMPRESSED_SIZE, (int32_t)frame.size);
    thrift_write_i32(&writer, HEADER_CRC, (int32_t)checksum_crc32(frame));
    thrift_begin_struct(&writer, kind.is_dictionary ? HEADER_DICTIONARY : HEADER_DATA);
    thrift_write_i32(&writer, DETAIL_COUNT, (int32_t)kind.count);
    thrift_write_i32(&writer, DETAIL_ENCODING, (int32_t)kind.encoding);
    if (!kind.is_dictionary) {
        thrift_write_i32(&writer, DETAIL_DEFINITION_ENCODING, ENCODING_RLE);
        thrift_write_i32(&writer, DETAIL_REPETITION_ENCODING, ENCODING_RLE);
    }
    thrift_end_struct(&writer);
    thrift_end_struct(&writer);
}

size_t page_append(Buffer *out, PageKind kind, Slice frame) {
    size_t start = out->size;
    append_header(out, kind, frame);
    size_t header_bytes = out->size - start;
    buffer_append_slice(out, frame);
    return header_bytes;
}

/* Steps over a header, and returns the count that it claims. */
static size_t read_header(ByteCursor *in) {
    size_t count = 0;
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        ByteCursor detail = *in;
        if (field.type == THRIFT_STRUCT && thrift_next_field(&detail, &(ThriftField){0})) {
            count = (size_t)thrift_read_count(&detail);
        }
        thrift_skip(in, field.type);
    }
    return count;
}

bool page_open(PageCodec *codec, Slice stored, PageKind *kind, Buffer *content) {
    ByteCursor in = {.rest = stored};
    kind->count = read_header(&in);
    Slice frame = in.rest;
    codec->header.size = 0;
    append_header(&codec->header, *kind, frame);
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (in.failed || size > INT32_MAX / 2 ||
        !slice_equal(buffer_slice(&codec->header), slice_between(stored.data, frame.data))) {
        return false;
    }
    if (codec->decompressor == NULL) {
        codec->decompressor = ZSTD_createDCtx();
        ASSERT(codec->decompressor != NULL);
    }
    content->size = 0;
    uint8_t *into = buffer_reserve(content, size + DECODE_PADDING_BYTES);
    memset(into + size, 0, DECODE_PADDING_BYTES);
    content->size = size;
    return ZSTD_decompressDCtx(codec->decompressor, into, size, frame.data, frame.size) == size;
}
