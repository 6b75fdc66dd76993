/* The loop over one object's members. It handles a predicted name with a plain value of the
 * expected type, and leaves all else, errors included, to the general code. It is compiled once for
 * each set of kernels. */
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

ALWAYS_INLINE void note(JsonValue *watched, JsonKind kind, const uint8_t *at,
                        const uint8_t *after) {
    watched->kind = kind;
    watched->has_escapes = false;
    watched->text = slice_between(at, after);
}

ALWAYS_INLINE const uint8_t *store_number(bool is_long, const uint8_t *at, const uint8_t *end,
                                          Column *column, size_t row, JsonValue *watched) {
    JsonNumber number;
    const uint8_t *after = json_short_number_scan(at, end, &number);
    if (UNLIKELY(after == NULL || (is_long && !number.is_integer))) {
        return NULL;
    }
    if (is_long) {
        column_set_integer(column, row,
                           (int64_t)(number.is_negative ? -number.digits : number.digits));
    } else {
        column_set_double(column, row, json_short_number_to_double(&number));
    }
    if (watched != NULL) {
        note(watched, JSON_KIND_NUMBER, at, after);
        watched->number = number;
    }
    return after;
}

/* `column` is NULL where the string is only noted. */
ALWAYS_INLINE const uint8_t *store_string(bool uses_avx2, const uint8_t *at, const uint8_t *end,
                                          Column *column, size_t row, JsonValue *watched) {
    const uint8_t *quote = *at == '"' ? find_string_stop(uses_avx2, at + 1, end) : end;
    if (UNLIKELY(quote == end || *quote != '"')) {
        return NULL;
    }
    if (column != NULL) {
        column_set_bytes(column, row, slice_between(at + 1, quote));
    }
    if (watched != NULL) {
        note(watched, JSON_KIND_STRING, at, quote + 1);
    }
    return quote + 1;
}

/* Returns the end of the value, or NULL, having stored nothing, if it is not that simple. */
ALWAYS_INLINE const uint8_t *take_shortcut(bool uses_avx2, const Member *member, const uint8_t *at,
                                           const uint8_t *end, Column *columns, size_t row) {
    JsonValue *watched = member->watched;
    Shortcut shortcut = member->shortcut;
    if (shortcut == SHORTCUT_NONE || (watched != NULL && watched->kind != JSON_KIND_NULL)) {
        return NULL;
    }
    if (shortcut == SHORTCUT_STOOD_IN) {
        return store_string(uses_avx2, at, end, NULL, row, watched);
    }
    Column *column = &columns[member->field];
    if (UNLIKELY(column->present[row])) {
        return NULL;
    }
    if (shortcut == SHORTCUT_DOUBLE) {
        return store_number(false, at, end, column, row, watched);
    }
    if (shortcut == SHORTCUT_LONG) {
        return store_number(true, at, end, column, row, watched);
    }
    if (shortcut == SHORTCUT_STRING) {
        return store_string(uses_avx2, at, end, column, row, watched);
    }
    return shortcut == SHORTCUT_BOOL && watched == NULL ? store_bool(at, end, column, row) : NULL;
}

__attribute__((noinline)) Member *record_walk_meet_member(RecordWalk *walk, Member *object,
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
    /* Numbers are read in words, which a very short text does not have. Bytes would pass for
     * strings. */
    const uint8_t *shortcuts_end =
        end - cursor->start >= 8 && !walk->json.has_bytes ? end : cursor->start;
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
            member = record_walk_meet_member(walk, object, prediction, &passing);
            if (member == NULL) {
                return cursor->problem == NULL;
            }
            at = cursor->at;
        }
        prediction = &member->next;
        const uint8_t *after = LIKELY(at < shortcuts_end)
                                   ? take_shortcut(uses_avx2, member, at, end, columns, row)
                                   : NULL;
        if (LIKELY(after != NULL)) {
            at = after;
            continue;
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
