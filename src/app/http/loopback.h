/* A server on loopback has no passwords, as only this machine reaches it. But a web page from
 * anywhere can have this machine's browser call it: by address, which shows in Origin, or through
 * a name of the page's own that resolves to loopback, which shows in Host. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

bool loopback_has_address(const struct sockaddr *address);

/* Whether `host` is localhost, a loopback address or `own_name`, on any port, and `origin` is that
 * same host and port. Either header is NULL if it was not sent. */
bool loopback_admits(const char *own_name, const char *host, const char *origin);
