/* A user's file or pipe as a stream of JSON records, in bounded memory. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

typedef enum {
    INPUT_FORMAT_GUESS,
    INPUT_FORMAT_JSON_LINES,
    INPUT_FORMAT_JSON, /* arrays, pretty-printed or concatenated objects, GeoJSON */
    INPUT_FORMAT_CSV,
    INPUT_FORMAT_RAW, /* each line as it is; never guessed */
} InputFormat;

typedef enum { SHORT_ROWS_GUESS, SHORT_ROWS_REJECT, SHORT_ROWS_FILL } ShortRows;

typedef enum { INPUT_KIND_UNKNOWN, INPUT_KIND_TEXT, INPUT_KIND_NUMBER, INPUT_KIND_OTHER } InputKind;

enum { INPUT_NO_HEADER = -1 };

typedef struct {
    const char *const *items;
    size_t count;
} NameList;

/* Whatever is zero is guessed. The strings must outlive the Input. */
typedef struct {
    InputFormat format;
    const char *encoding;      /* a name that iconv knows */
    const char *records_field; /* JSON: the top-level member whose array holds the records */
    uint8_t delimiter;
    bool has_no_quoting;
    uint8_t decimal_mark;
    int64_t header_line; /* from 1, or INPUT_NO_HEADER */
    ShortRows short_rows;
    NameList text_columns;   /* CSV columns to keep as text */
    NameList number_columns; /* CSV columns whose numbers are numbers, whatever else they hold */
    /* Dotted paths. A field that differs from one only in letter case is given its spelling. */
    NameList known_fields;
    /* CSV: what the first so many of those hold. A flag beats it, as does an earlier entry. */
    const InputKind *known_kinds;
    size_t known_kind_count;
    size_t max_record_bytes; /* required */

    /* May be NULL. Called ten times a second while a pipe is silent; false cancels the reading. */
    bool (*keep_waiting)(void *context);
    void *context;
} InputOptions;

/* Valid until the next call. */
typedef struct {
    Slice value;         /* null if it was past `max_record_bytes`, and so skipped */
    int64_t line;        /* where it starts, from 1 */
    const char *problem; /* "FILE:LINE: cause" if it could not be read; `value` is then its text */
} InputRecord;

typedef struct Input Input;

/* Reads a sample and settles the form. The descriptor stays the caller's; a regular file is read
 * from its present position. STATUS_INVALID for what is plainly no event file. */
MUST_CHECK Status input_open(int descriptor, const char *name, const InputOptions *options,
                             Input **input, Error *error);
void input_close(Input *input);

/* STATUS_END after the last record. A file that is cut short or damaged gives the records before
 * the damage, and then STATUS_CORRUPT. JSON Lines are not checked: the archiver does that. */
MUST_CHECK Status input_next(Input *input, InputRecord *record, Error *error);

/* What has been guessed since the last call, as a phrase for one line; or NULL. */
const char *input_take_guesses(Input *input);
/* Bytes taken from the descriptor, for progress. */
uint64_t input_bytes_read(const Input *input);
