#include "format/input/window.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "format/input/foreign.h"

#define SAMPLE_BYTES MIB
#define PIPE_SAMPLE_US (500 * US_PER_MS)

Slice trim_blanks(Slice text) {
    while (text.size > 0 && is_blank(text.data[text.size - 1])) {
        text.size--;
    }
    while (text.size > 0 && is_blank(text.data[0])) {
        text = slice_of(text.data + 1, text.size - 1);
    }
    return text;
}

Slice split_line(Slice *text) {
    const uint8_t *newline = memchr(text->data, '\n', text->size);
    Slice line = newline != NULL ? slice_between(text->data, newline) : *text;
    *text = slice_between(line.data + line.size + (newline != NULL), text->data + text->size);
    return line;
}

size_t byte_order_mark_size(Slice text) {
    return text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static void replace_carriage_returns(Buffer *text, size_t from) {
    for (size_t i = from; i < text->size; i++) {
        if (text->data[i] == '\r') {
            text->data[i] = '\n';
        }
    }
}

/* One read. False if a pipe was silent. */
static bool read_once(Window *window) {
    size_t size_before = window->text.size;
    Status status = input_source_read(
        window->source, window->converts ? &window->unconverted : &window->text, &window->failure);
    if (status == STATUS_UNAVAILABLE) {
        const InputOptions *options = window->options;
        if (options->keep_waiting != NULL && !options->keep_waiting(options->context)) {
            window->ended =
                error_set(&window->failure, STATUS_CANCELLED, "stopped reading %s", window->name);
        }
        return false;
    }
    window->ended = status;
    if (window->converts) {
        encoding_convert(window->converter, &window->unconverted, status != STATUS_OK,
                         &window->text);
    }
    if (window->lines_end_in_cr) {
        replace_carriage_returns(&window->text, size_before);
    }
    return true;
}

bool window_extend(Window *window) {
    if (window->ended != STATUS_OK) {
        return false;
    }
    Slice view = window_view(window);
    /* Moving only when most has been taken keeps a long look ahead linear. */
    if (window->at > view.size) {
        memmove(window->text.data, view.data, view.size);
        window->text.size = view.size;
        window->at = 0;
    }
    while (window->ended == STATUS_OK && window_view(window).size == view.size) {
        read_once(window);
    }
    return window_view(window).size > view.size;
}

/* Whether a slow pipe has shown enough to tell its form: the start of JSON, or a header and a row.
 */
static bool shows_form(const Window *window) {
    Slice rest = window_view(window);
    if (window->options->format == INPUT_FORMAT_RAW) {
        return true;
    }
    Slice start = trim_blanks(rest);
    if (start.size > 1 && (start.data[0] == '{' || start.data[0] == '[')) {
        return true;
    }
    size_t lines = 0;
    for (rest = window_sample(window); rest.size > 0 && lines < 2;) {
        lines += trim_blanks(split_line(&rest)).size > 0;
    }
    return lines == 2;
}

static void read_sample(Window *window) {
    int64_t deadline_us = 0;
    while (window->ended == STATUS_OK && window->text.size < SAMPLE_BYTES) {
        bool was_silent = !read_once(window);
        if (input_source_is_file(window->source) || window->text.size == 0) {
            continue;
        }
        deadline_us = deadline_us != 0 ? deadline_us : clock_steady_us() + PIPE_SAMPLE_US;
        if ((was_silent || clock_steady_us() > deadline_us) && shows_form(window)) {
            return;
        }
    }
}

static Status start_converting(Window *window, const char *encoding, Error *error) {
    window->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)window->converter == -1) {
        error_set(error, STATUS_USAGE, "\"%s\" is not a known encoding", encoding);
        return error_hint(error, "try utf-8, utf-16le or windows-1252; `iconv -l` lists them all");
    }
    window->converts = true;
    buffer_append_slice(&window->unconverted, buffer_slice(&window->text));
    window->text.size = 0;
    encoding_convert(window->converter, &window->unconverted, window->ended != STATUS_OK,
                     &window->text);
    return STATUS_OK;
}

static Status settle_encoding(Window *window, Error *error) {
    const char *encoding = window->options->encoding;
    if (encoding == NULL) {
        encoding = encoding_guess_wide(window_view(window));
        if (encoding != NULL) {
            window_note_guess(window, "%s (--encoding)", encoding);
        }
    }
    if (encoding != NULL && strcasecmp(encoding, "utf-8") != 0 &&
        start_converting(window, encoding, error) != STATUS_OK) {
        return error->status;
    }
    window->at = byte_order_mark_size(window_view(window));
    window->encoding_is_known = encoding != NULL || window->at > 0;
    Slice text = window_view(window);
    if (text.size > 1 && memchr(text.data, '\n', text.size) == NULL &&
        memchr(text.data, '\r', text.size - 1) != NULL) {
        window->lines_end_in_cr = true;
        replace_carriage_returns(&window->text, 0);
    }
    for (Slice rest = window_sample(window); rest.size > 0;) {
        encoding_vote(&window->votes, split_line(&rest));
    }
    return STATUS_OK;
}

Status window_open(Window *window, int descriptor, const char *name, const InputOptions *options,
                   Error *error) {
    *window = (Window){
        .name = name, .options = options, .source = input_source_new(descriptor, name), .line = 1};
    buffer_reserve(&window->text, 1); /* so that even an empty view has an address */
    read_sample(window);
    if (window->text.size == 0 && window->ended != STATUS_OK && window->ended != STATUS_END) {
        *error = window->failure;
        return error->status;
    }
    if (options->format == INPUT_FORMAT_RAW && options->encoding == NULL) {
        return STATUS_OK;
    }
    if (foreign_check_signature(window_view(window), name, error) != STATUS_OK ||
        settle_encoding(window, error) != STATUS_OK) {
        return error->status;
    }
    return options->format == INPUT_FORMAT_GUESS
               ? foreign_check_text(window_view(window), name, error)
               : STATUS_OK;
}

void window_close(Window *window) {
    if (window->converts) {
        iconv_close(window->converter);
    }
    input_source_free(window->source);
    buffer_free(&window->text);
    buffer_free(&window->unconverted);
    buffer_free(&window->recoded);
    buffer_free(&window->guesses);
    buffer_free(&window->problem);
}

Slice window_sample(const Window *window) {
    Slice view = window_view(window);
    if (window->ended == STATUS_END) {
        return view;
    }
    const uint8_t *newline = memrchr(view.data, '\n', view.size);
    return slice_between(view.data, newline != NULL ? newline + 1 : view.data);
}

Slice window_take(Window *window, size_t size) {
    Slice taken = slice_of(window->text.data + window->at, size);
    const uint8_t *end = taken.data + size;
    for (const uint8_t *at = taken.data; (at = memchr(at, '\n', (size_t)(end - at))) != NULL;
         at++) {
        window->line++;
    }
    window->at += size;
    return taken;
}

size_t window_line_size(Window *window) {
    for (size_t searched = 0;;) {
        Slice view = window_view(window);
        const uint8_t *newline = memchr(view.data + searched, '\n', view.size - searched);
        if (newline != NULL) {
            return (size_t)(newline - view.data) + 1;
        }
        searched = view.size;
        if (searched > window->options->max_record_bytes + 2 || !window_extend(window)) {
            return searched;
        }
    }
}

bool window_take_line(Window *window, InputRecord *record) {
    size_t size = window_line_size(window);
    if (size == 0) {
        return false;
    }
    Slice line = slice_of(window_view(window).data, size);
    *record = (InputRecord){.line = window->line++};
    window->at += size;
    bool is_whole = line.data[size - 1] == '\n';
    line.size -= is_whole;
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    if (line.size > window->options->max_record_bytes) {
        while (!is_whole && (size = window_line_size(window)) > 0) {
            window->at += size;
            is_whole = window->text.data[window->at - 1] == '\n';
        }
        window_set_too_large(window, record);
        return true;
    }
    record->value = line;
    if (!is_whole && window->ended != STATUS_END) {
        window_set_problem(window, record, "the input breaks off in this line");
    }
    return true;
}

Slice window_recode(Window *window, Slice text) {
    if (window->encoding_is_known || !encoding_vote(&window->votes, text)) {
        return text;
    }
    if (window->recoded.data == NULL) {
        window_note_guess(window, "Windows-1252 (--encoding)");
    }
    window->recoded.size = 0;
    encoding_append_windows_1252(&window->recoded, text);
    return buffer_slice(&window->recoded);
}

void window_note_guess(Window *window, const char *format, ...) {
    char text[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_append_format(&window->guesses, "%s%s", window->guesses.size > 0 ? ", " : "", text);
}

void window_set_problem(Window *window, InputRecord *record, const char *format, ...) {
    char cause[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    window->problem.size = 0;
    buffer_append_format(&window->problem, "%s:%" PRId64 ": %s", window->name, record->line, cause);
    record->problem = buffer_string(&window->problem);
}

void window_set_too_large(Window *window, InputRecord *record) {
    record->value = (Slice){0};
    window_set_problem(window, record, "the record is larger than the limit of %zu bytes",
                       window->options->max_record_bytes);
}
