/* Labelled sentences for people. */
#pragma once

#include "base/buffer.h"

/* Appends `label`, and `text` from column `indent`, made safe for a terminal. On a terminal, and
 * only there, it is wrapped to the width. */
void paragraph_append(Buffer *out, const char *label, int indent, const char *text);
