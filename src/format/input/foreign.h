/* Recognises what is plainly no event file. Both give STATUS_INVALID, saying what it is. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

/* By the first bytes, before any conversion. */
MUST_CHECK Status foreign_check_signature(Slice start, const char *name, Error *error);
/* By the look of the converted text: binary data, or markup. */
MUST_CHECK Status foreign_check_text(Slice start, const char *name, Error *error);
