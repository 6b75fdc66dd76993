#include "stream/wire/api.h"
#include "support/testing.h"

static Slice random_text(Random *random, Arena *arena) {
    size_t size = random_below(random, 8) == 0 ? 200 : random_below(random, 5);
    uint8_t *text = arena_zeroed(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        text[i] = (uint8_t)(1 + random_below(random, 255));
    }
    return slice_of(text, size);
}

static void fill(const WireLayout *layout, uint8_t *message, Random *random, Arena *arena) {
    static const size_t widths[] = {
        [WIRE_INT8] = 1, [WIRE_INT16] = 2, [WIRE_INT32] = 4, [WIRE_INT64] = 8, [WIRE_UUID] = 16};
    for (const WireField *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        void *member = message + field->offset;
        if (field->is_unused || random_below(random, 6) == 0) {
            continue;
        }
        if (field->type == WIRE_BOOL) {
            *(bool *)member = true;
        } else if (field->type == WIRE_STRING) {
            *(const uint8_t **)member = random_text(random, arena).data;
        } else if (field->type == WIRE_BYTES || field->type == WIRE_RECORDS) {
            *(Slice *)member = random_text(random, arena);
        } else if (field->type == WIRE_ARRAY) {
            size_t count = *(size_t *)(message + field->count_offset) = random_below(random, 3);
            uint8_t *items = *(uint8_t **)member =
                arena_zeroed(arena, count, field->items->size_bytes);
            for (size_t i = 0; i < count; i++) {
                fill(field->items, items + i * field->items->size_bytes, random, arena);
            }
        } else {
            memcpy(member, (uint64_t[]){random_next(random), random_next(random)},
                   widths[field->type]);
        }
    }
}

static Slice body_of(const Buffer *frame) {
    assert_int_equal(frame_size(frame->data), frame->size - FRAME_PREFIX_BYTES);
    return slice_of(frame->data + FRAME_PREFIX_BYTES, frame->size - FRAME_PREFIX_BYTES);
}

static void check_request(const Api *api, RequestHeader header, Random *random, Arena *arena) {
    Error error;
    Buffer frame = {0};
    Buffer again = {0};
    void *message = arena_zeroed(arena, 1, api->request->size_bytes);
    fill(api->request, message, random, arena);
    api_encode_request(&frame, &header, message);
    Slice body = body_of(&frame);
    assert_ok(api_decode_request(body, arena, &header, &message, &error));
    api_encode_request(&again, &header, message);
    assert_true(slice_equal(body_of(&again), body));
    for (size_t size = 0; size < body.size; size++) {
        assert_fails(
            api_decode_request(slice_of(body.data, size), arena, &header, &message, &error),
            STATUS_INVALID, "cut short");
    }
    for (int round = 0; round < 20; round++) {
        frame.data[FRAME_PREFIX_BYTES + 4 + random_below(random, body.size - 4)] =
            (uint8_t)random_next(random);
        Status status = api_decode_request(body, arena, &header, &message, &error);
        assert_true(status == STATUS_OK || status == STATUS_INVALID);
    }
    buffer_free(&frame);
    buffer_free(&again);
}

static void check_response(const Api *api, RequestHeader header, Random *random, Arena *arena) {
    Error error;
    Buffer frame = {0};
    Buffer again = {0};
    void *message = arena_zeroed(arena, 1, api->response->size_bytes);
    fill(api->response, message, random, arena);
    api_encode_response(&frame, &header, message);
    assert_ok(api_decode_response(body_of(&frame), &header, arena, message, &error));
    api_encode_response(&again, &header, message);
    assert_true(slice_equal(body_of(&again), body_of(&frame)));
    header.correlation_id++;
    assert_fails(api_decode_response(body_of(&frame), &header, arena, message, &error),
                 STATUS_INVALID, "is numbered 7");
    buffer_free(&frame);
    buffer_free(&again);
}

static void every_message_round_trips_and_survives_damage(void **state) {
    (void)state;
    Random random = random_seeded(11);
    for (int key = 0; key <= API_COUNT_CONNECTIONS; key++) {
        const Api *api = api_find(key);
        for (int round = 0; api != NULL && round < 5 * (api->max_version - api->min_version + 1);
             round++) {
            Arena arena = {0};
            RequestHeader header = {(int16_t)key, (int16_t)(api->min_version + round / 5), 7, "id"};
            check_request(api, header, &random, &arena);
            check_response(api, header, &random, &arena);
            arena_free(&arena);
        }
    }
}

static void unknown_tagged_fields_are_skipped(void **state) {
    (void)state;
    static const char frame[] = "\0\x0c\0\4"
                                "\0\0\0\1"
                                "\0\1c"
                                "\1\x09\2xx"
                                "\2g"
                                "\0\0\0\5"
                                "\2m"
                                "\0"
                                "\2\1\0\2\1y";
    Error error;
    Arena arena = {0};
    RequestHeader header;
    void *message;
    assert_ok(
        api_decode_request(slice_of(frame, sizeof frame - 1), &arena, &header, &message, &error));
    const HeartbeatRequest *heartbeat = message;
    assert_string_equal(heartbeat->group_id, "g");
    assert_int_equal(heartbeat->generation, 5);
    assert_string_equal(heartbeat->member_id, "m");
    assert_null(heartbeat->instance_id);
    arena_free(&arena);
}

static void a_count_cannot_claim_more_than_the_frame_holds(void **state) {
    (void)state;
    static const char frame[] = "\0\3\0\1"
                                "\0\0\0\1"
                                "\xff\xff"
                                "\0\1\0\0";
    Error error;
    Arena arena = {0};
    RequestHeader header;
    void *message;
    assert_fails(
        api_decode_request(slice_of(frame, sizeof frame - 1), &arena, &header, &message, &error),
        STATUS_INVALID, "malformed Metadata v1 request: topics is cut short");
    assert_true(arena.allocated_bytes <= 4 * KIB);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_round_trips_and_survives_damage),
        cmocka_unit_test(unknown_tagged_fields_are_skipped),
        cmocka_unit_test(a_count_cannot_claim_more_than_the_frame_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
