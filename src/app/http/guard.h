/* Who may make a request: the certificate, the tokens and the server's own names, as of one
 * reading of the settings. It never changes, so threads may share it.
 *
 * A web page from anywhere can have a browser call a server that the browser can reach: by address,
 * which shows in Origin and Sec-Fetch-Site, or through a name of the page's own that resolves to
 * the server, which shows in Host. */
#pragma once

#include <openssl/ssl.h>

#include "app/http/message.h"
#include "config/settings.h"

typedef struct HttpGuard HttpGuard;

/* Copies what it needs. STATUS_USAGE for a bad certificate, and for a server beyond loopback that
 * has neither tokens nor leave to do without. */
MUST_CHECK Status http_guard_new(const SecuritySettings *security, const Address *address,
                                 bool is_on_loopback, HttpGuard **guard, Error *error);
/* Takes NULL. */
void http_guard_free(HttpGuard *guard);

/* NULL for plain text. */
SSL_CTX *http_guard_tls(const HttpGuard *guard);

/* STATUS_USAGE if another site's page may have made the request. */
MUST_CHECK Status http_guard_check_site(const HttpGuard *guard, const HttpRequest *request,
                                        Error *error);

typedef struct {
    Access access;
    const char *token_name; /* NULL where there are no tokens */
} Caller;

/* STATUS_USAGE if a token is needed and the request has no right one. */
MUST_CHECK Status http_guard_identify(const HttpGuard *guard, const HttpRequest *request,
                                      Arena *arena, Caller *caller, Error *error);
