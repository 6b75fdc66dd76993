/* The HTTP server, on an event loop and a thread of its own.
 *   GET /healthz  200 while the process runs
 *   GET /readyz   200 while it serves; 503 as it starts and stops */
#pragma once

#include "config/settings.h"

typedef struct HttpServer HttpServer;

MUST_CHECK Status http_server_start(const Address *address, HttpServer **server, Error *error);
void http_server_set_ready(HttpServer *server, bool is_ready);
void http_server_stop(HttpServer *server);
