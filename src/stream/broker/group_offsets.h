/* How a request changes the groups' offsets. */
#pragma once

#include "stream/broker/offset_store.h"
#include "stream/broker/request.h"

/* Makes the changes durable off the loop, and then runs `step`. */
void group_offsets_write(Request *request, const OffsetChange *changes, size_t count,
                         RequestStep *step);
/* For `step`: Kafka's code for how that went. */
int16_t group_offsets_outcome(const Request *request);
