#include "app/http/loopback.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { IPV4_START_IN_IPV6 = 12 };

static bool is_loopback_ipv4(const struct in_addr *address) {
    return ntohl(address->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool is_loopback_ipv6(const struct in6_addr *address) {
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) &&
            address->s6_addr[IPV4_START_IN_IPV6] == IN_LOOPBACKNET);
}

bool loopback_has_address(const struct sockaddr *address) {
    return address->sa_family == AF_INET6
               ? is_loopback_ipv6(&((const struct sockaddr_in6 *)address)->sin6_addr)
               : is_loopback_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
}

static bool is_port_or_nothing(const char *text) {
    return text[0] == '\0' || (text[0] == ':' && text[1 + strspn(text + 1, "0123456789")] == '\0');
}

/* No name is resolved: what a name resolves to is up to whoever owns it. */
static bool is_local_host(const char *own_name, const char *host) {
    char name[NI_MAXHOST];
    if (host[0] == '[') {
        const char *end = strchr(host, ']');
        struct in6_addr address;
        if (end == NULL || !is_port_or_nothing(end + 1)) {
            return false;
        }
        snprintf(name, sizeof name, "%.*s", (int)(end - host - 1), host + 1);
        return inet_pton(AF_INET6, name, &address) == 1 && is_loopback_ipv6(&address);
    }
    size_t size = strcspn(host, ":");
    struct in_addr address;
    snprintf(name, sizeof name, "%.*s", (int)size, host);
    return is_port_or_nothing(host + size) &&
           (strcasecmp(name, "localhost") == 0 || strcasecmp(name, own_name) == 0 ||
            (inet_pton(AF_INET, name, &address) == 1 && is_loopback_ipv4(&address)));
}

static bool is_origin_of(const char *origin, const char *host) {
    static const char scheme[] = "http://";
    return host != NULL && strncasecmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

bool loopback_admits(const char *own_name, const char *host, const char *origin) {
    return (host == NULL || is_local_host(own_name, host)) &&
           (origin == NULL || is_origin_of(origin, host));
}
