/* What users say about reading and writing a topic, on the command line and over HTTP. */
#pragma once

#include "config/settings.h"
#include "stream/client/consumer.h"

/* earliest, latest, an offset, a time or an age. STATUS_USAGE for anything else. */
MUST_CHECK Status position_parse(const char *text, StreamPosition *position, Error *error);

enum { ACKS_CHOICE_COUNT = 4 };
extern const char *const acks_choices[ACKS_CHOICE_COUNT];

/* The topic's `producer:` block, then `extra`, then `acks`: the later wins. `acks` is a position
 * among the choices, or their count if none was chosen. */
Properties producer_settings_for(const Settings *settings, const char *topic, const Property *extra,
                                 size_t extra_count, size_t acks, Arena *arena);
