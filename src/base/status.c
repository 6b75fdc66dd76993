#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void append_cause(char *message, const char *cause) {
    size_t used = strlen(message);
    (void)snprintf(message + used, ERROR_MESSAGE_BYTES - used, ": %s", cause);
}

static Status status_of_errno(int code) {
    switch (code) {
    case ENOENT:
        return STATUS_NOT_FOUND;
    case EEXIST:
        return STATUS_EXISTS;
    case ENOSPC:
    case EDQUOT:
        return STATUS_NO_SPACE;
    default:
        return STATUS_IO;
    }
}

Status error_set(Error *error, Status status, const char *format, ...) {
    /* Formatted apart, because an argument may be the error's own message. */
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->hint[0] = '\0';
    error->status = status;
    return status;
}

Status error_from_errno(Error *error, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    char scratch[128];
    append_cause(error->message, strerror_r(code, scratch, sizeof scratch));
    error->hint[0] = '\0';
    error->status = status_of_errno(code);
    return error->status;
}

Status error_prefix(Error *error, const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    append_cause(message, error->message);
    memcpy(error->message, message, strlen(message) + 1);
    return error->status;
}

Status error_locate(Error *error, const char *format, ...) {
    char place[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    size_t used = strlen(error->message);
    (void)snprintf(error->message + used, ERROR_MESSAGE_BYTES - used, " (%s)", place);
    return error->status;
}

Status error_hint(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->hint, sizeof error->hint, format, arguments);
    va_end(arguments);
    return error->status;
}

void assertion_failed(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "varve: internal error at %s:%d: %s\n", file, line, condition);
    abort();
}
