/* An instant as a JSON value for a restored record. */
#pragma once

#include "base/buffer.h"
#include "base/instant_parse.h"

/* RFC 3339 in UTC, with no fraction, milliseconds or microseconds, as the instant needs. */
void time_json_append(Buffer *out, int64_t instant_us);
/* In the spelling's format or unit if it has one and `parser`, which is the spelling's, reads the
 * result back exactly. Otherwise as above. */
void time_json_append_spelled(Buffer *out, int64_t instant_us, const TimeSpelling *spelling,
                              const InstantParser *parser);
