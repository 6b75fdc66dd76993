/* The command's surroundings: signals, stdout, and the person at stderr. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Once, before anything is opened or printed. */
void terminal_set_up(void);

/* SIGINT and SIGTERM end the process at once, which is always safe, unless a command asks here to
 * wind down in its own time. A second SIGINT still ends it. Blocking calls get EINTR. */
void terminal_catch_interrupts(void);
bool terminal_is_interrupted(void);
/* STATUS_CANCELLED once a signal has been caught. */
MUST_CHECK Status terminal_check_interrupt(Error *error);
/* SIGHUP then ends nothing, and terminal_take_hangup says once that it came. */
void terminal_catch_hangups(void);
bool terminal_take_hangup(void);
/* Sleeps until a signal has been caught or the time is up, and says whether it was interrupted. */
bool terminal_wait_for_interrupt(int64_t timeout_us);
/* Ends the process by the signal that was caught, if any, as shells expect. */
void terminal_pass_on_interrupt(void);

/* Buffered, to stdout. STATUS_CANCELLED when the reader has left, as `head` does. */
MUST_CHECK Status terminal_write(Slice bytes, Error *error);
MUST_CHECK Status terminal_flush(Error *error);
bool terminal_reader_has_left(void);
bool terminal_stdout_is_interactive(void);

/* A line on stderr that is neither result nor warning: what was guessed, what was done. */
PRINTF_LIKE(1) void terminal_note(const char *format, ...);

/* Asks "<question> [y/N]" unless `is_confirmed` (--yes). STATUS_CANCELLED for a no, and
 * STATUS_USAGE if there is no terminal to ask on. */
MUST_CHECK Status terminal_confirm(const char *question, bool is_confirmed, Error *error);
