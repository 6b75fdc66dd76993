/* The `security:` block: who may use the two listeners. */
#pragma once

#include "config/property.h"

/* Paths of PEM files. Both are NULL where there is no TLS. */
typedef struct {
    const char *certificate;
    const char *key;
} TlsFiles;

typedef enum { ACCESS_READ, ACCESS_FULL } Access;

typedef struct {
    const char *name; /* for the audit lines */
    const char *secret;
    Access access;
} HttpToken;

typedef struct {
    TlsFiles tls;
    PropertyList users; /* names and passwords; with any, SASL is required */
} KafkaSecurity;

typedef struct {
    TlsFiles tls;
    const HttpToken *tokens; /* with any, one is required */
    size_t token_count;
    const char *const *hosts; /* further names by which browsers reach the server */
    size_t host_count;
} HttpSecurity;

typedef struct {
    bool allows_unauthenticated; /* beyond loopback */
    KafkaSecurity kafka;
    HttpSecurity http;
} SecuritySettings;
