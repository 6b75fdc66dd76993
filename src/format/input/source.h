/* The bytes of a file or pipe, decompressed if they are gzip or zstd. */
#pragma once

#include "base/buffer.h"

typedef struct InputSource InputSource;

/* `name` must outlive the source. */
InputSource *input_source_new(int descriptor, const char *name);
void input_source_free(InputSource *source);

/* Appends at least one byte and at most a few hundred KiB. STATUS_UNAVAILABLE if a pipe gave
 * nothing for a tenth of a second; STATUS_END; STATUS_CORRUPT for bad compressed data. */
MUST_CHECK Status input_source_read(InputSource *source, Buffer *into, Error *error);
uint64_t input_source_bytes_read(const InputSource *source);
/* Whether reading never has to wait for a writer. */
bool input_source_is_file(const InputSource *source);
