/* The HTTP server, on an event loop and a thread of its own.
 *   GET /healthz  200 while the process runs
 *   GET /readyz   200 while it serves; 503 as it starts and stops
 *   /iceberg/...  the Iceberg REST catalog, while it serves */
#pragma once

#include "app/http/iceberg_rest.h"
#include "config/settings.h"

typedef struct HttpServer HttpServer;

MUST_CHECK Status http_server_start(const Address *address, HttpServer **server, Error *error);
void http_server_set_ready(HttpServer *server, bool is_ready);
/* What /iceberg answers from. NULL takes that away, and waits for the requests that use it. */
void http_server_set_catalog(HttpServer *server, const IcebergRest *rest);
void http_server_stop(HttpServer *server);
