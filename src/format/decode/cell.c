#include "format/decode/cell.h"

#include "base/instant_parse.h"
#include "base/text.h"

bool cell_infer_type(const JsonValue *value, ColumnType *type) {
    int64_t integer = 0;
    double real = 0;
    switch (value->kind) {
    case JSON_KIND_NUMBER:
        *type = value->number.is_integer && json_number_to_long(&value->number, &integer)
                    ? COLUMN_LONG
                    : COLUMN_DOUBLE;
        return *type == COLUMN_LONG || json_number_to_double(&value->number, value->text, &real);
    case JSON_KIND_STRING:
        *type = COLUMN_STRING;
        return true;
    case JSON_KIND_ARRAY:
        *type = COLUMN_JSON;
        return true;
    default:
        *type = COLUMN_BOOL;
        return true;
    }
}

static CellOutcome store_number(Column *column, ColumnType type, size_t row, const JsonValue *value,
                                Buffer *scratch) {
    JsonNumber number;
    Slice text;
    if (!json_value_number(value, scratch, &number, &text)) {
        return CELL_DOES_NOT_FIT;
    }
    int64_t integer = 0;
    if (type == COLUMN_LONG && json_number_to_long(&number, &integer)) {
        column_set_integer(column, row, integer);
        return CELL_STORED;
    }
    double real = 0;
    if (!json_number_to_double(&number, text, &real)) {
        return CELL_DOES_NOT_FIT;
    }
    if (type == COLUMN_LONG) {
        return number.is_integer ? CELL_DOES_NOT_FIT : CELL_WANTS_DOUBLE;
    }
    column_set_double(column, row, real);
    return CELL_STORED;
}

static CellOutcome store_time(Column *column, size_t row, Slice text) {
    int64_t instant_us = 0;
    InstantOutcome outcome = instant_parse(NULL, text, &instant_us);
    if (!instant_is_valid(outcome)) {
        return CELL_DOES_NOT_FIT;
    }
    column_set_integer(column, row, instant_us);
    return outcome == INSTANT_EXACT ? CELL_STORED : CELL_STORED_INEXACTLY;
}

CellOutcome cell_store(Column *column, ColumnType type, size_t row, const JsonValue *value,
                       Buffer *scratch) {
    bool is_scalar = value->kind != JSON_KIND_ARRAY && value->kind != JSON_KIND_OBJECT;
    switch (type) {
    case COLUMN_LONG:
    case COLUMN_DOUBLE:
        return store_number(column, type, row, value, scratch);
    case COLUMN_TIMESTAMP:
        return is_scalar ? store_time(column, row, json_value_content(value, scratch))
                         : CELL_DOES_NOT_FIT;
    case COLUMN_BOOL:
        if (value->kind != JSON_KIND_TRUE && value->kind != JSON_KIND_FALSE) {
            return CELL_DOES_NOT_FIT;
        }
        column_set_bool(column, row, value->kind == JSON_KIND_TRUE);
        return CELL_STORED;
    case COLUMN_STRING:
    case COLUMN_BINARY:
        if (type == COLUMN_STRING ? !is_scalar : value->kind != JSON_KIND_STRING) {
            return CELL_DOES_NOT_FIT;
        }
        column_set_bytes(column, row, json_value_content(value, scratch));
        return CELL_STORED;
    case COLUMN_JSON:
        scratch->size = 0;
        json_append_compact(scratch, value->text);
        column_set_bytes(column, row, buffer_slice(scratch));
        return CELL_STORED;
    default:
        return CELL_DOES_NOT_FIT;
    }
}

CellOutcome cell_store_bytes(Column *column, ColumnType type, size_t row, const JsonValue *value,
                             Buffer *scratch) {
    if (type == COLUMN_JSON) {
        return cell_store(column, type, row, value, scratch);
    }
    scratch->size = 0;
    buffer_reserve(scratch, value->text.size);
    ASSERT(text_append_from_base64(scratch, slice_of(value->text.data + 1, value->text.size - 2)));
    Slice bytes = buffer_slice(scratch);
    if (type != COLUMN_BINARY && (type != COLUMN_STRING || !utf8_is_valid(bytes))) {
        return CELL_DOES_NOT_FIT;
    }
    column_set_bytes(column, row, bytes);
    return CELL_STORED;
}
