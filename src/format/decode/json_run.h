/* Decodes a run of plain records a column at a time, in a third of the instructions that a record
 * at a time takes. One pass only finds the values; tight loops then convert each member's.
 *
 * A record is plain if every value that is not null fits its column as it is. Whatever else a
 * record may need (a new column, `_rest`, a wider type, a reason to reject it) ends the run, and is
 * left to record_walk.h. */
#pragma once

#include "format/decode/record_walk.h"

/* The members that the run in hand has met. Zeroed, it is ready. */
typedef struct {
    Member **members;
    size_t member_count;
    size_t member_capacity;
    size_t touched_rows;
} JsonRun;

/* As json_decoder_decode_run. */
size_t json_run_decode(JsonRun *run, RecordWalk *walk, const Slice *texts, size_t count);
/* Empties the cells of the run's rows from `kept` on, and forgets the run. */
void json_run_end(JsonRun *run, Batch *batch, size_t kept);
