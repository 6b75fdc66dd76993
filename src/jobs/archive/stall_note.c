#include "jobs/archive/stall_note.h"

#include "table/catalog/stalls.h"

#define GRACE_US US_PER_SECOND
#define RENEWAL_US (STALL_LAPSE_US / 9)

void stall_note_update(StallNote *note, Catalog *catalog, int64_t table_id, const Error *obstacle) {
    /* The catalog may be the obstacle. That has been logged, and this is tried again. */
    Error ignored;
    int64_t now_us = clock_steady_us();
    if (obstacle == NULL) {
        note->due_us = 0;
        note->is_stored =
            note->is_stored && catalog_store_stall(catalog, table_id, NULL, &ignored) != STATUS_OK;
    } else if (note->due_us == 0) {
        note->due_us = now_us + GRACE_US;
    } else if (now_us >= note->due_us &&
               catalog_store_stall(catalog, table_id, obstacle->message, &ignored) == STATUS_OK) {
        *note = (StallNote){.due_us = now_us + RENEWAL_US, .is_stored = true};
    }
}
