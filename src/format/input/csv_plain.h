/* The usual CSV row as JSON, in one pass over its bytes. */
#pragma once

#include "format/input/csv_reader.h"

/* Takes the row at the start of the view if it is on one line, has a cell for each heading, needs
 * no escapes and is clearly data. The record is the one that csv_reader.c would make. */
bool csv_plain_take(CsvReader *reader, InputRecord *record);
