/* Random JSON, and jansson as the judge of what it means. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "support/testing.h"

/* An object whose names come from a small set, so that types clash from record to record. No
 * object repeats a name. */
void sample_append_record(Buffer *out, Random *random);
/* Changes, adds or removes a byte, or cuts the text short. */
void sample_damage(Buffer *text, Random *random);
/* A copy with not a byte to spare, so that the sanitizer sees any read past its end. */
Slice sample_exact_copy(Slice text);

/* Runs `check` with each set of kernels that this processor has. */
void with_each_kernel_set(void (*check)(void));
