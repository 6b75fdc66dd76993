/* XXH3-64 of a file's content after decompression, up to any damage. */
#pragma once

#include <stdint.h>

#include "base/status.h"

typedef struct ContentHashing ContentHashing;

/* Reads on a thread of its own, which has the descriptor until one of the calls below. */
ContentHashing *content_hashing_start(int descriptor, const char *name);
/* Both free it. */
MUST_CHECK Status content_hashing_finish(ContentHashing *hashing, uint64_t *hash, Error *error);
void content_hashing_abandon(ContentHashing *hashing);
