/* The archiver's inner loop. It handles a predicted name with a plain value of the expected type,
 * and leaves all else, errors included, to the general code. It is compiled once for each set of
 * kernels. */
#include "format/decode/json_short_number.h"
#include "format/decode/record_walk.h"

ALWAYS_INLINE const uint8_t *store_bool(const uint8_t *at, const uint8_t *end, Column *column,
                                        size_t row) {
    uint32_t word;
    if (UNLIKELY(end - at < 5)) {
        return NULL;
    }
    /* Compared without a branch, since which of the two comes is anyone's guess. */
    size_t is_false = *at == 'f';
    memcpy(&word, at + is_false, sizeof word);
    uint32_t expected[2];
    memcpy(expected, "truealse", sizeof expected);
    if (UNLIKELY(word != expected[is_false])) {
        return NULL;
    }
    column_set_bool(column, row, !is_false);
    return at + sizeof word + is_false;
}

/* Returns the end of the value, or NULL, having stored nothing, if it is not that simple. */
ALWAYS_INLINE const uint8_t *take_shortcut(bool uses_avx2, Shortcut shortcut, const uint8_t *at,
                                           const uint8_t *end, Column *column, size_t row) {
    JsonNumber number;
    const uint8_t *after = NULL;
    switch (shortcut) {
    case SHORTCUT_DOUBLE:
        after = json_short_number_scan(at, end, &number);
        if (LIKELY(after != NULL)) {
            column_set_double(column, row, json_short_number_to_double(&number));
        }
        return after;
    case SHORTCUT_LONG:
        after = json_short_number_scan(at, end, &number);
        if (UNLIKELY(after == NULL || !number.is_integer)) {
            return NULL;
        }
        column_set_integer(column, row,
                           (int64_t)(number.is_negative ? -number.digits : number.digits));
        return after;
    case SHORTCUT_STRING:
        after = *at == '"' ? find_string_stop(uses_avx2, at + 1, end) : end;
        if (UNLIKELY(after == end || *after != '"')) {
            return NULL;
        }
        column_set_bytes(column, row, slice_between(at + 1, after));
        return after + 1;
    default:
        return store_bool(at, end, column, row);
    }
}

/* Reads a name that was not predicted, and predicts it from now on. A name that the tree has no
 * room for lives in `passing`. NULL at the end of the object, or on a problem. */
__attribute__((noinline)) static Member *meet_member(RecordWalk *walk, Member *object,
                                                     Prediction *prediction, Member *passing) {
    JsonCursor *cursor = &walk->cursor;
    const uint8_t *first = cursor->at;
    JsonValue name;
    if (!json_next_member(cursor, prediction == &object->first, &name)) {
        return NULL;
    }
    json_peek(cursor);
    Slice content = json_value_content(&name, &walk->name_scratch);
    Member *member = member_tree_get(&walk->tree, object, content);
    if (member == NULL) {
        *passing =
            (Member){.field = FIELD_NONE, .is_barred = true, .parent = object, .name = content};
        return passing;
    }
    size_t size = (size_t)(cursor->at - first);
    if (size <= sizeof prediction->bytes) {
        memcpy(prediction->bytes, first, size);
        prediction->size = (uint8_t)size;
        prediction->member = member;
    }
    return member;
}

ALWAYS_INLINE bool walk_object(bool uses_avx2, RecordWalk *walk, Member *object) {
    JsonCursor *cursor = &walk->cursor;
    if (!json_enter(cursor)) {
        return false;
    }
    const uint8_t *at = cursor->at;
    const uint8_t *end = cursor->end;
    /* Numbers are read in words, which a very short text does not have. */
    const uint8_t *shortcuts_end = end - cursor->start >= 8 ? end : cursor->start;
    size_t row = walk->batch->row_count;
    Column *columns = walk->batch->columns;
    Member passing;
    for (Prediction *prediction = &object->first;;) {
        Member *member = prediction->member;
        if (LIKELY(member != NULL &&
                   starts_with(uses_avx2, at, end, prediction->bytes, prediction->size))) {
            at += prediction->size;
        } else if (at < end && *at == '}') {
            cursor->at = at + 1;
            cursor->depth--;
            return true;
        } else {
            cursor->at = at;
            member = meet_member(walk, object, prediction, &passing);
            if (member == NULL) {
                return cursor->problem == NULL;
            }
            at = cursor->at;
        }
        prediction = &member->next;
        if (member->shortcut != SHORTCUT_NONE &&
            LIKELY(at < shortcuts_end && !columns[member->field].present[row])) {
            const uint8_t *after =
                take_shortcut(uses_avx2, member->shortcut, at, end, &columns[member->field], row);
            if (LIKELY(after != NULL)) {
                at = after;
                continue;
            }
        }
        cursor->at = at;
        if (!record_walk_value(walk, member)) {
            return false;
        }
        at = cursor->at;
        columns = walk->batch->columns;
    }
}

TARGET_AVX2 static bool walk_object_avx2(RecordWalk *walk, Member *object) {
    return walk_object(true, walk, object);
}

__attribute__((noinline)) static bool walk_object_portable(RecordWalk *walk, Member *object) {
    return walk_object(false, walk, object);
}

bool record_walk_object(RecordWalk *walk, Member *object) {
    return json_uses_avx2 ? walk_object_avx2(walk, object) : walk_object_portable(walk, object);
}
