/* The client's side of SASL. A broker ends a session that has lived too long by closing its
 * connection, so there is no signing in again: the next connection does that. */
#pragma once

#include "stream/client/kafka_link.h"

/* STATUS_USAGE if either end does not accept the other. */
MUST_CHECK Status kafka_sasl_sign_in(KafkaLink *link, Arena *scratch, Error *error);
