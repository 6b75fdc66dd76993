/* What every stream driver must do. */
#pragma once

#include "support/testing.h"

/* Runs the suite and returns how many tests failed. `set_up` leaves in `*state` the StreamOptions
 * of a stream that has no topic "events". */
int stream_conformance_run(const char *driver, CMFixtureFunction set_up,
                           CMFixtureFunction tear_down);
