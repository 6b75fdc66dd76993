#include "stream/client/kafka_sasl.h"

#include <stdlib.h>

#include "base/scram.h"
#include "base/text.h"

enum { MAX_ITERATIONS = 1000000 };

static Status refusal(const KafkaLink *link, const char *cause, Error *error) {
    return error_set(error, STATUS_USAGE, "Kafka at %s:%d: cannot sign in as \"%s\" with %s: %s",
                     link->address.host, link->address.port,
                     text_excerpt(slice_of_string(link->settings->user)).text,
                     link->settings->mechanism_name, cause);
}

static Status choose_mechanism(KafkaLink *link, Arena *scratch, Error *error) {
    SaslHandshakeRequest request = {link->settings->mechanism_name};
    SaslHandshakeResponse response = {.error_code = KAFKA_ILLEGAL_SASL_STATE};
    if (link->versions[API_SASL_HANDSHAKE] > 0 &&
        kafka_link_call(link, (StreamCall){API_SASL_HANDSHAKE, ANY_NODE, &request, &response},
                        scratch, error) != STATUS_OK) {
        return error->status;
    }
    if (response.error_code == KAFKA_NONE) {
        return STATUS_OK;
    }
    if (response.error_code != KAFKA_UNSUPPORTED_SASL_MECHANISM) {
        refusal(link, "this listener does not use SASL", error);
        return error_hint(error, "check the port and security.protocol");
    }
    const char *offer = "it offers only";
    for (size_t i = 0; i < response.mechanism_count; i++) {
        offer = arena_format(scratch, "%s%s %s", offer, i > 0 ? "," : "",
                             text_excerpt(slice_of_string(response.mechanisms[i])).text);
    }
    refusal(link, offer, error);
    return error_hint(error, "set sasl.mechanism to one of those");
}

static Status credentials_refused(const KafkaLink *link, Error *error) {
    if (link->settings->mechanism == MECHANISM_OAUTHBEARER) {
        refusal(link, "it does not accept the token", error);
        return error_hint(error, "the broker's log says why: often the audience, issuer or scope");
    }
    refusal(link, "wrong user name or password", error);
    return error_hint(error, "check sasl.username and sasl.password");
}

static Status exchange(KafkaLink *link, Slice token, Arena *scratch, Slice *answer, Error *error) {
    SaslAuthenticateRequest request = {token};
    SaslAuthenticateResponse response = {0};
    if (kafka_link_call(link, (StreamCall){API_SASL_AUTHENTICATE, ANY_NODE, &request, &response},
                        scratch, error) != STATUS_OK) {
        return error->status;
    }
    *answer = response.token;
    /* The broker's own words are left out: some repeat what they were sent. */
    return response.error_code == KAFKA_NONE ? STATUS_OK : credentials_refused(link, error);
}

/* Any answer but an empty one describes a failure. */
static Status sign_in_by_token(KafkaLink *link, Arena *scratch, Error *error) {
    Buffer greeting = {0};
    Slice complaint = {0};
    Status status = token_source_greet(link->settings->tokens, &greeting, error);
    if (status == STATUS_OK) {
        status = exchange(link, buffer_slice(&greeting), scratch, &complaint, error);
    }
    buffer_free(&greeting);
    return complaint.size > 0 ? credentials_refused(link, error) : status;
}

static Status sign_in_plainly(KafkaLink *link, Arena *scratch, Error *error) {
    Buffer token = {0};
    buffer_append_byte(&token, 0);
    buffer_append_string(&token, link->settings->user);
    buffer_append_byte(&token, 0);
    buffer_append_string(&token, link->settings->password);
    Status status = exchange(link, buffer_slice(&token), scratch, &(Slice){0}, error);
    buffer_free(&token);
    return status;
}

static const char *take_text(Buffer *text, Arena *scratch) {
    const char *copy = arena_copy(scratch, buffer_slice(text));
    buffer_free(text);
    return copy;
}

static const char *escaped_name(const char *name, Arena *scratch) {
    Buffer text = {0};
    for (; *name != '\0'; name++) {
        if (*name == ',' || *name == '=') {
            buffer_append_format(&text, "=%02X", (unsigned)*name);
        } else {
            buffer_append_byte(&text, (uint8_t)*name);
        }
    }
    return take_text(&text, scratch);
}

static const char *base64_of(ScramDigest digest, Arena *scratch) {
    Buffer text = {0};
    text_append_base64(&text, scram_digest_slice(&digest));
    return take_text(&text, scratch);
}

/* False unless it continues our nonce and asks for a sensible amount of work. */
static bool read_challenge(Slice challenge, const char *own_nonce, Arena *scratch, Slice *nonce,
                           Buffer *salt, int *iterations) {
    Slice salt_text;
    Slice count_text;
    if (!scram_take_attribute(&challenge, 'r', nonce) ||
        !scram_take_attribute(&challenge, 's', &salt_text) ||
        !scram_take_attribute(&challenge, 'i', &count_text) || nonce->size <= strlen(own_nonce) ||
        memcmp(nonce->data, own_nonce, strlen(own_nonce)) != 0) {
        return false;
    }
    long count = strtol(arena_copy(scratch, count_text), NULL, 10);
    *iterations = (int)count;
    return count >= SCRAM_MIN_ITERATIONS && count <= MAX_ITERATIONS &&
           text_append_from_base64(salt, salt_text);
}

static Status sign_in_by_scram(KafkaLink *link, ScramHash hash, Arena *scratch, Error *error) {
    UuidText own_nonce = uuid_text(uuid_random());
    const char *opening = arena_format(scratch, "n=%s,r=%s",
                                       escaped_name(link->settings->user, scratch), own_nonce.text);
    Slice challenge = {0};
    if (exchange(link, slice_of_string(arena_format(scratch, "n,,%s", opening)), scratch,
                 &challenge, error) != STATUS_OK) {
        return error->status;
    }
    Slice nonce;
    Buffer salt = {0};
    int iterations;
    if (!read_challenge(challenge, own_nonce.text, scratch, &nonce, &salt, &iterations)) {
        buffer_free(&salt);
        return refusal(link, "its challenge is malformed", error);
    }
    ScramKeys keys = scram_derive_keys(hash, slice_of_string(link->settings->password),
                                       buffer_slice(&salt), iterations);
    buffer_free(&salt);

    const char *closing = arena_format(scratch, "c=biws,r=%.*s", SLICE_PRINTF(nonce));
    Slice whole = slice_of_string(
        arena_format(scratch, "%s,%.*s,%s", opening, SLICE_PRINTF(challenge), closing));
    const char *proof =
        base64_of(scram_mask(hash, &keys.stored_key, whole, &keys.client_key), scratch);
    Slice verdict = {0};
    if (exchange(link, slice_of_string(arena_format(scratch, "%s,p=%s", closing, proof)), scratch,
                 &verdict, error) != STATUS_OK) {
        return error->status;
    }
    Slice signature;
    return scram_take_attribute(&verdict, 'v', &signature) &&
                   slice_is(signature,
                            base64_of(scram_hmac(hash, &keys.server_key, whole), scratch))
               ? STATUS_OK
               : refusal(link, "it cannot show that it knows the password", error);
}

Status kafka_sasl_sign_in(KafkaLink *link, Arena *scratch, Error *error) {
    KafkaMechanism mechanism = link->settings->mechanism;
    if (choose_mechanism(link, scratch, error) != STATUS_OK) {
        return error->status;
    }
    if (mechanism == MECHANISM_PLAIN) {
        return sign_in_plainly(link, scratch, error);
    }
    if (mechanism == MECHANISM_OAUTHBEARER) {
        return sign_in_by_token(link, scratch, error);
    }
    return sign_in_by_scram(
        link, mechanism == MECHANISM_SCRAM_SHA_256 ? SCRAM_SHA_256 : SCRAM_SHA_512, scratch, error);
}
