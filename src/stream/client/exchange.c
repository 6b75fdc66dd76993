#include "stream/client/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/wire/record_batch.h"

#define RESPONSE_MAX_BYTES (2 * (size_t)RECORD_BATCH_MAX_BYTES)

enum { WARN_AFTER_MS = 10000 };

typedef enum { SENDING, RECEIVING } Direction;

/* False if the time ran out. */
static bool wait_for(struct pollfd ready, int64_t patience_us) {
    if (poll(&ready, 1, WARN_AFTER_MS) != 0) {
        return true;
    }
    logging_write(LOG_LEVEL_WARNING, "stream",
                  "still waiting for the broker; is the varve command that runs it suspended?");
    return poll(&ready, 1, (int)MAX_OF(patience_us / US_PER_MS - WARN_AFTER_MS, 0)) != 0;
}

static Status transfer(int socket, Direction direction, uint8_t *bytes, size_t size,
                       int64_t patience_us, Error *error) {
    while (size > 0) {
        ssize_t moved = direction == SENDING
                            ? send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(socket, bytes, size, MSG_DONTWAIT);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
            continue;
        }
        if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
            return error_set(error, STATUS_UNAVAILABLE, "the broker closed the connection");
        }
        struct pollfd ready = {.fd = socket, .events = direction == SENDING ? POLLOUT : POLLIN};
        if (!wait_for(ready, patience_us)) {
            return error_set(error, STATUS_IO, "the broker did not answer within %" PRId64 " s",
                             patience_us / US_PER_SECOND);
        }
    }
    return STATUS_OK;
}

Status exchange_request(int socket, StreamCall call, int64_t patience_us, Arena *arena,
                        Error *error) {
    RequestHeader header = {(int16_t)call.key, api_find((int)call.key)->max_version, 1, "varve"};
    Buffer request = {0};
    api_encode_request(&request, &header, call.request);
    Status status = transfer(socket, SENDING, request.data, request.size, patience_us, error);
    buffer_free(&request);

    uint8_t prefix[FRAME_PREFIX_BYTES];
    if (status != STATUS_OK ||
        transfer(socket, RECEIVING, prefix, sizeof prefix, patience_us, error) != STATUS_OK) {
        return error->status;
    }
    size_t size = frame_size(prefix);
    if (size > RESPONSE_MAX_BYTES) {
        return error_set(error, STATUS_LIMIT, "the broker's response claims to be %zu bytes long",
                         size);
    }
    uint8_t *frame = arena_zeroed(arena, size, 1);
    if (transfer(socket, RECEIVING, frame, size, patience_us, error) != STATUS_OK) {
        return error->status;
    }
    return api_decode_response(slice_of(frame, size), &header, arena, call.response, error);
}
