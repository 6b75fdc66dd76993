/* The bytes of a file or pipe, decompressed if they are gzip or zstd. */
#pragma once

#include "base/buffer.h"

typedef struct Source Source;

/* `name` must outlive the source. */
Source *source_new(int descriptor, const char *name);
void source_free(Source *source);

/* Appends at least one byte and at most a few hundred KiB. STATUS_UNAVAILABLE if a pipe gave
 * nothing for a tenth of a second; STATUS_END; STATUS_CORRUPT for bad compressed data. */
MUST_CHECK Status source_read(Source *source, Buffer *into, Error *error);
uint64_t source_bytes_read(const Source *source);
/* Whether reading never has to wait for a writer. */
bool source_is_file(const Source *source);
