/* JSON Lines into one batch, so that later records meet the columns and the predictions of earlier
 * ones. jansson judges what is an object, and a record at a time what runs must give. */
#include <jansson.h>

#include "format/decode/json_decoder.h"
#include "format/decode/json_kernels.h"
#include "fuzz.h"

enum { MOST_ROWS = 16, SURELY_SHALLOW = 32 };

static bool is_shallow_object(Slice text) {
    size_t opening_count = 0;
    for (size_t i = 0; i < text.size; i++) {
        opening_count += text.data[i] == '{' || text.data[i] == '[';
    }
    /* jansson takes a zero byte after a number for the end of that number, and drops it. */
    if (opening_count > SURELY_SHALLOW || memchr(text.data, 0, text.size) != NULL) {
        return false;
    }
    json_t *value = json_loadb((const char *)text.data, text.size, 0, NULL);
    bool is_object = json_is_object(value);
    json_decref(value);
    return is_object;
}

static Slice without_byte_order_mark(Slice text) {
    return text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0
               ? slice_of(text.data + 3, text.size - 3)
               : text;
}

static void decode(JsonDecoder *decoder, Slice text) {
    Error error;
    while (json_decoder_decode(decoder, &(TypedJson){.text = text}, SIZE_MAX / 2, &error) ==
           DECODE_DONE) {
        ASSERT(json_validate(without_byte_order_mark(text), &(JsonValue){0}, &error) == STATUS_OK);
        int32_t field = json_decoder_field_to_widen(decoder);
        if (field == FIELD_NONE) {
            Slice rest = json_decoder_finish_rest(decoder);
            ASSERT(rest.data == NULL || json_validate(rest, &(JsonValue){0}, &error) == STATUS_OK);
            json_decoder_keep(decoder);
            return;
        }
        json_decoder_discard(decoder);
        json_decoder_widen(decoder, field, 0);
    }
    json_decoder_discard(decoder);
    ASSERT(!is_shallow_object(text));
}

static void decode_singly(Batch *batch, const Slice *lines, size_t count) {
    JsonDecoder *decoder = json_decoder_new(batch, true);
    for (size_t i = 0; i < count; i++) {
        uint8_t *copy = exact_copy(lines[i]);
        decode(decoder, slice_of(copy, lines[i].size));
        free(copy);
    }
    json_decoder_free(decoder);
}

static void decode_in_runs(Batch *batch, const Slice *lines, size_t count) {
    JsonDecoder *decoder = json_decoder_new(batch, true);
    for (size_t next = 0; next < count;) {
        size_t plain = json_decoder_decode_run(decoder, lines + next, count - next);
        json_decoder_keep_run(decoder, plain);
        next += plain;
        if (next < count) {
            decode(decoder, lines[next++]);
        }
    }
    json_decoder_free(decoder);
}

static void check_same_rows(const Batch *a, const Batch *b) {
    ASSERT(a->row_count == b->row_count && a->schema.count == b->schema.count);
    for (size_t field = 0; field < a->schema.count; field++) {
        ColumnType type = a->schema.fields[field].type;
        ASSERT(type == b->schema.fields[field].type);
        const Column *left = &a->columns[field];
        const Column *right = &b->columns[field];
        ASSERT(memcmp(left->present, right->present, a->row_capacity) == 0);
        for (size_t row = 0; row < a->row_count && type != COLUMN_STRUCT; row++) {
            ASSERT(cell_order(type, left, row, right, row) == 0);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bool has_avx2 = json_uses_avx2;
    json_uses_avx2 &= size % 4 != 0;
    uint8_t *padded = memcpy(memory_zeroed(size + RUN_SLACK_BYTES, 1), data, size);
    Slice lines[MOST_ROWS];
    size_t count = 0;
    for (Slice rest = slice_of(padded, size); count < MOST_ROWS && rest.size > 0; count++) {
        lines[count] = take_until(&rest, '\n');
    }
    Batch singly = {0};
    Batch in_runs = {0};
    batch_reserve(&singly, MOST_ROWS + 1);
    batch_reserve(&in_runs, MOST_ROWS + 1);
    decode_singly(&singly, lines, count);
    decode_in_runs(&in_runs, lines, count);
    check_same_rows(&singly, &in_runs);
    batch_free(&singly);
    batch_free(&in_runs);
    free(padded);
    json_uses_avx2 = has_avx2;
    return 0;
}
