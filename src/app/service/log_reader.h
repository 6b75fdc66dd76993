/* Reads the logs in storage in the order of time, holding only the files that overlap. */
#pragma once

#include "base/map.h"
#include "jobs/maintain/log_file.h"

typedef struct {
    int64_t since_us;
    int64_t until_us; /* not included */
    LogLevel min_level;
    LogLevel max_level;
    const char *component; /* NULL for any */
    const char *text;      /* to be in the message, in any letter case; or NULL */
} LogFilter;

/* Returns STATUS_OK to go on; anything else ends the reading and is its result. */
typedef Status (*LogVisitor)(void *context, const LogLine *line, Error *error);

/* Set all but the last two, which start zeroed. */
typedef struct {
    Store *store;
    LogFilter filter;
    LogVisitor visit;
    void *context;
    bool has_read;
    Map seen;
} LogReader;

/* Visits the lines of the files that it has not read before. After the first call it looks only at
 * yesterday's and today's. Damage is passed over with a warning; a newer format is
 * STATUS_UNSUPPORTED. */
MUST_CHECK Status log_reader_read(LogReader *reader, Error *error);
void log_reader_free(LogReader *reader);
