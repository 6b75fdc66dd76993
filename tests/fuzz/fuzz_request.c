/* A Kafka request frame without its size. What is read can be written, and reads the same again. */
#include "fuzz.h"
#include "stream/wire/api.h"

static bool write_again(Slice frame, Buffer *out) {
    Arena arena = {0};
    RequestHeader header;
    void *request = NULL;
    Error error;
    bool is_read = api_decode_request(frame, &arena, &header, &request, &error) == STATUS_OK;
    if (is_read) {
        api_encode_request(out, &header, request);
    }
    arena_free(&arena);
    return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Buffer first = {0};
    Buffer second = {0};
    if (write_again(slice_of(data, size), &first)) {
        ASSERT(write_again(
            slice_of(first.data + FRAME_PREFIX_BYTES, first.size - FRAME_PREFIX_BYTES), &second));
        ASSERT(slice_equal(buffer_slice(&first), buffer_slice(&second)));
    }
    buffer_free(&first);
    buffer_free(&second);
    return 0;
}
