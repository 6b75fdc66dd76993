/* The arithmetic and grammar of SCRAM (RFC 5802), which a client and a server share. As in Kafka,
 * a password is taken byte for byte, without SASLprep. */
#pragma once

#include "base/buffer.h"

typedef enum { SCRAM_SHA_256, SCRAM_SHA_512, SCRAM_HASH_COUNT } ScramHash;

enum { SCRAM_MIN_ITERATIONS = 4096 };

/* A key, proof or signature: as long as the hash. */
typedef struct {
    uint8_t bytes[64];
    size_t size;
} ScramDigest;

static inline Slice scram_digest_slice(const ScramDigest *digest) {
    return slice_of(digest->bytes, digest->size);
}

typedef struct {
    ScramDigest client_key; /* a server has no need to keep it */
    ScramDigest stored_key;
    ScramDigest server_key;
} ScramKeys;

/* Slow on purpose: milliseconds. */
ScramKeys scram_derive_keys(ScramHash hash, Slice password, Slice salt, int iterations);
ScramDigest scram_hash(ScramHash hash, Slice bytes);
/* With the server key and the AuthMessage, this is the server's signature. */
ScramDigest scram_hmac(ScramHash hash, const ScramDigest *key, Slice bytes);
/* Hides the client key to make the proof, and uncovers it when given the proof. */
ScramDigest scram_mask(ScramHash hash, const ScramDigest *stored_key, Slice auth_message,
                       const ScramDigest *value);
/* Takes as long wherever they differ. */
bool scram_digest_equal(const ScramDigest *a, const ScramDigest *b);

/* Takes "<name>=<value>" and the comma after it from the front of a message. False, taking
 * nothing, if something else is there. */
bool scram_take_attribute(Slice *rest, char name, Slice *value);
