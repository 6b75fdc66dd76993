/* What makes a record a reject before it is parsed. */
#pragma once

#include "base/memory.h"

/* A record with this header is rejected, with the header's value as the reason. `import` and
 * `produce` put it on lines that they could not read. */
#define HEADER_INPUT_ERROR "varve.input.error"

/* Of its value, and of its key. */
#define ARCHIVE_MAX_RECORD_BYTES (8 * MIB)
/* Of its headers together, as Kafka encodes them. */
#define ARCHIVE_MAX_HEADERS_BYTES MIB
