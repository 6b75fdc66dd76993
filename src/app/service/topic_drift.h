/* A topic's settings in the file take effect at its creation or by `apply`, so the two can drift
 * apart. */
#pragma once

#include "config/settings.h"
#include "stream/client/stream.h"

/* Logs a warning for each difference between a managed topic and its definition. */
void topic_drift_warn(Stream *stream, const Settings *settings);
