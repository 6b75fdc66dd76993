/* One pass over a record's text, which puts each value in its column or in `_rest`. */
#pragma once

#include "format/columns/batch.h"
#include "format/decode/rest_writer.h"
#include "format/decode/typed_json.h"

typedef struct {
    Batch *batch;
    bool infer;
    MemberTree tree;
    RescueTally rescues;
    Buffer name_scratch;
    Buffer value_scratch;

    /* Of the record in hand. */
    TypedJson json;
    JsonCursor cursor;
    RestWriter rest;
    size_t spare_bytes;
    bool needs_room;
    int32_t field_to_widen;
} RecordWalk;

/* Walks the object that the cursor is at. False on a problem in the text, or with `needs_room`. */
bool record_walk_object(RecordWalk *walk, Member *object);
/* Reads a name that was not predicted, and predicts it from now on. A name that the tree has no
 * room for lives in `passing`. NULL at the end of the object, or on a problem. */
Member *record_walk_meet_member(RecordWalk *walk, Member *object, Prediction *prediction,
                                Member *passing);
/* Walks the value that the cursor is at, with no shortcut. */
bool record_walk_value(RecordWalk *walk, Member *member);
void record_walk_rescue(RecordWalk *walk, Member *member, Slice value);
/* Drops the columns from position `count` on. */
void record_walk_drop_fields(RecordWalk *walk, size_t count);
