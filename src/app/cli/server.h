/* The parts of a running `serve`: started in order, given new settings together, and stopped. */
#pragma once

#include "app/service/workspace.h"

typedef struct Server Server;

/* Takes over `settings`, a result of settings_share, also when it fails. */
MUST_CHECK Status server_start(const Settings *settings, Server **server, Error *error);
/* Flushes the tables and frees the server. Fails if a last flush did. */
MUST_CHECK Status server_stop(Server *server, Error *error);

/* Takes over `wanted`, likewise. All of it is checked first, so that a failure changes nothing. */
MUST_CHECK Status server_reload(Server *server, const Settings *wanted, Error *error);
Workspace *server_workspace(const Server *server);
