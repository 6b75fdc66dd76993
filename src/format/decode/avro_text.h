/* Avro's numbers and logical types as JSON values. None loses a digit. */
#pragma once

#include "base/buffer.h"

enum { AVRO_MAX_DECIMAL_BYTES = 256 };

void avro_append_integer(Buffer *out, int64_t value);
/* One that is not finite becomes a string. */
void avro_append_double(Buffer *out, double value);
void avro_append_date(Buffer *out, int64_t day);
/* A tick is a second with `digits` decimals: 3, 6 or 9. What is no time of day stays a number. */
void avro_append_time(Buffer *out, int64_t ticks, int32_t digits);
void avro_append_timestamp(Buffer *out, int64_t ticks, int32_t digits, bool is_utc);
/* A string. `unscaled` is big-endian two's complement, and at most AVRO_MAX_DECIMAL_BYTES long. */
void avro_append_decimal(Buffer *out, Slice unscaled, int64_t scale);
