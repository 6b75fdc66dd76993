#include "stream/wire/batch_builder.h"

#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/checksum.h"
#include "stream/wire/varint.h"

enum { XERIAL_BLOCK_BYTES = 100 };

static void put(Buffer *out, int size, int64_t value) {
    while (size-- > 0) {
        buffer_append_byte(out, (uint8_t)((uint64_t)value >> (8 * size)));
    }
}

static void put_at(Buffer *out, size_t position, int64_t value) {
    size_t size = out->size;
    out->size = position;
    put(out, 4, value);
    out->size = size;
}

static void compress_block(Buffer *out, Compression codec, Slice plain) {
    size_t size = plain.size + plain.size / 4 + 1024;
    uint8_t *into = buffer_reserve(out, size);
    if (codec == COMPRESSION_GZIP) {
        z_stream stream = {.next_in = plain.data,
                           .avail_in = (uInt)plain.size,
                           .next_out = into,
                           .avail_out = (uInt)size};
        ASSERT(deflateInit2(&stream, 1, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY) == Z_OK &&
               deflate(&stream, Z_FINISH) == Z_STREAM_END);
        size = stream.total_out;
        deflateEnd(&stream);
    } else if (codec == COMPRESSION_SNAPPY) {
        ASSERT(snappy_compress((const char *)plain.data, plain.size, (char *)into, &size) ==
               SNAPPY_OK);
    } else if (codec == COMPRESSION_LZ4) {
        LZ4F_preferences_t options = {.frameInfo.blockMode = LZ4F_blockIndependent};
        size = LZ4F_compressFrame(into, size, plain.data, plain.size, &options);
    } else {
        size = ZSTD_compress(into, size, plain.data, plain.size, 1);
    }
    out->size += size;
}

void batch_compress(Buffer *out, Compression codec, bool has_xerial_framing, Slice plain) {
    if (codec == COMPRESSION_NONE) {
        buffer_append_slice(out, plain);
    } else if (!has_xerial_framing) {
        compress_block(out, codec, plain);
    } else {
        buffer_append(out, "\x82SNAPPY\0\0\0\0\1\0\0\0\1", 16);
        for (size_t at = 0; at < plain.size; at += XERIAL_BLOCK_BYTES) {
            size_t length_position = out->size;
            put(out, 4, 0);
            compress_block(
                out, codec,
                slice_of(plain.data + at, MIN_OF(plain.size - at, (size_t)XERIAL_BLOCK_BYTES)));
            put_at(out, length_position, (int64_t)(out->size - length_position - 4));
        }
    }
}

static void put_record(Buffer *out, const Record *record, int32_t offset_delta,
                       int64_t base_timestamp_ms) {
    int64_t header_count = 0;
    RecordHeader header;
    for (Slice rest = record->headers; record_next_header(&rest, &header);) {
        header_count++;
    }
    Buffer body = {0};
    buffer_append_byte(&body, 0);
    varint_append(&body, record->timestamp_ms - base_timestamp_ms);
    varint_append(&body, offset_delta);
    varint_append_bytes(&body, record->key);
    varint_append_bytes(&body, record->value);
    varint_append(&body, header_count);
    buffer_append_slice(&body, record->headers);
    varint_append_bytes(out, buffer_slice(&body));
    buffer_free(&body);
}

void batch_build(Buffer *out, BatchRecipe recipe) {
    int64_t base_timestamp_ms = recipe.records[0].timestamp_ms;
    Buffer records = {0};
    for (int32_t i = 0; i < recipe.record_count; i++) {
        put_record(&records, &recipe.records[i], i, base_timestamp_ms);
    }
    out->size = 0;
    put(out, 8, 0);  /* base offset */
    put(out, 4, 0);  /* length */
    put(out, 4, -1); /* leader epoch */
    put(out, 1, 2);  /* magic */
    put(out, 4, 0);  /* CRC */
    put(out, 2, recipe.compression);
    put(out, 4, recipe.record_count - 1);
    put(out, 8, base_timestamp_ms);
    put(out, 8, -1); /* the largest timestamp, which some clients leave to the broker */
    put(out, 8, recipe.is_idempotent ? recipe.producer_id : -1);
    put(out, 2, recipe.is_idempotent ? recipe.producer_epoch : -1);
    put(out, 4, recipe.is_idempotent ? recipe.base_sequence : -1);
    put(out, 4, recipe.record_count);
    batch_compress(out, recipe.compression, recipe.has_xerial_framing, buffer_slice(&records));
    batch_reseal(out);
    buffer_free(&records);
}

void batch_reseal(Buffer *batch) {
    put_at(batch, 8, (int64_t)batch->size - 12);
    put_at(batch, 17, checksum_crc32c(slice_of(batch->data + 21, batch->size - 21)));
}
