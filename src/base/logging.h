/* Varve's own messages, a line each on stderr. Safe from any thread. */
#pragma once

#include "base/status.h"

typedef enum { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR } LogLevel;

typedef enum {
    LOG_STYLE_COMMAND, /* "warning: ...", and nothing below that level */
    LOG_STYLE_SERVICE, /* every level, with time and component */
} LogStyle;

void logging_set_style(LogStyle style);
PRINTF_LIKE(3) void logging_write(LogLevel level, const char *component, const char *format, ...);
/* The error's message and its hint. */
void logging_write_error(LogLevel level, const char *component, const Error *error);
