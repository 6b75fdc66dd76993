#include "jobs/archive/column_values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/instant.h"
#include "base/text.h"
#include "format/decode/cell.h"

/* Rewrites `_rest` a row at a time, at the place of one field. */
typedef struct RestEditor RestEditor;
struct RestEditor {
    Slice names[JSON_MAX_DEPTH]; /* from the top down */
    size_t name_count;
    /* Is offered each value at that place, and returns whether it is to go. */
    bool (*take)(RestEditor *editor, const JsonValue *value);
    Slice addition; /* to be put there, before any other value */
    Buffer text;
    Buffer scratch;

    size_t row;
    Column *column; /* the new one of a retype */
    ColumnType type;
    ValueCounts *counts;
};

static void set_place(RestEditor *editor, const Schema *schema, int32_t field) {
    if (schema->fields[field].parent != FIELD_NONE) {
        set_place(editor, schema, schema->fields[field].parent);
    }
    ASSERT(editor->name_count < COUNT_OF(editor->names));
    editor->names[editor->name_count++] = slice_of_string(schema->fields[field].name);
}

static void begin_member(Buffer *text) {
    if (text->data[text->size - 1] != '{') {
        buffer_append_byte(text, ',');
    }
}

static void append_addition(RestEditor *editor, size_t depth) {
    begin_member(&editor->text);
    for (size_t i = depth; i < editor->name_count; i++) {
        text_append_json(&editor->text, editor->names[i]);
        buffer_append_string(&editor->text, i + 1 < editor->name_count ? ":{" : ":");
    }
    buffer_append_slice(&editor->text, editor->addition);
    for (size_t i = depth + 1; i < editor->name_count; i++) {
        buffer_append_byte(&editor->text, '}');
    }
    editor->addition = (Slice){0};
}

/* Returns false if the edit has taken the object's last member. */
static bool edit_object(RestEditor *editor, const JsonValue *object, size_t depth) {
    Buffer *text = &editor->text;
    bool is_last = depth + 1 == editor->name_count;
    buffer_append_byte(text, '{');
    size_t start = text->size;
    if (is_last && editor->addition.size > 0) {
        append_addition(editor, depth);
    }
    bool had_members = false;
    JsonValue name;
    JsonValue value;
    for (JsonItems items = json_items(object); json_items_next(&items, &name, &value);) {
        had_members = true;
        bool is_on_path =
            slice_equal(json_value_content(&name, &editor->scratch), editor->names[depth]);
        if (is_on_path && is_last && editor->take(editor, &value)) {
            continue;
        }
        size_t before = text->size;
        begin_member(text);
        buffer_append_slice(text, name.text);
        buffer_append_byte(text, ':');
        if (!is_on_path || is_last || value.kind != JSON_KIND_OBJECT) {
            buffer_append_slice(text, value.text);
        } else if (!edit_object(editor, &value, depth + 1)) {
            text->size = before;
        }
    }
    if (editor->addition.size > 0) {
        append_addition(editor, depth);
    }
    bool has_members = text->size > start;
    buffer_append_byte(text, '}');
    return has_members || !had_members;
}

/* Fills the row of `into` from that of `rest`. */
static void edit_row(RestEditor *editor, const Column *rest, Column *into) {
    size_t row = editor->row;
    if (!rest->present[row] && editor->addition.size == 0) {
        return;
    }
    Slice before = rest->present[row] ? column_bytes(rest, row) : slice_of_string("{}");
    JsonValue object = {.kind = JSON_KIND_OBJECT, .text = before};
    editor->text.size = 0;
    if (edit_object(editor, &object, 0)) {
        column_set_bytes(into, row, buffer_slice(&editor->text));
    }
}

static int32_t add_rest(const Batch *rows, Batch *fresh, int32_t *rest_field) {
    *rest_field = schema_find_path(&rows->schema, COLUMN_NAME_REST);
    ASSERT(*rest_field != FIELD_NONE);
    batch_reserve(fresh, rows->row_capacity);
    return batch_add_field(fresh, FIELD_NONE, slice_of_string(COLUMN_NAME_REST), COLUMN_JSON,
                           rows->schema.fields[*rest_field].id);
}

static void editor_free(RestEditor *editor) {
    buffer_free(&editor->text);
    buffer_free(&editor->scratch);
}

static void append_double(Buffer *json, double value) {
    /* The shortest digits of a large whole number end in zeros that the number does not have. */
    if (fabs(value) >= 0x1p53 && fabs(value) < 0x1p63) {
        buffer_append_format(json, "%" PRId64, (int64_t)value);
    } else {
        buffer_append_string(json, text_of_double(value).text);
    }
}

static Slice cell_as_json(const Column *column, ColumnType type, size_t row, Buffer *json) {
    json->size = 0;
    if (type == COLUMN_JSON) {
        return column_bytes(column, row);
    }
    if (type == COLUMN_BOOL) {
        buffer_append_string(json, column->bools[row] ? "true" : "false");
    } else if (type == COLUMN_DOUBLE) {
        append_double(json, column->doubles[row]);
    } else if (type == COLUMN_TIMESTAMP) {
        buffer_append_format(json, "\"%s\"", instant_text(column->integers[row]).text);
    } else if (type == COLUMN_STRING) {
        text_append_json(json, column_bytes(column, row));
    } else if (type == COLUMN_BINARY) {
        buffer_append_byte(json, '"');
        text_append_base64(json, column_bytes(column, row));
        buffer_append_byte(json, '"');
    } else {
        buffer_append_format(json, "%" PRId64, column->integers[row]);
    }
    return buffer_slice(json);
}

/* Returns whether the column now holds all of the value. */
static bool store_value(RestEditor *editor, const JsonValue *value) {
    return value->kind != JSON_KIND_NULL && cell_store(editor->column, editor->type, editor->row,
                                                       value, &editor->scratch) == CELL_STORED;
}

static bool take_none(RestEditor *editor, const JsonValue *value) {
    (void)editor;
    (void)value;
    return false;
}

/* Only the first value of a repeated name is the column's. */
static bool take_into_column(RestEditor *editor, const JsonValue *value) {
    editor->take = take_none;
    bool is_whole = store_value(editor, value);
    editor->counts->restored += editor->column->present[editor->row];
    return is_whole;
}

static void convert_cell(RestEditor *editor, Slice json, bool is_bytes) {
    JsonValue value;
    Error ignored;
    if (json_validate(json, &value, &ignored) == STATUS_OK &&
        (is_bytes ? cell_store_bytes(editor->column, editor->type, editor->row, &value,
                                     &editor->scratch) == CELL_STORED
                  : store_value(editor, &value))) {
        editor->counts->converted++;
        return;
    }
    editor->addition = json;
    editor->counts->displaced++;
}

void column_values_retype(Batch *rows, int32_t field, ColumnType type, int32_t id,
                          ValueCounts *counts) {
    const Field *fields = rows->schema.fields;
    Batch fresh = {0};
    int32_t rest = FIELD_NONE;
    int32_t new_rest = add_rest(rows, &fresh, &rest);
    int32_t new_field =
        batch_add_field(&fresh, FIELD_NONE, slice_of_string(fields[field].name), type, id);
    RestEditor editor = {.column = &fresh.columns[new_field], .type = type, .counts = counts};
    set_place(&editor, &rows->schema, field);
    const Column *old = &rows->columns[field];
    Buffer json = {0};
    for (size_t row = 0; row < rows->row_count; row++) {
        editor.row = row;
        editor.take = old->present[row] ? take_none : take_into_column;
        if (old->present[row]) {
            convert_cell(&editor, cell_as_json(old, fields[field].type, row, &json),
                         fields[field].type == COLUMN_BINARY);
        }
        edit_row(&editor, &rows->columns[rest], &fresh.columns[new_rest]);
        for (int32_t outer = fields[field].parent; outer != FIELD_NONE;
             outer = fields[outer].parent) {
            rows->columns[outer].present[row] |= editor.column->present[row];
        }
    }
    batch_swap_columns(rows, field, &fresh, new_field);
    batch_swap_columns(rows, rest, &fresh, new_rest);
    buffer_free(&json);
    editor_free(&editor);
    batch_free(&fresh);
}

static bool take_away(RestEditor *editor, const JsonValue *value) {
    (void)value;
    editor->counts->dropped_from_rest++;
    return true;
}

void column_values_drop_from_rest(Batch *rows, const Schema *schema, int32_t field,
                                  ValueCounts *counts) {
    Batch fresh = {0};
    int32_t rest = FIELD_NONE;
    int32_t new_rest = add_rest(rows, &fresh, &rest);
    RestEditor editor = {.take = take_away, .counts = counts};
    set_place(&editor, schema, field);
    for (editor.row = 0; editor.row < rows->row_count; editor.row++) {
        edit_row(&editor, &rows->columns[rest], &fresh.columns[new_rest]);
    }
    batch_swap_columns(rows, rest, &fresh, new_rest);
    editor_free(&editor);
    batch_free(&fresh);
}

static void drop_path_from_rest(Batch *rows, const char *path) {
    Schema place = {0};
    int32_t field = FIELD_NONE;
    for (const char *name = path; name != NULL;) {
        const char *dot = strchr(name, '.');
        field = schema_add(&place, field, slice_of(name, strcspn(name, ".")),
                           dot == NULL ? COLUMN_STRING : COLUMN_STRUCT, 0);
        name = dot == NULL ? NULL : dot + 1;
    }
    column_values_drop_from_rest(rows, &place, field, &(ValueCounts){0});
    schema_free(&place);
}

static void keep_fields(Batch *rows, const bool *is_kept) {
    Batch kept = {0};
    batch_reserve(&kept, rows->row_capacity);
    kept.row_count = rows->row_count;
    for (size_t i = 0; i < rows->schema.count; i++) {
        const Field *field = &rows->schema.fields[i];
        if (!is_kept[i]) {
            continue;
        }
        int32_t parent =
            field->parent == FIELD_NONE
                ? FIELD_NONE
                : schema_find_path(&kept.schema, rows->schema.fields[field->parent].path);
        int32_t position =
            batch_add_field(&kept, parent, slice_of_string(field->name), field->type, field->id);
        batch_swap_columns(&kept, position, rows, (int32_t)i);
    }
    batch_free(rows);
    *rows = kept;
}

void column_values_drop(Batch *rows, const char *path) {
    int32_t dropped = schema_find_path(&rows->schema, path);
    if (dropped == FIELD_NONE) {
        drop_path_from_rest(rows, path);
        return;
    }
    column_values_drop_from_rest(rows, &rows->schema, dropped, &(ValueCounts){0});
    const Field *fields = rows->schema.fields;
    bool *is_kept = memory_zeroed(rows->schema.count, sizeof *is_kept);
    /* Members before their structs, since a new struct stays only for a member's sake. */
    for (int32_t i = (int32_t)rows->schema.count - 1; i >= 0; i--) {
        int32_t outer = i;
        while (outer != FIELD_NONE && outer != dropped) {
            outer = fields[outer].parent;
        }
        if (outer == dropped) {
            memset(rows->columns[i].present, 0, rows->row_count);
        }
        is_kept[i] |= fields[i].id != 0 || (outer != dropped && fields[i].type != COLUMN_STRUCT);
        if (is_kept[i] && fields[i].parent != FIELD_NONE) {
            is_kept[fields[i].parent] = true;
        }
    }
    keep_fields(rows, is_kept);
    free(is_kept);
}
