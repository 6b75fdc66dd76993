/* Varve's own logs in storage: _logs/<YYYY-MM-DD>/<component>-<uuid>.jsonl, by the day in UTC.
 *
 * A file is written once and whole. It has a line per entry, in the order they were logged:
 *   version, time, level, component, message, hint (if there is one), command, user, host, pid */
#pragma once

#include "base/logging.h"
#include "base/uuid.h"
#include "table/store/store.h"

#define LOG_FOLDER "_logs"
#define LOG_FILE_MAX_BYTES (8 * MIB)

/* The process that logged. */
typedef struct {
    const char *command;
    const char *user;
    const char *host;
    int64_t pid;
} LogOrigin;

typedef struct {
    LogEntry entry;
    LogOrigin origin;
} LogLine;

/* The caller frees it. */
char *log_file_path(const char *component, int64_t day, Uuid id);

void log_file_append(Buffer *lines, const LogEntry *entry, const LogOrigin *origin);
/* STATUS_CORRUPT, or STATUS_UNSUPPORTED for a newer format. */
MUST_CHECK Status log_line_parse(Slice text, Arena *arena, LogLine *line, Error *error);
