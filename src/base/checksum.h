/* The checksums that the stored formats use. */
#pragma once

#include "base/slice.h"

/* Castagnoli: Kafka's record batches and the log's own files. */
uint32_t checksum_crc32c(Slice bytes);
/* IEEE, as in zlib: Parquet's pages. */
uint32_t checksum_crc32(Slice bytes);
/* XXH3-64: whole files, and hash tables. */
uint64_t checksum_xxh3(Slice bytes);

/* XXH3-64 of bytes that arrive in pieces. */
typedef struct Hasher Hasher;
Hasher *hasher_new(void);
void hasher_add(Hasher *hasher, Slice bytes);
uint64_t hasher_digest(const Hasher *hasher);
void hasher_free(Hasher *hasher);
