#include "stream/client/exchange.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "stream/wire/record_batch.h"

#define RESPONSE_MAX_BYTES (2 * (size_t)RECORD_BATCH_MAX_BYTES)

typedef enum { SENDING, RECEIVING } Direction;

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
        if (poll(&ready, 1, (int)(patience_us / US_PER_MS)) == 0) {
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
    /* Fetched records stay where they are, so they need their padding here. */
    uint8_t *frame = arena_zeroed(arena, size + STREAM_VALUE_PADDING, 1);
    if (transfer(socket, RECEIVING, frame, size, patience_us, error) != STATUS_OK) {
        return error->status;
    }
    return api_decode_response(slice_of(frame, size), &header, arena, call.response, error);
}
