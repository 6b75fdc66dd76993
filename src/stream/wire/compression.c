#include "stream/wire/compression.h"

#include <endian.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

enum { SMALLEST_STEP_BYTES = 64 << 10, GZIP_WINDOW_BITS = 15 + 16, XERIAL_HEADER_BYTES = 16 };

static const char XERIAL_MAGIC[] = "\x82SNAPPY";

static Status too_large(size_t max_bytes, Error *error) {
    return error_set(error, STATUS_LIMIT, "a batch decompresses to more than %zu bytes", max_bytes);
}

static Status malformed(const char *codec, Error *error) {
    return error_set(error, STATUS_INVALID, "a batch's %s data is malformed or cut short", codec);
}

typedef enum { STEP_MORE, STEP_FRAME_ENDED, STEP_FAILED } Step;

/* One call of a streaming decoder. The sizes go in as what there is and come out as what was used.
 */
typedef Step Decode(void *decoder, const uint8_t *input, size_t *input_bytes, uint8_t *output,
                    size_t *output_bytes);

static Step decode_gzip(void *decoder, const uint8_t *input, size_t *input_bytes, uint8_t *output,
                        size_t *output_bytes) {
    z_stream *stream = decoder;
    stream->next_in = input;
    stream->avail_in = (uInt)*input_bytes;
    stream->next_out = output;
    stream->avail_out = (uInt)*output_bytes;
    int result = inflate(stream, Z_NO_FLUSH);
    *input_bytes -= stream->avail_in;
    *output_bytes -= stream->avail_out;
    if (result == Z_STREAM_END && inflateReset(stream) == Z_OK) {
        return STEP_FRAME_ENDED;
    }
    return result == Z_OK ? STEP_MORE : STEP_FAILED;
}

static Step decode_lz4(void *decoder, const uint8_t *input, size_t *input_bytes, uint8_t *output,
                       size_t *output_bytes) {
    size_t available_bytes = *input_bytes;
    size_t result = LZ4F_decompress(decoder, output, output_bytes, input, input_bytes, NULL);
    if (result == 0) {
        /* Java's consumers stop at the end of the first frame. */
        return *input_bytes == available_bytes ? STEP_FRAME_ENDED : STEP_FAILED;
    }
    return LZ4F_isError(result) ? STEP_FAILED : STEP_MORE;
}

static Step decode_zstd(void *decoder, const uint8_t *input, size_t *input_bytes, uint8_t *output,
                        size_t *output_bytes) {
    ZSTD_inBuffer from = {.src = input, .size = *input_bytes};
    ZSTD_outBuffer to = {.size = *output_bytes};
    to.dst = output;
    size_t result = ZSTD_decompressStream(decoder, &to, &from);
    *input_bytes = from.pos;
    *output_bytes = to.pos;
    return ZSTD_isError(result) ? STEP_FAILED : result == 0 ? STEP_FRAME_ENDED : STEP_MORE;
}

/* Sizes that frames declare are not trusted: the output grows only as it is really produced. */
static Status expand_frames(const char *codec, Decode *decode, void *decoder, Slice input,
                            size_t max_bytes, Buffer *out, Error *error) {
    for (;;) {
        buffer_reserve(out, SMALLEST_STEP_BYTES);
        size_t taken = input.size;
        size_t given = MIN_OF(out->capacity, max_bytes + 1) - out->size;
        Step step = decode(decoder, input.data, &taken, out->data + out->size, &given);
        if (step == STEP_FAILED || taken + given == 0) {
            return malformed(codec, error);
        }
        input = slice_of(input.data + taken, input.size - taken);
        out->size += given;
        if (out->size > max_bytes) {
            return too_large(max_bytes, error);
        }
        if (step == STEP_FRAME_ENDED && input.size == 0) {
            return STATUS_OK;
        }
    }
}

/* Java reads less than the frame format allows, and a batch that it cannot read would stop its
 * consumers for good. */
static Status expand_lz4(Slice input, size_t max_bytes, Buffer *out, Error *error) {
    enum { MAGIC_BYTES = 4, HAS_DICTIONARY = 0x01, HAS_INDEPENDENT_BLOCKS = 0x20 };
    if (input.size <= MAGIC_BYTES || memcmp(input.data, "\x04\x22\x4d\x18", MAGIC_BYTES) != 0) {
        return malformed("lz4", error);
    }
    if ((input.data[MAGIC_BYTES] & (HAS_DICTIONARY | HAS_INDEPENDENT_BLOCKS)) !=
        HAS_INDEPENDENT_BLOCKS) {
        return error_set(error, STATUS_INVALID,
                         "a batch's lz4 frame has linked blocks or a dictionary, which Kafka's "
                         "clients cannot read");
    }
    LZ4F_dctx *context;
    ASSERT(!LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    Status status = expand_frames("lz4", decode_lz4, context, input, max_bytes, out, error);
    LZ4F_freeDecompressionContext(context);
    return status;
}

static Status expand_snappy_block(Slice block, size_t max_bytes, Buffer *out, Error *error) {
    const char *data = (const char *)block.data;
    size_t size;
    if (snappy_uncompressed_length(data, block.size, &size) != SNAPPY_OK) {
        return malformed("snappy", error);
    }
    if (size > max_bytes - out->size) {
        return too_large(max_bytes, error);
    }
    if (snappy_uncompress(data, block.size, (char *)buffer_reserve(out, size), &size) !=
        SNAPPY_OK) {
        return malformed("snappy", error);
    }
    out->size += size;
    return STATUS_OK;
}

/* Java frames its blocks: a magic and two versions, then each block after its length. */
static Status expand_snappy(Slice input, size_t max_bytes, Buffer *out, Error *error) {
    if (input.size < XERIAL_HEADER_BYTES ||
        memcmp(input.data, XERIAL_MAGIC, sizeof XERIAL_MAGIC) != 0) {
        return expand_snappy_block(input, max_bytes, out, error);
    }
    for (size_t at = XERIAL_HEADER_BYTES; at < input.size;) {
        uint32_t size;
        if (input.size - at < sizeof size) {
            return malformed("snappy", error);
        }
        memcpy(&size, input.data + at, sizeof size);
        size = be32toh(size);
        at += sizeof size;
        if (size > input.size - at) {
            return malformed("snappy", error);
        }
        if (expand_snappy_block(slice_of(input.data + at, size), max_bytes, out, error) !=
            STATUS_OK) {
            return error->status;
        }
        at += size;
    }
    return STATUS_OK;
}

Status compression_expand(Compression codec, Slice input, size_t max_bytes, Buffer *out,
                          Error *error) {
    ASSERT(codec != COMPRESSION_NONE && input.size <= INT32_MAX && max_bytes < INT32_MAX);
    out->size = 0;
    (void)buffer_reserve(out, 1); /* so that an empty result is not a null one */
    Status status;
    if (codec == COMPRESSION_GZIP) {
        z_stream stream = {0};
        ASSERT(inflateInit2(&stream, GZIP_WINDOW_BITS) == Z_OK);
        status = expand_frames("gzip", decode_gzip, &stream, input, max_bytes, out, error);
        inflateEnd(&stream);
    } else if (codec == COMPRESSION_LZ4) {
        status = expand_lz4(input, max_bytes, out, error);
    } else if (codec == COMPRESSION_ZSTD) {
        ZSTD_DCtx *context = ZSTD_createDCtx();
        ASSERT(context != NULL);
        status = expand_frames("zstd", decode_zstd, context, input, max_bytes, out, error);
        ZSTD_freeDCtx(context);
    } else {
        status = expand_snappy(input, max_bytes, out, error);
    }
    return status;
}

void compression_append_lz4(Slice input, Buffer *out) {
    /* Below 0 the level is an acceleration, and this one hardly costs any size. */
    const LZ4F_preferences_t preferences = {.frameInfo.blockMode = LZ4F_blockIndependent,
                                            .compressionLevel = -3};
    size_t room = LZ4F_compressFrameBound(input.size, &preferences);
    size_t size =
        LZ4F_compressFrame(buffer_reserve(out, room), room, input.data, input.size, &preferences);
    ASSERT(!LZ4F_isError(size));
    out->size += size;
}
