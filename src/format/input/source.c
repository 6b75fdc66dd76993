#include "format/input/source.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/fault.h"

#define CHUNK_BYTES (256 * KIB)
enum { WAIT_MS = 100, MAGIC_BYTES = 4, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

typedef enum { CODEC_UNKNOWN, CODEC_NONE, CODEC_GZIP, CODEC_ZSTD } Codec;

struct InputSource {
    int descriptor;
    const char *name;
    bool is_file;
    size_t read_bytes; /* at a time: a small file needs no large buffer */
    bool ended;
    uint64_t bytes_read;

    Codec codec;
    Buffer packed;
    size_t packed_at;
    bool inside_frame;  /* a gzip member or zstd frame has begun and not ended */
    const char *damage; /* told only after the bytes that came before it */
    z_stream gzip;
    ZSTD_DStream *zstd;
};

InputSource *input_source_new(int descriptor, const char *name) {
    InputSource *source = memory_zeroed(1, sizeof *source);
    struct stat facts;
    source->descriptor = descriptor;
    source->name = name;
    source->is_file = fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
    source->read_bytes =
        source->is_file ? MIN_OF((size_t)facts.st_size + 4 * KIB, CHUNK_BYTES) : CHUNK_BYTES;
    return source;
}

void input_source_free(InputSource *source) {
    if (source->codec == CODEC_GZIP) {
        inflateEnd(&source->gzip);
    }
    ZSTD_freeDStream(source->zstd);
    buffer_free(&source->packed);
    free(source);
}

uint64_t input_source_bytes_read(const InputSource *source) {
    return source->bytes_read;
}

bool input_source_is_file(const InputSource *source) {
    return source->is_file;
}

static Status read_descriptor(InputSource *source, Buffer *into, Error *error) {
    if (source->ended) {
        return STATUS_END;
    }
    struct pollfd wait = {.fd = source->descriptor, .events = POLLIN};
    if (!source->is_file && poll(&wait, 1, WAIT_MS) <= 0) {
        return STATUS_UNAVAILABLE;
    }
    int code = fault_point("input.read", source->name);
    uint8_t *room = buffer_reserve(into, source->read_bytes);
    ssize_t size = code != 0 ? -1 : read(source->descriptor, room, source->read_bytes);
    if (size < 0) {
        code = code != 0 ? code : errno;
        if (code == EINTR || code == EAGAIN) {
            return STATUS_UNAVAILABLE;
        }
        return error_set(error, STATUS_IO, "cannot read %s: %s", source->name, strerror(code));
    }
    into->size += (size_t)size;
    source->bytes_read += (uint64_t)size;
    source->ended = size == 0;
    return source->ended ? STATUS_END : STATUS_OK;
}

static Status choose_codec(InputSource *source, Error *error) {
    Buffer *start = &source->packed;
    /* A short first line must not wait for more. */
    while (start->size < MAGIC_BYTES &&
           (start->size == 0 || start->data[start->size - 1] != '\n')) {
        Status status = read_descriptor(source, start, error);
        if (status == STATUS_END) {
            break;
        }
        if (status != STATUS_OK) {
            return status;
        }
    }
    source->codec = CODEC_NONE;
    if (start->size >= 2 && memcmp(start->data, "\x1f\x8b", 2) == 0) {
        source->codec = CODEC_GZIP;
        int result = inflateInit2(&source->gzip, GZIP_WINDOW_BITS);
        ASSERT(result == Z_OK);
    } else if (start->size >= MAGIC_BYTES && (memcmp(start->data, "\x28\xb5\x2f\xfd", 4) == 0 ||
                                              memcmp(start->data, "\x50\x2a\x4d\x18", 4) == 0)) {
        source->codec = CODEC_ZSTD; /* the second is the skippable frame that pzstd starts with */
        source->zstd = ZSTD_createDStream();
        ASSERT(source->zstd != NULL);
    }
    return STATUS_OK;
}

static void inflate_some(InputSource *source, Buffer *into) {
    z_stream *gzip = &source->gzip;
    if (!source->inside_frame) {
        /* Tapes and some archivers pad the last member with zeros. */
        while (source->packed_at < source->packed.size &&
               source->packed.data[source->packed_at] == 0) {
            source->packed_at++;
        }
        inflateReset(gzip);
    }
    gzip->next_in = source->packed.data + source->packed_at;
    gzip->avail_in = (uInt)(source->packed.size - source->packed_at);
    if (!source->inside_frame && gzip->avail_in == 0) {
        return;
    }
    gzip->next_out = buffer_reserve(into, CHUNK_BYTES);
    gzip->avail_out = CHUNK_BYTES;
    int result = inflate(gzip, Z_NO_FLUSH);
    into->size += CHUNK_BYTES - gzip->avail_out;
    source->packed_at = source->packed.size - gzip->avail_in;
    source->inside_frame = result != Z_STREAM_END;
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
        source->damage = gzip->msg != NULL ? gzip->msg : zError(result);
    }
}

static void unzstd_some(InputSource *source, Buffer *into) {
    if (!source->inside_frame && source->packed_at == source->packed.size) {
        return;
    }
    ZSTD_inBuffer in = {source->packed.data, source->packed.size, source->packed_at};
    ZSTD_outBuffer out = {buffer_reserve(into, CHUNK_BYTES), CHUNK_BYTES, 0};
    size_t result = ZSTD_decompressStream(source->zstd, &out, &in);
    into->size += out.pos;
    source->packed_at = in.pos;
    source->inside_frame = result != 0;
    if (ZSTD_isError(result)) {
        source->damage = ZSTD_getErrorName(result);
    }
}

static Status read_compressed(InputSource *source, Buffer *into, Error *error) {
    const char *codec = source->codec == CODEC_GZIP ? "gzip" : "zstd";
    size_t size_before = into->size;
    while (source->damage == NULL) {
        (source->codec == CODEC_GZIP ? inflate_some : unzstd_some)(source, into);
        if (into->size > size_before) {
            return STATUS_OK;
        }
        if (source->damage != NULL || source->packed_at < source->packed.size) {
            continue;
        }
        source->packed.size = source->packed_at = 0;
        Status status = read_descriptor(source, &source->packed, error);
        if (status == STATUS_END && source->inside_frame) {
            return error_set(error, STATUS_CORRUPT, "%s is cut short: its %s data ends too soon",
                             source->name, codec);
        }
        if (status != STATUS_OK) {
            return status;
        }
    }
    return error_set(error, STATUS_CORRUPT, "%s is damaged: %s says \"%s\"", source->name, codec,
                     source->damage);
}

Status input_source_read(InputSource *source, Buffer *into, Error *error) {
    Status status = source->codec == CODEC_UNKNOWN ? choose_codec(source, error) : STATUS_OK;
    if (status != STATUS_OK) {
        return status;
    }
    if (source->codec != CODEC_NONE) {
        return read_compressed(source, into, error);
    }
    if (source->packed.size == 0) {
        return read_descriptor(source, into, error);
    }
    buffer_append_slice(into, buffer_slice(&source->packed));
    source->packed.size = 0;
    return STATUS_OK;
}
