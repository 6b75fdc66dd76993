#include "base/logging.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/counters.h"
#include "base/instant.h"
#include "base/text.h"

const char *const log_level_names[LOG_LEVEL_COUNT] = {"info", "audit", "warning", "error"};

static _Atomic LogStyle current_style = LOG_STYLE_COMMAND;

static pthread_mutex_t sink_mutex = PTHREAD_MUTEX_INITIALIZER;
static LogSink *current_sink;
static void *sink_context;

void logging_set_style(LogStyle style) {
    current_style = style;
}

void logging_set_sink(LogSink *sink, void *context) {
    pthread_mutex_lock(&sink_mutex);
    current_sink = sink;
    sink_context = context;
    pthread_mutex_unlock(&sink_mutex);
}

static void print_entry(const LogEntry *entry) {
    bool is_service = current_style == LOG_STYLE_SERVICE;
    if (!is_service && entry->level < LOG_LEVEL_WARNING) {
        return;
    }
    Buffer line = {0};
    if (is_service) {
        buffer_append_format(&line, "%s %s %s: ", instant_text(entry->time_us).text,
                             log_level_names[entry->level], entry->component);
    } else {
        buffer_append_format(&line, "%s: ", log_level_names[entry->level]);
    }
    text_append_printable(&line, slice_of_string(entry->message));
    if (entry->hint[0] != '\0') {
        buffer_append_string(&line, is_service ? "; hint: " : "\nhint: ");
        text_append_printable(&line, slice_of_string(entry->hint));
    }
    buffer_append_byte(&line, '\n');
    (void)fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}

static void write_entry(LogLevel level, const char *component, const char *message,
                        const char *hint) {
    pthread_mutex_lock(&sink_mutex);
    LogEntry entry = {clock_wall_us(), level, component, message, hint};
    if (current_sink != NULL) {
        current_sink(sink_context, &entry);
    }
    pthread_mutex_unlock(&sink_mutex);
    print_entry(&entry);
    if (level >= LOG_LEVEL_WARNING) {
        counter_add(COUNTER_LOGGED_PROBLEMS, log_level_names[level], 1);
    }
}

__attribute__((format(printf, 3, 0))) static void
write_formatted(LogLevel level, const char *component, const char *format, va_list arguments) {
    char message[2 * ERROR_MESSAGE_BYTES];
    (void)vsnprintf(message, sizeof message, format, arguments);
    write_entry(level, component, message, "");
}

void logging_write(LogLevel level, const char *component, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_formatted(level, component, format, arguments);
    va_end(arguments);
}

void logging_write_error(LogLevel level, const char *component, const Error *error) {
    write_entry(level, component, error->message, error->hint);
}

void logging_audit(const char *component, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_formatted(LOG_LEVEL_AUDIT, component, format, arguments);
    va_end(arguments);
}
