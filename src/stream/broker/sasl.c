#include "stream/broker/sasl.h"

#include "base/text.h"
#include "base/uuid.h"

const char *const sasl_mechanism_names[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"};

/* Takes what comes before the next `separator`, and that too. */
static bool take_until(Slice *rest, uint8_t separator, Slice *field) {
    const uint8_t *found = rest->size > 0 ? memchr(rest->data, separator, rest->size) : NULL;
    if (found == NULL) {
        return false;
    }
    *field = slice_between(rest->data, found);
    *rest = slice_between(found + 1, rest->data + rest->size);
    return true;
}

static SaslOutcome check_plain(SaslExchange *exchange, Slice token) {
    Slice acting_as;
    Slice user;
    if (!take_until(&token, '\0', &acting_as) || !take_until(&token, '\0', &user) ||
        user.size == 0 || (acting_as.size > 0 && !slice_equal(acting_as, user))) {
        return SASL_MALFORMED;
    }
    buffer_append_slice(&exchange->user, user);
    exchange->account = gate_account(exchange->gate, user);
    ScramDigest seal = gate_seal(exchange->gate, token);
    return scram_digest_equal(&seal, &exchange->account.seal) && exchange->account.exists
               ? SASL_ACCEPTED
               : SASL_DENIED;
}

static bool unescape_name(Slice name, Buffer *out) {
    for (size_t i = 0; i < name.size; i++) {
        uint8_t byte = name.data[i];
        if (byte == '=') {
            Slice code = slice_of(name.data + i + 1, MIN_OF(name.size - i - 1, 2));
            if (!slice_is(code, "2C") && !slice_is(code, "3D")) {
                return false;
            }
            byte = slice_is(code, "2C") ? ',' : '=';
            i += 2;
        }
        buffer_append_byte(out, byte);
    }
    return true;
}

/* "n,[a=NAME],n=NAME,r=NONCE[,extensions]". Kafka has no channel binding. */
static SaslOutcome challenge(SaslExchange *exchange, Slice token, Buffer *reply) {
    Slice bare = token;
    Slice binding_flag;
    Slice acting_as;
    if (!take_until(&bare, ',', &binding_flag) || !take_until(&bare, ',', &acting_as) ||
        !(slice_is(binding_flag, "n") || slice_is(binding_flag, "y"))) {
        return SASL_MALFORMED;
    }
    Slice rest = bare;
    Slice user;
    Slice nonce;
    Slice other;
    if (!scram_take_attribute(&rest, 'n', &user) || !scram_take_attribute(&rest, 'r', &nonce) ||
        user.size == 0 || nonce.size == 0 || !unescape_name(user, &exchange->user) ||
        (acting_as.size > 0 &&
         !(scram_take_attribute(&acting_as, 'a', &other) && slice_equal(other, user)))) {
        return SASL_MALFORMED;
    }
    exchange->account = gate_account(exchange->gate, buffer_slice(&exchange->user));
    text_append_base64(&exchange->binding, slice_between(token.data, bare.data));
    exchange->client_nonce_bytes = nonce.size;
    buffer_append_slice(&exchange->nonce, nonce);
    buffer_append_string(&exchange->nonce, uuid_text(uuid_random()).text);

    buffer_append_string(reply, "r=");
    buffer_append_slice(reply, buffer_slice(&exchange->nonce));
    buffer_append_string(reply, ",s=");
    text_append_base64(reply, slice_of(exchange->account.salt, GATE_SALT_BYTES));
    buffer_append_format(reply, ",i=%d", SCRAM_MIN_ITERATIONS);

    buffer_append_slice(&exchange->transcript, bare);
    buffer_append_byte(&exchange->transcript, ',');
    buffer_append_slice(&exchange->transcript, buffer_slice(reply));
    buffer_append_byte(&exchange->transcript, ',');
    return SASL_GOES_ON;
}

/* librdkafka before 2.6.1 sends its own nonce once more in front. */
static bool is_own_nonce(const SaslExchange *exchange, Slice nonce) {
    Slice own = buffer_slice(&exchange->nonce);
    size_t extra = exchange->client_nonce_bytes;
    return slice_equal(nonce, own) ||
           (nonce.size == extra + own.size && memcmp(nonce.data, own.data, extra) == 0 &&
            memcmp(nonce.data + extra, own.data, own.size) == 0);
}

static bool decode_proof(Slice text, ScramDigest *proof) {
    Buffer bytes = {0};
    bool is_valid = text_append_from_base64(&bytes, text) && bytes.size > 0 &&
                    bytes.size <= sizeof proof->bytes;
    if (is_valid) {
        memcpy(proof->bytes, bytes.data, bytes.size);
        proof->size = bytes.size;
    }
    buffer_free(&bytes);
    return is_valid;
}

/* "c=BINDING,r=NONCE[,extensions],p=PROOF" */
static SaslOutcome check_proof(SaslExchange *exchange, Slice token, Buffer *reply) {
    const uint8_t *last_comma = token.size > 0 ? memrchr(token.data, ',', token.size) : NULL;
    if (last_comma == NULL) {
        return SASL_MALFORMED;
    }
    Slice unproved = slice_between(token.data, last_comma);
    Slice rest = unproved;
    Slice last = slice_between(last_comma + 1, token.data + token.size);
    Slice binding;
    Slice nonce;
    Slice proof_text;
    ScramDigest proof = {0};
    if (!scram_take_attribute(&rest, 'c', &binding) || !scram_take_attribute(&rest, 'r', &nonce) ||
        !scram_take_attribute(&last, 'p', &proof_text) || !decode_proof(proof_text, &proof) ||
        !slice_equal(binding, buffer_slice(&exchange->binding)) || !is_own_nonce(exchange, nonce)) {
        return SASL_MALFORMED;
    }
    buffer_append_slice(&exchange->transcript, unproved);
    Slice transcript = buffer_slice(&exchange->transcript);
    ScramHash hash = exchange->mechanism == SASL_SCRAM_SHA_256 ? SCRAM_SHA_256 : SCRAM_SHA_512;
    const ScramKeys *keys = &exchange->account.scram[hash];
    ScramDigest client_key = scram_mask(hash, &keys->stored_key, transcript, &proof);
    ScramDigest stored_key = scram_hash(hash, scram_digest_slice(&client_key));
    if (!scram_digest_equal(&stored_key, &keys->stored_key) || proof.size != client_key.size ||
        !exchange->account.exists) {
        return SASL_DENIED;
    }
    ScramDigest signature = scram_hmac(hash, &keys->server_key, transcript);
    buffer_append_string(reply, "v=");
    text_append_base64(reply, scram_digest_slice(&signature));
    return SASL_ACCEPTED;
}

SaslOutcome sasl_step(SaslExchange *exchange, Slice token, Buffer *reply) {
    if (exchange->mechanism == SASL_PLAIN) {
        return check_plain(exchange, token);
    }
    return exchange->transcript.size == 0 ? challenge(exchange, token, reply)
                                          : check_proof(exchange, token, reply);
}

void sasl_exchange_free(SaslExchange *exchange) {
    buffer_free(&exchange->user);
    buffer_free(&exchange->transcript);
    buffer_free(&exchange->binding);
    buffer_free(&exchange->nonce);
}
