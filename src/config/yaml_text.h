/* The text of a settings file, however an editor saved it. */
#pragma once

#include "base/arena.h"

/* As UTF-8 without a byte-order mark, with "\n" ending each line. The file may be a pipe. Any
 * failure is STATUS_USAGE. */
MUST_CHECK Status yaml_text_read(const char *path, size_t max_bytes, Arena *arena, Slice *text,
                                 Error *error);

/* Lines count from 1. */
Slice yaml_text_line(Slice text, size_t line);
size_t yaml_text_line_at(Slice text, size_t position);
