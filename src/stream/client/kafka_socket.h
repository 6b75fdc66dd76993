/* A TCP connection to a broker, under TLS if the settings ask for it. STATUS_UNAVAILABLE means that
 * the network or the broker failed, and STATUS_USAGE that the two ends do not accept each other. */
#pragma once

#include "stream/client/kafka_settings.h"

typedef struct {
    int descriptor;
    SSL *tls; /* or NULL */
} KafkaSocket;

/* Close it either way. */
MUST_CHECK Status kafka_socket_open(const KafkaSettings *settings, const BrokerAddress *address,
                                    KafkaSocket *connection, Error *error);
void kafka_socket_close(KafkaSocket *connection);

typedef enum { SOCKET_SEND, SOCKET_RECEIVE } SocketDirection;

/* Moves all of the bytes, unless none moves for `patience_us`. */
MUST_CHECK Status kafka_socket_transfer(KafkaSocket *connection, SocketDirection direction,
                                        uint8_t *bytes, size_t size, int64_t patience_us,
                                        Error *error);
/* Never waits. Returns how many bytes moved, or -1 if the connection has ended. With 0 it adds what
 * to poll for to `*events`. */
ssize_t kafka_socket_try(KafkaSocket *connection, SocketDirection direction, uint8_t *bytes,
                         size_t size, short *events);
