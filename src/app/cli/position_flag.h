/* The place in a topic that `consume --from` and `group reset --to` name. */
#pragma once

#include "app/cli/command.h"
#include "stream/client/consumer.h"

/* earliest, latest, an offset or a time. Leaves `position` as it is if the flag was not given. */
MUST_CHECK Status flag_position(const Invocation *call, const char *name, StreamPosition *position,
                                Error *error);
