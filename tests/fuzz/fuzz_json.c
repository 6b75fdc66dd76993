/* JSON Lines into one batch, so that later records meet the columns and the predictions of earlier
 * ones. jansson judges what is an object. */
#include <jansson.h>

#include "format/decode/json_decoder.h"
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Batch batch = {0};
    batch_reserve(&batch, MOST_ROWS + 1);
    JsonDecoder *decoder = json_decoder_new(&batch, true);
    Slice rest = slice_of(data, size);
    for (int i = 0; i < MOST_ROWS && rest.size > 0; i++) {
        Slice line = take_until(&rest, '\n');
        uint8_t *copy = exact_copy(line);
        decode(decoder, slice_of(copy, line.size));
        free(copy);
    }
    json_decoder_free(decoder);
    batch_free(&batch);
    return 0;
}
