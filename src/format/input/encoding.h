/* Which encoding a text has, and its conversion to UTF-8. */
#pragma once

#include <iconv.h>

#include "base/buffer.h"

/* The iconv name of the UTF-16 or UTF-32 that `start` is in, or NULL. */
const char *encoding_guess_wide(Slice start);
/* Moves what can be converted from `from` to the end of `into`. What is invalid, or incomplete
 * `at_end`, becomes a byte that is not UTF-8, so that its record is rejected and no other. */
void encoding_convert(iconv_t converter, Buffer *from, bool at_end, Buffer *into);

/* Windows-1252 can be told from UTF-8 only where a byte is not ASCII, which may be far into a
 * file. So each line votes, and one that is not UTF-8 is converted unless most others were. */
typedef struct {
    int64_t utf8_lines;
    int64_t other_lines;
} EncodingVotes;

/* Counts the line's vote, and says whether it is to be read as Windows-1252. */
bool encoding_vote(EncodingVotes *votes, Slice line);
void encoding_append_windows_1252(Buffer *out, Slice text);
