/* Requests and responses on one connection to a broker, in the newest versions that both ends
 * know. Errors name the broker. After one the link can only be closed. */
#pragma once

#include "stream/client/driver.h"
#include "stream/client/kafka_socket.h"

enum { LINK_API_COUNT = 64 };

typedef struct {
    const KafkaSettings *settings;
    BrokerAddress address;
    KafkaSocket socket;
    int16_t versions[LINK_API_COUNT]; /* by key; -1 where the two ends have none in common */
    uint32_t request_count;
} KafkaLink;

/* Connects and signs in. */
MUST_CHECK Status kafka_link_open(const KafkaSettings *settings, const BrokerAddress *address,
                                  KafkaLink **link, Error *error);
/* Takes NULL. */
void kafka_link_close(KafkaLink *link);

/* Responses come in the order of their requests. */
MUST_CHECK Status kafka_link_send(KafkaLink *link, ApiKey key, const void *request,
                                  RequestHeader *sent, Error *error);
/* The response's bytes go in `frame`, or in `arena` if that is NULL. */
MUST_CHECK Status kafka_link_receive(KafkaLink *link, const RequestHeader *sent, Buffer *frame,
                                     Arena *arena, void *response, Error *error);
MUST_CHECK Status kafka_link_call(KafkaLink *link, StreamCall call, Arena *arena, Error *error);
