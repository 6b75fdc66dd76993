/* A sliding view of an input's text, which the JSON and CSV readers cut records from. Failures
 * are remembered and look like the end, so that the text before them is still read. */
#pragma once

#include "format/input/encoding.h"
#include "format/input/input.h"
#include "format/input/source.h"

typedef struct {
    const char *name;
    const InputOptions *options;
    InputSource *source;
    Buffer text;
    size_t at;    /* what comes before has been taken */
    int64_t line; /* of `at` */
    Status ended; /* STATUS_OK while there may be more; STATUS_END; or `failure`'s status */
    Error failure;

    bool converts;
    iconv_t converter;
    Buffer unconverted;
    bool lines_end_in_cr;
    bool encoding_is_known;
    EncodingVotes votes;
    Buffer recoded;

    Buffer guesses;
    Buffer problem;
} Window;

/* Leaves a sample in view: a megabyte, or what a pipe gives promptly. Close it either way. */
MUST_CHECK Status window_open(Window *window, int descriptor, const char *name,
                              const InputOptions *options, Error *error);
void window_close(Window *window);

static inline Slice window_view(const Window *window) {
    return slice_of(window->text.data + window->at, window->text.size - window->at);
}
/* The whole lines in view. */
Slice window_sample(const Window *window);
/* Lengthens the view, which may move. False if there is no more. */
bool window_extend(Window *window);
/* The byte at `offset` of the view, which is lengthened as needed; or -1. */
static inline int window_peek(Window *window, size_t offset) {
    while (window->at + offset >= window->text.size) {
        if (!window_extend(window)) {
            return -1;
        }
    }
    return window->text.data[window->at + offset];
}
/* The bytes stay valid until the view is next lengthened. */
Slice window_take(Window *window, size_t size);

/* The size of the line at the start of the view, with its newline: 0 at the end, and more than
 * `max_record_bytes` + 2, though not the true size, for one that is too long. */
size_t window_line_size(Window *window);
/* Takes a line as a record, without its line end. False at the end. */
bool window_take_line(Window *window, InputRecord *record);

/* `text` in UTF-8 if it is judged to be Windows-1252, and otherwise as it is. */
Slice window_recode(Window *window, Slice text);

PRINTF_LIKE(2) void window_note_guess(Window *window, const char *format, ...);
PRINTF_LIKE(3)
void window_set_problem(Window *window, InputRecord *record, const char *format, ...);
void window_set_too_large(Window *window, InputRecord *record);

static inline bool is_blank(int byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}
Slice trim_blanks(Slice text);
/* Takes the first line off `*text`, and returns it without its newline. */
Slice split_line(Slice *text);
/* The size of the UTF-8 byte-order mark at the start of `text`, or 0. Joined files have several. */
size_t byte_order_mark_size(Slice text);
