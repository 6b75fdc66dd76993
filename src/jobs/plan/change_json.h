/* The JSON forms of a change, each on one line. */
#pragma once

#include "base/buffer.h"
#include "jobs/plan/changes.h"

/* [{"name", "live", "wanted"}] */
void differences_append_json(Buffer *out, const Change *change);
/* {"records", "bytes", "from", "to", "is_upper_bound", "held_records", "held_bytes",
 *  "unread": [{"kind", "name", "records"}]} */
void deletion_append_json(Buffer *out, const Change *change);
/* An array of sentences. */
void notes_append_json(Buffer *out, const Change *change);
