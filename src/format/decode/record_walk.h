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
/* Walks the value that the cursor is at, with no shortcut. */
bool record_walk_value(RecordWalk *walk, Member *member);
void record_walk_rescue(RecordWalk *walk, Member *member, Slice value);
/* Drops the columns from position `count` on. */
void record_walk_drop_fields(RecordWalk *walk, size_t count);
