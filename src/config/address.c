#include "base/text.h"
#include "base/units.h"
#include "config/settings.h"

Status address_parse(const char *text, Address *address, Error *error) {
    const char *colon = strrchr(text, ':');
    Slice host = slice_of(text, colon != NULL ? (size_t)(colon - text) : 0);
    bool is_bracketed = host.size > 2 && text[0] == '[' && colon[-1] == ']';
    if (is_bracketed) {
        host = slice_of(text + 1, host.size - 2);
    }
    bool is_plain =
        strcspn((const char *)host.data, is_bracketed ? "[]/@ " : "[]/@ :") == host.size;
    int64_t port = 0;
    if (host.size == 0 || host.size >= sizeof address->host || !is_plain ||
        units_parse_integer(colon + 1, 1, UINT16_MAX, &port, error) != STATUS_OK) {
        error_set(error, STATUS_USAGE, "\"%s\" is not HOST:PORT",
                  strchr(text, '@') != NULL ? "..." : text_excerpt(slice_of_string(text)).text);
        return error_hint(
            error, "write it like 127.0.0.1:9092 or [::1]:9092, with a port from 1 to 65535");
    }
    *address = (Address){.port = (uint16_t)port};
    memcpy(address->host, host.data, host.size);
    return STATUS_OK;
}

const char *address_text(const Address *address, Arena *arena) {
    return arena_format(arena, strchr(address->host, ':') != NULL ? "[%s]:%u" : "%s:%u",
                        address->host, address->port);
}
