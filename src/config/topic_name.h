/* Kafka's rules for a topic's name. */
#pragma once

#include "base/status.h"

enum { TOPIC_NAME_MAX_BYTES = 249 };

/* STATUS_USAGE for a name that Kafka would refuse. */
MUST_CHECK Status topic_name_check(const char *name, Error *error);
/* Also for that of one of Kafka's internal topics, which nobody else may create or write to. */
MUST_CHECK Status topic_name_check_writable(const char *name, Error *error);
