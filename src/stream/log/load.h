/* Reading a log's directory when it opens. */
#pragma once

#include "stream/log/log_state.h"

/* Gives a new Log its identity and its topics, each recovered. Sets up a directory that is new. */
MUST_CHECK Status log_load(Log *log, Error *error);
