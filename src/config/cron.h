/* Schedules, as cron writes them. */
#pragma once

#include "base/status.h"

/* STATUS_USAGE unless `schedule` is five fields or a word such as @daily. */
MUST_CHECK Status cron_check(const char *schedule, Error *error);
