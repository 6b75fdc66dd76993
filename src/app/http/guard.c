#include "app/http/guard.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/counters.h"
#include "base/logging.h"
#include "base/text.h"
#include "base/tls.h"

/* Digests are compared rather than secrets, so that not even a token's length shows in the time. */
typedef struct {
    const char *name;
    Access access;
    uint8_t digest[SHA256_DIGEST_LENGTH];
} KnownToken;

struct HttpGuard {
    Arena arena;
    SSL_CTX *tls;
    KnownToken *tokens;
    size_t token_count;
    const char **names;
    size_t name_count;
    bool admits_any_name;
};

typedef struct {
    char text[NI_MAXHOST];
} HostName;

/* Without its port and brackets. Empty if it is neither NAME nor NAME:PORT. */
static HostName name_of(const char *host) {
    HostName name = {0};
    bool is_bracketed = host[0] == '[';
    size_t size = strcspn(host + is_bracketed, is_bracketed ? "]" : ":");
    const char *rest = host + is_bracketed + size;
    if (is_bracketed && *rest++ != ']') {
        return name;
    }
    if (rest[0] == '\0' || (rest[0] == ':' && rest[1 + strspn(rest + 1, "0123456789")] == '\0')) {
        (void)snprintf(name.text, sizeof name.text, "%.*s", (int)size, host + is_bracketed);
    }
    return name;
}

static void copy_settings(HttpGuard *guard, const HttpSecurity *http, const char *own_name) {
    guard->tokens = arena_zeroed(&guard->arena, http->token_count + 1, sizeof *guard->tokens);
    for (const HttpToken *token = http->tokens; guard->token_count < http->token_count; token++) {
        KnownToken *known = &guard->tokens[guard->token_count++];
        *known =
            (KnownToken){.name = arena_string(&guard->arena, token->name), .access = token->access};
        SHA256((const uint8_t *)token->secret, strlen(token->secret), known->digest);
    }
    guard->names = arena_zeroed(&guard->arena, http->host_count + 2, sizeof *guard->names);
    guard->names[guard->name_count++] = "localhost";
    guard->names[guard->name_count++] = arena_string(&guard->arena, own_name);
    for (size_t i = 0; i < http->host_count; i++) {
        guard->names[guard->name_count++] =
            arena_string(&guard->arena, name_of(http->hosts[i]).text);
    }
}

Status http_guard_new(const SecuritySettings *security, const Address *address, bool is_on_loopback,
                      HttpGuard **guard, Error *error) {
    const HttpSecurity *http = &security->http;
    HttpGuard *made = memory_zeroed(1, sizeof *made);
    Status status = STATUS_OK;
    if (!is_on_loopback && http->token_count == 0 && !security->allows_unauthenticated) {
        error_set(error, STATUS_USAGE,
                  "HTTP on %s would let anyone who reaches it read and change everything",
                  address_text(address, &made->arena));
        status = error_hint(
            error, "add security.http.tokens, or set security.allow_unauthenticated: true");
    } else if (http->tls.certificate != NULL &&
               tls_server_context(http->tls.certificate, http->tls.key, &made->tls, error) !=
                   STATUS_OK) {
        status = error_prefix(error, "security.http.tls");
    }
    if (status != STATUS_OK) {
        http_guard_free(made);
        return status;
    }
    if (!is_on_loopback && http->token_count > 0 && made->tls == NULL) {
        logging_write(LOG_LEVEL_WARNING, "http",
                      "without security.http.tls, tokens and records reach %s unencrypted",
                      address_text(address, &made->arena));
    }
    copy_settings(made, http, address->host);
    /* A server on a network goes by names that it cannot know, and no other page has its tokens. */
    made->admits_any_name = !is_on_loopback && http->token_count > 0 && http->host_count == 0;
    *guard = made;
    return STATUS_OK;
}

void http_guard_free(HttpGuard *guard) {
    if (guard != NULL) {
        SSL_CTX_free(guard->tls);
        arena_free(&guard->arena);
    }
    free(guard);
}

SSL_CTX *http_guard_tls(const HttpGuard *guard) {
    return guard->tls;
}

/* No name is resolved: what a name resolves to is up to whoever owns it. An address is nobody's to
 * point elsewhere. */
static bool is_own_host(const HttpGuard *guard, const char *host) {
    HostName name = name_of(host);
    struct in6_addr address;
    bool is_own = guard->admits_any_name ||
                  inet_pton(host[0] == '[' ? AF_INET6 : AF_INET, name.text, &address) == 1;
    for (size_t i = 0; i < guard->name_count; i++) {
        is_own |= strcasecmp(name.text, guard->names[i]) == 0;
    }
    return is_own && name.text[0] != '\0';
}

static bool is_origin(const char *origin, const char *scheme, const char *host) {
    return host != NULL && strncasecmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

/* A proxy in front of a plain server may have added TLS. */
static bool is_own_origin(const HttpGuard *guard, const HttpRequest *request) {
    return is_origin(request->origin, "https://", request->host) ||
           (guard->tls == NULL && is_origin(request->origin, "http://", request->host));
}

/* Images and scripts are fetched without an Origin. A link may lead to the console or the metrics,
 * but not to the API, where an address can hold SQL: a page follows links by itself, in frames. */
static bool is_fetched_for_another_site(const HttpRequest *request) {
    bool is_link = request->method == METHOD_GET && request->fetch_mode != NULL &&
                   strcmp(request->fetch_mode, "navigate") == 0 &&
                   strncmp(request->path, "/v1/", strlen("/v1/")) != 0;
    return request->fetch_site != NULL && strcmp(request->fetch_site, "same-origin") != 0 &&
           strcmp(request->fetch_site, "none") != 0 && !is_link;
}

Status http_guard_check_site(const HttpGuard *guard, const HttpRequest *request, Error *error) {
    if (request->host != NULL && !is_own_host(guard, request->host)) {
        error_set(error, STATUS_USAGE, "\"%s\" is not one of this server's names",
                  text_excerpt(slice_of_string(request->host)).text);
        return error_hint(error, "use its address, or add the name to security.http.hosts");
    }
    if ((request->origin != NULL && !is_own_origin(guard, request)) ||
        is_fetched_for_another_site(request)) {
        error_set(error, STATUS_USAGE, "a page of another site may not use this server");
        return error_hint(error, "a proxy in front must pass the Host header on unchanged");
    }
    return STATUS_OK;
}

Status http_guard_identify(const HttpGuard *guard, const HttpRequest *request, Arena *arena,
                           Caller *caller, Error *error) {
    static const char scheme[] = "Bearer ";
    if (guard->token_count == 0) {
        *caller = (Caller){.access = ACCESS_FULL};
        return STATUS_OK;
    }
    if (request->authorization == NULL ||
        strncasecmp(request->authorization, scheme, strlen(scheme)) != 0) {
        error_set(error, STATUS_USAGE, "this server needs a token");
        return error_hint(error,
                          "send one of security.http.tokens as \"Authorization: Bearer TOKEN\"");
    }
    const char *secret = request->authorization + strlen(scheme);
    secret += strspn(secret, " ");
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)secret, strlen(secret), digest);
    const KnownToken *found = NULL;
    for (size_t i = 0; i < guard->token_count; i++) {
        found = CRYPTO_memcmp(digest, guard->tokens[i].digest, sizeof digest) == 0
                    ? &guard->tokens[i]
                    : found;
    }
    if (found == NULL) {
        counter_add(COUNTER_FAILED_LOGINS, "http", 1);
        return error_set(error, STATUS_USAGE, "the token is not one of this server's");
    }
    *caller = (Caller){found->access, arena_string(arena, found->name)};
    return STATUS_OK;
}
