/* The general way for a value: new columns, structs, coercions, and `_rest` for what is left. */
#include "format/decode/cell.h"
#include "format/decode/record_walk.h"

void record_walk_rescue(RecordWalk *walk, Member *member, Slice value) {
    if (member->rescues == NULL) {
        walk->value_scratch.size = 0;
        member_append_path(member, &walk->value_scratch);
        member->rescues = rescue_tally_counter(&walk->rescues, buffer_slice(&walk->value_scratch));
    }
    rescue_tally_add_pending(&walk->rescues, member->rescues);
    rest_writer_add(&walk->rest, member, value);
}

void record_walk_drop_fields(RecordWalk *walk, size_t count) {
    Batch *batch = walk->batch;
    for (size_t field = count; field < batch->schema.count; field++) {
        member_tree_bind(&walk->tree, walk->tree.by_field[field], &batch->schema, FIELD_NONE);
        walk->spare_bytes +=
            column_row_bytes(batch->schema.fields[field].type) * batch->row_capacity;
    }
    batch_truncate_fields(batch, count);
}

static bool may_add_column(const RecordWalk *walk, const Member *member) {
    return member->field == FIELD_NONE && !member->is_barred && walk->infer &&
           walk->batch->schema.count < SCHEMA_MAX_FIELDS;
}

/* Leaves the member without a column if another has its name in SQL, or there is no room. */
static void add_column(RecordWalk *walk, Member *member, ColumnType type) {
    Batch *batch = walk->batch;
    walk->value_scratch.size = 0;
    member_append_path(member, &walk->value_scratch);
    if (schema_find_path(&batch->schema, buffer_string(&walk->value_scratch)) != FIELD_NONE) {
        return;
    }
    size_t size_bytes = column_row_bytes(type) * batch->row_capacity;
    if (size_bytes > walk->spare_bytes) {
        walk->needs_room = true;
        return;
    }
    walk->spare_bytes -= size_bytes;
    int32_t field = batch_add_field(batch, member->parent->field, member->name, type, 0);
    member_tree_bind(&walk->tree, member, &batch->schema, field);
}

/* Whether the member has a column with nothing in this row yet. Records may repeat a name. */
static bool has_free_cell(const RecordWalk *walk, const Member *member) {
    return member->field != FIELD_NONE &&
           !walk->batch->columns[member->field].present[walk->batch->row_count];
}

static bool walk_struct(RecordWalk *walk, Member *member, bool is_new) {
    const uint8_t *first = walk->cursor.at;
    RestMark rest_before = rest_writer_mark(&walk->rest);
    size_t rescues_before = walk->rescues.pending_count;
    walk->batch->columns[member->field].present[walk->batch->row_count] = 1;
    if (!record_walk_object(walk, member)) {
        return false;
    }
    Slice text = slice_between(first, walk->cursor.at);
    if (member->watched != NULL && member->watched->kind == JSON_KIND_NULL) {
        *member->watched = (JsonValue){.kind = JSON_KIND_OBJECT, .text = text};
    }
    if (is_new && walk->batch->schema.count == (size_t)member->field + 1) {
        /* Parquet has no struct without fields. */
        record_walk_drop_fields(walk, (size_t)member->field);
        rest_writer_rewind(&walk->rest, rest_before);
        walk->rescues.pending_count = rescues_before;
        record_walk_rescue(walk, member, text);
    }
    return true;
}

/* Steps over an object with only nulls in it, however nested. Making a struct for one and dropping
 * it again would cost many times the rest of the record. */
static bool skip_valueless_object(JsonCursor *cursor) {
    JsonValue item;
    if (!json_enter(cursor)) {
        return false;
    }
    for (bool is_first = true; json_next_member(cursor, is_first, &item); is_first = false) {
        uint8_t first = json_peek(cursor);
        if (first == '{' ? !skip_valueless_object(cursor)
                         : first != 'n' || !json_scan_value(cursor, &item)) {
            return false;
        }
    }
    return cursor->problem == NULL;
}

static bool is_at_valueless_object(JsonCursor cursor) {
    return skip_valueless_object(&cursor);
}

static bool infer_type(const JsonValue *value, Meaning meaning, ColumnType *type) {
    static const ColumnType types[] = {[MEANING_TIME] = COLUMN_TIMESTAMP,
                                       [MEANING_DOUBLE] = COLUMN_DOUBLE,
                                       [MEANING_BYTES] = COLUMN_BINARY,
                                       [MEANING_MAP] = COLUMN_JSON};
    if (meaning == MEANING_PLAIN) {
        return value->kind != JSON_KIND_OBJECT && cell_infer_type(value, type);
    }
    *type = types[meaning];
    return true;
}

/* False if the value belongs in `_rest`, instead or as well. */
static bool store(RecordWalk *walk, const Member *member, const JsonValue *value, Meaning meaning) {
    Batch *batch = walk->batch;
    Column *column = &batch->columns[member->field];
    ColumnType type = batch->schema.fields[member->field].type;
    /* A number is not guessed to be a time unless the column was declared as one. */
    bool needs_time = type == COLUMN_TIMESTAMP && walk->json.is_typed && !member->keeps_type;
    if ((needs_time && meaning != MEANING_TIME) ||
        (type == COLUMN_BINARY && meaning != MEANING_BYTES && meaning != MEANING_PLAIN)) {
        return false;
    }
    CellOutcome outcome = (meaning == MEANING_BYTES ? cell_store_bytes : cell_store)(
        column, type, batch->row_count, value, &walk->value_scratch);
    if (outcome == CELL_WANTS_DOUBLE && !member->keeps_type) {
        walk->field_to_widen = member->field;
        return true;
    }
    return outcome == CELL_STORED;
}

bool record_walk_value(RecordWalk *walk, Member *member) {
    bool is_object = json_peek(&walk->cursor) == '{';
    Meaning meaning = typed_json_meaning(&walk->json, walk->cursor.at);
    if (is_object) {
        bool is_new = may_add_column(walk, member) && meaning != MEANING_MAP &&
                      !is_at_valueless_object(walk->cursor);
        if (is_new) {
            add_column(walk, member, COLUMN_STRUCT);
        }
        if (has_free_cell(walk, member) &&
            walk->batch->schema.fields[member->field].type == COLUMN_STRUCT) {
            return walk_struct(walk, member, is_new);
        }
    }
    JsonValue unwatched;
    bool is_watched = member->watched != NULL && member->watched->kind == JSON_KIND_NULL;
    JsonValue *value = is_watched ? member->watched : &unwatched;
    if (!json_scan_value(&walk->cursor, value)) {
        return false;
    }
    if (value->kind == JSON_KIND_NULL || (is_watched && member->is_stood_in)) {
        return true;
    }
    ColumnType type;
    if (may_add_column(walk, member) && infer_type(value, meaning, &type)) {
        add_column(walk, member, type);
    }
    if (walk->needs_room) {
        return false;
    }
    if (!has_free_cell(walk, member) || !store(walk, member, value, meaning)) {
        record_walk_rescue(walk, member, value->text);
    }
    return true;
}
