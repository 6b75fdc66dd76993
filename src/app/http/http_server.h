/* The HTTP server: /healthz, /readyz and the console at all times, and /v1, /metrics and /iceberg
 * while a service is offered. Each connection has a thread, and nothing of it runs on the broker's.
 */
#pragma once

#include "app/http/guard.h"
#include "app/http/service.h"

typedef struct HttpServer HttpServer;

/* On `settings->http`. It keeps nothing that points into the settings. */
MUST_CHECK Status http_server_start(const Settings *settings, HttpServer **server, Error *error);
void http_server_stop(HttpServer *server);

/* For a reload, in two steps so that a bad file changes nothing. The guard goes to
 * http_server_set_guard or to http_guard_free. */
MUST_CHECK Status http_server_prepare_guard(const HttpServer *server, const Settings *settings,
                                            HttpGuard **guard, Error *error);
/* Tokens and names hold from the next request, and the certificate from the next connection. */
void http_server_set_guard(HttpServer *server, HttpGuard *guard);

/* Makes the server ready, or replaces its settings; requests under way keep the earlier ones. All
 * else that the service points to must last until it is withdrawn. */
void http_server_offer(HttpServer *server, const HttpService *service);
/* Makes it not ready, cancels the requests that use the service, and waits for them. */
void http_server_withdraw(HttpServer *server);
