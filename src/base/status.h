/* How every fallible function reports: a Status to branch on, and a message in the caller's
 * Error. The usual call is `if (step(..., error) != STATUS_OK) { return error->status; }`. */
#pragma once

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum {
    STATUS_OK = 0,
    STATUS_END,       /* an iterator has nothing more; not a failure */
    STATUS_USAGE,     /* bad usage or configuration: exit code 2 */
    STATUS_INVALID,   /* bad input data */
    STATUS_NOT_FOUND, /* known to be absent; never an error or a time-out */
    STATUS_EXISTS,
    STATUS_CONFLICT,    /* another worker got there first; nothing was changed */
    STATUS_LIMIT,       /* a documented bound was reached */
    STATUS_CORRUPT,     /* stored bytes are damaged */
    STATUS_UNSUPPORTED, /* a newer format, or something Varve does not do */
    STATUS_UNAVAILABLE, /* may work when tried again */
    STATUS_NO_SPACE,
    STATUS_IO,
    STATUS_CANCELLED,
} Status;

enum { ERROR_MESSAGE_BYTES = 1024, ERROR_HINT_BYTES = 512 };

typedef struct {
    Status status;
    char message[ERROR_MESSAGE_BYTES]; /* the object and the cause */
    char hint[ERROR_HINT_BYTES];       /* advice, or empty */
} Error;

/* These return the error's status, so that `return error_set(...)` reads naturally. */
PRINTF_LIKE(3) Status error_set(Error *error, Status status, const char *format, ...);
/* Appends ": <strerror>" and picks the status that matches `code`. */
PRINTF_LIKE(3) Status error_from_errno(Error *error, int code, const char *format, ...);
/* Adds context on the way up: "<context>: <message>". */
PRINTF_LIKE(2) Status error_prefix(Error *error, const char *format, ...);
/* Adds where the cause was written: "<message> (<place>)". */
PRINTF_LIKE(2) Status error_locate(Error *error, const char *format, ...);
PRINTF_LIKE(2) Status error_hint(Error *error, const char *format, ...);

/* For bugs only, and on in every build. Bad input gets an Error. */
#define ASSERT(condition)                                                                          \
    (__builtin_expect(!!(condition), 1) ? (void)0                                                  \
                                        : assertion_failed(#condition, __FILE__, __LINE__))
_Noreturn void assertion_failed(const char *condition, const char *file, int line);
