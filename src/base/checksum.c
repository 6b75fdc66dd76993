#include "base/checksum.h"

#include <isa-l/crc.h>
#include <limits.h>
#include <xxhash.h>

/* Where the library has this, its names choose the widest instructions at run time. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "base/status.h"

uint32_t checksum_crc32c(Slice bytes) {
    ASSERT(bytes.size <= INT_MAX);
    return ~crc32_iscsi((unsigned char *)bytes.data, (int)bytes.size, UINT32_MAX);
}

uint32_t checksum_crc32(Slice bytes) {
    return crc32_gzip_refl(0, bytes.data, bytes.size);
}

uint64_t checksum_xxh3(Slice bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

Hasher *hasher_new(void) {
    XXH3_state_t *state = XXH3_createState();
    ASSERT(state != NULL);
    XXH3_64bits_reset(state);
    return (Hasher *)state;
}

void hasher_add(Hasher *hasher, Slice bytes) {
    XXH3_64bits_update((XXH3_state_t *)hasher, bytes.data, bytes.size);
}

uint64_t hasher_digest(const Hasher *hasher) {
    return XXH3_64bits_digest((const XXH3_state_t *)hasher);
}

void hasher_free(Hasher *hasher) {
    XXH3_freeState((XXH3_state_t *)hasher);
}
