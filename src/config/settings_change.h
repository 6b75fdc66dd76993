/* Which settings a running server can take up. */
#pragma once

#include "config/settings.h"

/* STATUS_USAGE, naming the key but no value, if `wanted` differs in what only a restart changes. */
MUST_CHECK Status settings_check_reload(const Settings *running, const Settings *wanted,
                                        Error *error);
