#include "stream/client/kafka_socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/tls.h"

static Status wait_for(int descriptor, short events, int64_t patience_us, Error *error) {
    struct pollfd ready = {.fd = descriptor, .events = events};
    int count;
    do {
        count = poll(&ready, 1, (int)MIN_OF(patience_us / US_PER_MS, INT32_MAX));
    } while (count < 0 && errno == EINTR);
    return count > 0 ? STATUS_OK
                     : error_set(error, STATUS_UNAVAILABLE, "no answer within %.3g s",
                                 (double)patience_us / US_PER_SECOND);
}

static Status network_failure(int code, Error *error) {
    return error_set(error, STATUS_UNAVAILABLE, "%s",
                     code == 0 || code == ECONNRESET || code == EPIPE ? "it closed the connection"
                                                                      : strerrordesc_np(code));
}

static void set_option(int descriptor, int level, int name, int value) {
    if (value != 0) {
        setsockopt(descriptor, level, name, &value, sizeof value);
    }
}

static Status connect_to(const KafkaSettings *settings, const struct addrinfo *target,
                         KafkaSocket *connection, Error *error) {
    int descriptor = socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    connection->descriptor = descriptor;
    if (descriptor < 0) {
        return network_failure(errno, error);
    }
    set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, settings->keeps_alive);
    set_option(descriptor, SOL_SOCKET, SO_SNDBUF, settings->send_buffer_bytes);
    set_option(descriptor, SOL_SOCKET, SO_RCVBUF, settings->receive_buffer_bytes);
    if (connect(descriptor, target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS) {
        return network_failure(errno, error);
    }
    if (wait_for(descriptor, POLLOUT, settings->connect_timeout_us, error) != STATUS_OK) {
        return error->status;
    }
    int code = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    return code == 0 ? STATUS_OK : network_failure(code, error);
}

/* After an OpenSSL call that gave `result` and did nothing: waits until it can be made again. */
static Status await_tls(KafkaSocket *connection, int result, int64_t patience_us, Error *error) {
    int code = errno;
    int outcome = SSL_get_error(connection->tls, result);
    if (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE) {
        return wait_for(connection->descriptor, outcome == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT,
                        patience_us, error);
    }
    if (outcome != SSL_ERROR_SSL) {
        return network_failure(outcome == SSL_ERROR_SYSCALL ? code : 0, error);
    }
    int reason = ERR_GET_REASON(ERR_peek_error());
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        error_set(error, STATUS_USAGE, "its certificate is not accepted: %s",
                  X509_verify_cert_error_string(SSL_get_verify_result(connection->tls)));
        return error_hint(error, "ssl.ca.location names the authorities to trust, and the "
                                 "certificate must name the host that Varve connects to");
    }
    if (reason == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED ||
        reason == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
        reason == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN || reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA) {
        error_set(error, STATUS_USAGE, "it wants a client certificate that it trusts (%s)",
                  tls_take_failure());
        return error_hint(error, "ssl.certificate.location and ssl.key.location give one");
    }
    return error_set(error, STATUS_UNAVAILABLE, "TLS failed: %s", tls_take_failure());
}

static Status begin_tls(const KafkaSettings *settings, const char *host, KafkaSocket *connection,
                        Error *error) {
    SSL *tls = connection->tls = memory_checked(SSL_new(settings->tls));
    ASN1_OCTET_STRING *number = a2i_IPADDRESS(host);
    bool is_set_up = SSL_set_fd(tls, connection->descriptor) == 1 &&
                     (number != NULL || SSL_set_tlsext_host_name(tls, host) == 1) &&
                     (!settings->checks_host_name || SSL_set1_host(tls, host) == 1);
    ASN1_OCTET_STRING_free(number);
    if (!is_set_up) {
        return error_set(error, STATUS_USAGE, "TLS failed: %s", tls_take_failure());
    }
    for (;;) {
        ERR_clear_error();
        int result = SSL_connect(tls);
        if (result == 1) {
            return STATUS_OK;
        }
        if (await_tls(connection, result, settings->connect_timeout_us, error) != STATUS_OK) {
            return error->status;
        }
    }
}

Status kafka_socket_open(const KafkaSettings *settings, const BrokerAddress *address,
                         KafkaSocket *connection, Error *error) {
    *connection = (KafkaSocket){.descriptor = -1};
    char port[16];
    (void)snprintf(port, sizeof port, "%d", address->port);
    struct addrinfo wanted = {.ai_family = settings->address_family, .ai_socktype = SOCK_STREAM};
    struct addrinfo *targets;
    int code = getaddrinfo(address->host, port, &wanted, &targets);
    if (code != 0) {
        return error_set(error, STATUS_UNAVAILABLE, "%s", gai_strerror(code));
    }
    Status status = STATUS_UNAVAILABLE;
    for (const struct addrinfo *target = targets; target != NULL && status != STATUS_OK;
         target = target->ai_next) {
        kafka_socket_close(connection);
        status = connect_to(settings, target, connection, error);
    }
    freeaddrinfo(targets);
    return status == STATUS_OK && settings->tls != NULL
               ? begin_tls(settings, address->host, connection, error)
               : status;
}

void kafka_socket_close(KafkaSocket *connection) {
    SSL_free(connection->tls);
    if (connection->descriptor >= 0) {
        close(connection->descriptor);
    }
    *connection = (KafkaSocket){.descriptor = -1};
}

static ssize_t move_some(KafkaSocket *connection, SocketDirection direction, uint8_t *bytes,
                         size_t size) {
    if (connection->tls == NULL) {
        return direction == SOCKET_SEND ? send(connection->descriptor, bytes, size, MSG_NOSIGNAL)
                                        : recv(connection->descriptor, bytes, size, 0);
    }
    int count = (int)MIN_OF(size, INT32_MAX);
    ERR_clear_error();
    return direction == SOCKET_SEND ? SSL_write(connection->tls, bytes, count)
                                    : SSL_read(connection->tls, bytes, count);
}

Status kafka_socket_transfer(KafkaSocket *connection, SocketDirection direction, uint8_t *bytes,
                             size_t size, int64_t patience_us, Error *error) {
    Status status = STATUS_OK;
    while (size > 0 && status == STATUS_OK) {
        ssize_t moved = move_some(connection, direction, bytes, size);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
        } else if (connection->tls != NULL) {
            status = await_tls(connection, (int)moved, patience_us, error);
        } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
            status = wait_for(connection->descriptor, direction == SOCKET_SEND ? POLLOUT : POLLIN,
                              patience_us, error);
        } else {
            status = network_failure(moved == 0 ? 0 : errno, error);
        }
    }
    return status;
}

ssize_t kafka_socket_try(KafkaSocket *connection, SocketDirection direction, uint8_t *bytes,
                         size_t size, short *events) {
    ssize_t moved = move_some(connection, direction, bytes, size);
    if (moved > 0) {
        return moved;
    }
    bool must_wait = moved < 0 && (errno == EAGAIN || errno == EINTR);
    bool wants_room = direction == SOCKET_SEND;
    if (connection->tls != NULL) {
        int outcome = SSL_get_error(connection->tls, (int)moved);
        wants_room = outcome == SSL_ERROR_WANT_WRITE;
        must_wait = wants_room || outcome == SSL_ERROR_WANT_READ;
    }
    *events = (short)(*events | (wants_room ? POLLOUT : POLLIN));
    return must_wait ? 0 : -1;
}
