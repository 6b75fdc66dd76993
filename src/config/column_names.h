/* The columns that Varve fills itself. */
#pragma once

#include "base/slice.h"

/* Every table has these; `_value` only under keep_raw or format raw. */
#define COLUMN_NAME_PARTITION "_partition"
#define COLUMN_NAME_OFFSET "_offset"
#define COLUMN_NAME_TIMESTAMP "_timestamp"
#define COLUMN_NAME_KEY "_key"
#define COLUMN_NAME_HEADERS "_headers"
#define COLUMN_NAME_REST "_rest"
#define COLUMN_NAME_VALUE "_value"

/* Whether `name` is one of them, in any letter case. */
bool column_name_is_reserved(Slice name);
