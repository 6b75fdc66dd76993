#include "app/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

static atomic_int caught_signal;
static atomic_bool has_hung_up;
static bool reader_has_left;

void terminal_set_up(void) {
    /* A closed standard descriptor would be handed to the first file opened, and be written to. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0) {
            int opened = open("/dev/null", O_RDWR);
            ASSERT(opened == descriptor);
        }
    }
    /* Both are then errors of the write that met them. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct rlimit open_files;
    if (getrlimit(RLIMIT_NOFILE, &open_files) == 0) {
        open_files.rlim_cur = open_files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &open_files);
    }
    static char output_buffer[64 * KIB];
    (void)setvbuf(stdout, output_buffer, terminal_stdout_is_interactive() ? _IOLBF : _IOFBF,
                  sizeof output_buffer);
}

static void remember_signal(int number) {
    caught_signal = number;
}

void terminal_catch_interrupts(void) {
    /* Supervisors send SIGTERM to a process and again to its group; that is one request. */
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = remember_signal}, NULL);
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = remember_signal, .sa_flags = (int)SA_RESETHAND},
              NULL);
}

static void remember_hangup(int number) {
    (void)number;
    has_hung_up = true;
}

void terminal_catch_hangups(void) {
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = remember_hangup, .sa_flags = SA_RESTART},
              NULL);
}

bool terminal_take_hangup(void) {
    return atomic_exchange(&has_hung_up, false);
}

bool terminal_is_interrupted(void) {
    return caught_signal != 0;
}

Status terminal_check_interrupt(Error *error) {
    return terminal_is_interrupted() ? error_set(error, STATUS_CANCELLED, "interrupted")
                                     : STATUS_OK;
}

bool terminal_wait_for_interrupt(int64_t timeout_us) {
    sigset_t interrupts;
    sigset_t before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigaddset(&interrupts, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &interrupts, &before);
    if (!terminal_is_interrupted() && !has_hung_up) {
        ppoll(NULL, 0,
              &(struct timespec){timeout_us / US_PER_SECOND, timeout_us % US_PER_SECOND * 1000},
              &before);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return terminal_is_interrupted();
}

void terminal_pass_on_interrupt(void) {
    if (terminal_is_interrupted()) {
        (void)signal(caught_signal, SIG_DFL);
        (void)raise(caught_signal);
    }
}

static Status write_failed(Error *error) {
    reader_has_left |= errno == EPIPE;
    if (reader_has_left) {
        return error_set(error, STATUS_CANCELLED, "the reader of the output has left");
    }
    if (terminal_check_interrupt(error) != STATUS_OK) {
        return error->status;
    }
    return error_from_errno(error, errno, "cannot write the output");
}

Status terminal_write(Slice bytes, Error *error) {
    return bytes.size == 0 || fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size
               ? STATUS_OK
               : write_failed(error);
}

Status terminal_flush(Error *error) {
    return fflush(stdout) == 0 ? STATUS_OK : write_failed(error);
}

bool terminal_reader_has_left(void) {
    /* Asking finds a closed pipe even while there is nothing to write. */
    struct pollfd output = {.fd = STDOUT_FILENO};
    reader_has_left |= poll(&output, 1, 0) == 1 && (output.revents & POLLERR) != 0;
    return reader_has_left;
}

bool terminal_stdout_is_interactive(void) {
    return isatty(STDOUT_FILENO);
}

static void write_to_stderr(const char *text, const char *ending) {
    Buffer line = {0};
    text_append_printable(&line, slice_of_string(text));
    buffer_append_string(&line, ending);
    (void)fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}

void terminal_note(const char *format, ...) {
    char text[2 * ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write_to_stderr(text, "\n");
}

Status terminal_confirm(const char *question, bool is_confirmed, Error *error) {
    if (is_confirmed) {
        return STATUS_OK;
    }
    if (!isatty(STDIN_FILENO)) {
        error_set(error, STATUS_USAGE, "there is no terminal on which to ask: %s", question);
        return error_hint(error, "give --yes to go ahead, or --dry-run to see what would happen");
    }
    write_to_stderr(question, " [y/N] ");
    char line[64] = "";
    Slice answer =
        slice_of(line, fgets(line, sizeof line, stdin) != NULL ? strcspn(line, " \r\n") : 0);
    if (text_equal_ignoring_case(answer, slice_of_string("y")) ||
        text_equal_ignoring_case(answer, slice_of_string("yes"))) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_CANCELLED, "not confirmed, so nothing was changed");
}
