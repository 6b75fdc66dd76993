#include "base/logging.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/instant.h"
#include "base/text.h"

static _Atomic LogStyle current_style = LOG_STYLE_COMMAND;

void logging_set_style(LogStyle style) {
    current_style = style;
}

static void write_line(LogLevel level, const char *component, const char *message,
                       const char *hint) {
    static const char *const level_names[] = {"info", "warning", "error"};
    bool is_service = current_style == LOG_STYLE_SERVICE;
    if (!is_service && level == LOG_LEVEL_INFO) {
        return;
    }
    Buffer line = {0};
    if (is_service) {
        buffer_append_format(&line, "%s %s %s: ", instant_text(clock_wall_us()).text,
                             level_names[level], component);
    } else {
        buffer_append_format(&line, "%s: ", level_names[level]);
    }
    text_append_printable(&line, slice_of_string(message));
    if (hint[0] != '\0') {
        buffer_append_string(&line, is_service ? "; hint: " : "\nhint: ");
        text_append_printable(&line, slice_of_string(hint));
    }
    buffer_append_byte(&line, '\n');
    (void)fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}

void logging_write(LogLevel level, const char *component, const char *format, ...) {
    char message[2 * ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_line(level, component, message, "");
}

void logging_write_error(LogLevel level, const char *component, const Error *error) {
    write_line(level, component, error->message, error->hint);
}
