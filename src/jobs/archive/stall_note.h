/* Keeps the catalog's note of a table's stall in step with what one worker meets. */
#pragma once

#include "table/catalog/catalog.h"

/* Zeroed, there is no stall. */
typedef struct {
    int64_t due_us;
    bool is_stored;
} StallNote;

/* `obstacle` is NULL while all is well. One that passes within a second is not noted. */
void stall_note_update(StallNote *note, Catalog *catalog, int64_t table_id, const Error *obstacle);
