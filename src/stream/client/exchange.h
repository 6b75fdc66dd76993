/* One Kafka request and its response over a blocking socket. */
#pragma once

#include "stream/client/driver.h"

/* Uses the newest version that the codec knows. STATUS_UNAVAILABLE if the connection was lost, and
 * STATUS_IO if the broker was silent for `patience_us`. */
MUST_CHECK Status exchange_request(int socket, StreamCall call, int64_t patience_us, Arena *arena,
                                   Error *error);
