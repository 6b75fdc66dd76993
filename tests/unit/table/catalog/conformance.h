/* What the catalog must do on every driver. */
#pragma once

#include "support/testing.h"

/* Runs the suite and returns how many tests failed. `set_up` leaves in `*state` the location of an
 * empty database, as a string. */
int catalog_conformance_run(const char *driver, CMFixtureFunction set_up,
                            CMFixtureFunction tear_down);
