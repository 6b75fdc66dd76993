/* The flags that override what is guessed about an input, and the opening of one. */
#pragma once

#include "app/cli/command.h"
#include "format/input/input.h"

/* clang-format off */
#define INPUT_FLAGS \
    {.name = "--input-format", .value = "FORM", .help = "jsonl, json, csv or tsv"}, \
    {.name = "--encoding", .value = "NAME", .help = "utf-8, utf-16le, windows-1252, ..."}, \
    {.name = "--records", .value = "NAME", .help = "JSON: the member that holds the records"}, \
    {.name = "--delimiter", .value = "CHAR", .help = "CSV: one character, or tab"}, \
    {.name = "--quotes", .value = "KIND", .help = "CSV: double, or none if they are text"}, \
    {.name = "--decimal", .value = "MARK", .help = "CSV: point or comma"}, \
    {.name = "--header-line", .value = "N", .help = "CSV: the header's line, or 0 for none"}, \
    {.name = "--short-rows", .value = "HOW", .help = "CSV: reject them, or fill with nulls"}, \
    {.name = "--text", .value = "COLUMN", .help = "CSV: keep as text", .is_repeatable = true}, \
    {.name = "--number", .value = "COLUMN", .help = "CSV: read as numbers", .is_repeatable = true}
/* clang-format on */

MUST_CHECK Status input_flags_read(const Invocation *call, InputOptions *options, Error *error);
/* Of those that were given, in whatever order. */
uint64_t input_flags_hash(const Invocation *call);

typedef struct {
    const char *name;
    int descriptor;
    int64_t size_bytes; /* 0 for a pipe */
    bool can_rewind;
} InputFile;

/* "-" is stdin. */
MUST_CHECK Status input_file_open(const char *path, InputFile *file, Error *error);
void input_file_close(InputFile *file);
/* Puts what a pipe gives into a temporary file with no name, so that it can be read again. */
MUST_CHECK Status input_file_spool(InputFile *file, Error *error);
void input_file_rewind(const InputFile *file);

/* Says in one line what has been guessed and not yet said. */
void input_tell_guesses(Input *input, const char *name);
