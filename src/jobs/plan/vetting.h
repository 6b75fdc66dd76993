/* The settings that only their user can judge, tried on it without reaching any server. */
#pragma once

#include "config/settings.h"

/* STATUS_USAGE for the first that librdkafka, the embedded log or SQLite would refuse. A value with
 * a variable that is not set is passed over. */
MUST_CHECK Status settings_vet(const Settings *settings, Error *error);
