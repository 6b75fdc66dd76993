#include "stream/broker/gate.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/map.h"

struct GateKeys {
    SSL_CTX *tls;
    Account *accounts;
    Map by_name;
};

struct Gate {
    GatePolicy policy;
    ScramDigest salt_secret;
    ScramDigest seal_secret;
    pthread_mutex_t mutex;
    GateKeys *keys;
};

static ScramDigest random_secret(void) {
    ScramDigest secret = {.size = 32};
    ASSERT(getentropy(secret.bytes, secret.size) == 0);
    return secret;
}

static Account closed_account(const Gate *gate, Slice name) {
    Account account = {0};
    ScramDigest salt = scram_hmac(SCRAM_SHA_256, &gate->salt_secret, name);
    memcpy(account.salt, salt.bytes, sizeof account.salt);
    return account;
}

static Account derive_account(const Gate *gate, Slice name, Slice password) {
    Account account = closed_account(gate, name);
    account.exists = true;
    account.seal = gate_seal(gate, password);
    for (ScramHash hash = 0; hash < SCRAM_HASH_COUNT; hash++) {
        account.scram[hash] = scram_derive_keys(
            hash, password, slice_of(account.salt, sizeof account.salt), SCRAM_MIN_ITERATIONS);
        account.scram[hash].client_key = (ScramDigest){0};
    }
    return account;
}

Status gate_prepare(const Gate *gate, const KafkaSecurity *security, GateKeys **keys,
                    Error *error) {
    ASSERT(gate->policy.has_tls == (security->tls.certificate != NULL) &&
           gate->policy.has_users == (security->users.count > 0));
    SSL_CTX *tls = NULL;
    if (gate->policy.has_tls && tls_server_context(security->tls.certificate, security->tls.key,
                                                   &tls, error) != STATUS_OK) {
        return error_prefix(error, "the Kafka listener");
    }
    GateKeys *made = memory_zeroed(1, sizeof *made);
    made->tls = tls;
    made->accounts = memory_zeroed(security->users.count, sizeof *made->accounts);
    for (size_t i = 0; i < security->users.count; i++) {
        const Property *user = &security->users.items[i];
        Slice name = slice_of_string(user->name);
        made->accounts[i] = derive_account(gate, name, slice_of_string(user->value));
        map_put(&made->by_name, name, &made->accounts[i]);
    }
    *keys = made;
    return STATUS_OK;
}

void gate_replace_keys(Gate *gate, GateKeys *keys) {
    pthread_mutex_lock(&gate->mutex);
    GateKeys *old = gate->keys;
    gate->keys = keys;
    pthread_mutex_unlock(&gate->mutex);
    gate_keys_free(old);
}

void gate_keys_free(GateKeys *keys) {
    if (keys != NULL) {
        SSL_CTX_free(keys->tls);
        map_free(&keys->by_name);
        free(keys->accounts);
        free(keys);
    }
}

Status gate_open(const Settings *settings, Gate **gate, Error *error) {
    const KafkaSecurity *security = &settings->security.kafka;
    Gate *opened = memory_zeroed(1, sizeof *opened);
    *opened = (Gate){
        .policy = {.has_tls = security->tls.certificate != NULL,
                   .has_users = security->users.count > 0,
                   .allows_unauthenticated = settings->security.allows_unauthenticated,
                   .advertise = settings->advertise},
        .salt_secret = random_secret(),
        .seal_secret = random_secret(),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (gate_prepare(opened, security, &opened->keys, error) != STATUS_OK) {
        gate_close(opened);
        return error->status;
    }
    *gate = opened;
    return STATUS_OK;
}

void gate_close(Gate *gate) {
    if (gate != NULL) {
        gate_keys_free(gate->keys);
        free(gate);
    }
}

GatePolicy gate_policy(const Gate *gate) {
    return gate != NULL ? gate->policy : (GatePolicy){0};
}

SSL *gate_new_tls(Gate *gate) {
    pthread_mutex_lock(&gate->mutex);
    SSL *tls = memory_checked(SSL_new(gate->keys->tls));
    pthread_mutex_unlock(&gate->mutex);
    return tls;
}

Account gate_account(Gate *gate, Slice name) {
    /* Made for a known name too, so that both take as long. */
    Account account = closed_account(gate, name);
    pthread_mutex_lock(&gate->mutex);
    const Account *known = map_get(&gate->keys->by_name, name);
    if (known != NULL) {
        account = *known;
    }
    pthread_mutex_unlock(&gate->mutex);
    return account;
}

ScramDigest gate_seal(const Gate *gate, Slice password) {
    return scram_hmac(SCRAM_SHA_256, &gate->seal_secret, password);
}

bool gate_still_admits(Gate *gate, Slice name, const ScramDigest *seal) {
    pthread_mutex_lock(&gate->mutex);
    const Account *known = map_get(&gate->keys->by_name, name);
    bool admits = known != NULL && scram_digest_equal(&known->seal, seal);
    pthread_mutex_unlock(&gate->mutex);
    return admits;
}
