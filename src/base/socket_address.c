#include "base/socket_address.h"

#include <netinet/in.h>

enum { IPV4_START_IN_IPV6 = 12 };

bool socket_address_is_loopback(const struct sockaddr *address) {
    if (address->sa_family != AF_INET6) {
        in_addr_t number = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
        return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    const struct in6_addr *long_form = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(long_form) ||
           (IN6_IS_ADDR_V4MAPPED(long_form) &&
            long_form->s6_addr[IPV4_START_IN_IPV6] == IN_LOOPBACKNET);
}
