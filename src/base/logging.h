/* Varve's own messages: a line each on stderr, and to a sink that keeps them. Safe from any thread.
 */
#pragma once

#include <stdint.h>

#include "base/status.h"

typedef enum {
    LOG_LEVEL_INFO,
    LOG_LEVEL_AUDIT,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
    LOG_LEVEL_COUNT
} LogLevel;

extern const char *const log_level_names[LOG_LEVEL_COUNT];

typedef enum {
    LOG_STYLE_COMMAND, /* "warning: ...", and nothing below that level */
    LOG_STYLE_SERVICE, /* every level, with time and component */
} LogStyle;

typedef struct {
    int64_t time_us;
    LogLevel level;
    const char *component; /* a lower-case word: it becomes part of a file's name */
    const char *message;
    const char *hint; /* or empty */
} LogEntry;

void logging_set_style(LogStyle style);
PRINTF_LIKE(3) void logging_write(LogLevel level, const char *component, const char *format, ...);
/* The error's message and its hint. */
void logging_write_error(LogLevel level, const char *component, const Error *error);
/* Records a change or a deletion that a user or a vacuum has made: call it once the change has
 * happened, in the past tense, naming the object. */
PRINTF_LIKE(2) void logging_audit(const char *component, const char *format, ...);

/* Is given every entry, whatever the style, one at a time. It must neither wait nor log. */
typedef void LogSink(void *context, const LogEntry *entry);
/* NULL removes the sink, which is not called once this returns. */
void logging_set_sink(LogSink *sink, void *context);
