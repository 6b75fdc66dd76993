/* How each output format writes one value. */
#pragma once

#include "app/cli/printer.h"
#include "base/buffer.h"

void cell_append_table(Buffer *out, Cell cell);
/* Appends `"name":value`. */
void cell_append_json(Buffer *out, const char *name, Cell cell);
void cell_append_csv(Buffer *out, Cell cell, bool is_for_terminal);
