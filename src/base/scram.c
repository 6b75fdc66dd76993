#include "base/scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

static const EVP_MD *algorithm_of(ScramHash hash) {
    return hash == SCRAM_SHA_256 ? EVP_sha256() : EVP_sha512();
}

static ScramDigest empty_digest(ScramHash hash) {
    return (ScramDigest){.size = (size_t)EVP_MD_get_size(algorithm_of(hash))};
}

ScramDigest scram_hash(ScramHash hash, Slice bytes) {
    ScramDigest digest = empty_digest(hash);
    ASSERT(EVP_Digest(bytes.data, bytes.size, digest.bytes, NULL, algorithm_of(hash), NULL) == 1);
    return digest;
}

ScramDigest scram_hmac(ScramHash hash, const ScramDigest *key, Slice bytes) {
    ScramDigest digest = empty_digest(hash);
    ASSERT(HMAC(algorithm_of(hash), key->bytes, (int)key->size, bytes.data, bytes.size,
                digest.bytes, NULL) != NULL);
    return digest;
}

ScramKeys scram_derive_keys(ScramHash hash, Slice password, Slice salt, int iterations) {
    ScramDigest salted = empty_digest(hash);
    ASSERT(PKCS5_PBKDF2_HMAC((const char *)password.data, (int)password.size, salt.data,
                             (int)salt.size, iterations, algorithm_of(hash), (int)salted.size,
                             salted.bytes) == 1);
    ScramKeys keys = {.client_key = scram_hmac(hash, &salted, slice_of_string("Client Key")),
                      .server_key = scram_hmac(hash, &salted, slice_of_string("Server Key"))};
    keys.stored_key = scram_hash(hash, scram_digest_slice(&keys.client_key));
    OPENSSL_cleanse(&salted, sizeof salted);
    return keys;
}

ScramDigest scram_mask(ScramHash hash, const ScramDigest *stored_key, Slice auth_message,
                       const ScramDigest *value) {
    ScramDigest masked = scram_hmac(hash, stored_key, auth_message);
    for (size_t i = 0; i < masked.size; i++) {
        masked.bytes[i] ^= value->bytes[i];
    }
    return masked;
}

bool scram_digest_equal(const ScramDigest *a, const ScramDigest *b) {
    return a->size == b->size && CRYPTO_memcmp(a->bytes, b->bytes, a->size) == 0;
}

bool scram_take_attribute(Slice *rest, char name, Slice *value) {
    if (rest->size < 2 || rest->data[0] != (uint8_t)name || rest->data[1] != '=') {
        return false;
    }
    const uint8_t *end = rest->data + rest->size;
    const uint8_t *comma = memchr(rest->data, ',', rest->size);
    *value = slice_between(rest->data + 2, comma != NULL ? comma : end);
    *rest = slice_between(comma != NULL ? comma + 1 : end, end);
    return true;
}
