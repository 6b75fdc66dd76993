/* Keeps root from leaving files in another account's data, which that account could not read. */
#pragma once

#include "config/settings.h"

/* STATUS_USAGE if this process is root's and the data directory is in use by another account. */
MUST_CHECK Status data_owner_check(const Settings *settings, Error *error);
