/* Kafka's rules for a topic's name. */
#pragma once

#include "base/status.h"

enum { TOPIC_NAME_MAX_BYTES = 249 };

/* STATUS_USAGE for a name that Kafka would refuse. */
MUST_CHECK Status topic_name_check(const char *name, Error *error);
