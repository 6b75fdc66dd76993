/* Who may use the broker's TCP listener: its certificate, its users and the address that it gives
 * out. The private socket does not pass the gate. Every call is safe from any thread. */
#pragma once

#include "base/scram.h"
#include "base/tls.h"
#include "config/settings.h"

typedef struct Gate Gate;

/* Reads the certificate and derives every user's keys, so that a login costs the broker only a few
 * hashes. Nothing is kept from `settings`. Whatever is wrong with them is STATUS_USAGE. */
MUST_CHECK Status gate_open(const Settings *settings, Gate **gate, Error *error);
/* Once the broker has stopped. Takes NULL. */
void gate_close(Gate *gate);

/* A reload has two steps, so that it can be given up if another part of the file is bad. */
typedef struct GateKeys GateKeys;

/* TLS and SASL must stay on or off, which settings_check_reload sees to. */
MUST_CHECK Status gate_prepare(const Gate *gate, const KafkaSecurity *security, GateKeys **keys,
                               Error *error);
/* Takes over `keys`. Connections stay, but those of a user who has been removed or has another
 * password are closed within a second. */
void gate_replace_keys(Gate *gate, GateKeys *keys);
/* For keys that are not used after all. Takes NULL. */
void gate_keys_free(GateKeys *keys);

/* The rest is for the broker. */

/* What holds for as long as the gate is open. Zeroed, it is that of a broker without a gate. */
typedef struct {
    bool has_tls;
    bool has_users;
    bool allows_unauthenticated; /* beyond loopback */
    Address advertise;           /* port 0: the address that a client reached */
} GatePolicy;

/* Takes NULL. */
GatePolicy gate_policy(const Gate *gate);
/* For one connection, with the present certificate. */
SSL *gate_new_tls(Gate *gate);

enum { GATE_SALT_BYTES = 24 };

typedef struct {
    bool exists;
    uint8_t salt[GATE_SALT_BYTES];
    ScramKeys scram[SCRAM_HASH_COUNT];
    ScramDigest seal; /* of the password */
} Account;

/* A name that is nobody's gets an account too, which no password opens and whose salt is as steady
 * as a real one's. */
Account gate_account(Gate *gate, Slice name);
/* A quick keyed hash, which means nothing outside this process. */
ScramDigest gate_seal(const Gate *gate, Slice password);
/* Whether the user is still there, with that password. */
bool gate_still_admits(Gate *gate, Slice name, const ScramDigest *seal);
