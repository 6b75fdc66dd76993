/* What every store driver must do. */
#pragma once

#include "support/testing.h"

/* Runs the suite and returns how many tests failed. `set_up` leaves in `*state` the location of an
 * empty storage, as a string. */
int store_conformance_run(const char *driver, CMFixtureFunction set_up,
                          CMFixtureFunction tear_down);
