#include "stream/wire/batch_builder.h"
#include "support/testing.h"

/* Written by kafka-python. */
static const char FOREIGN[] =
    "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x55\x00\x00\x00\x00\x02\x3e\x68\x1e\x46\x00"
    "\x00\x00\x00\x00\x01\x00\x00\x01\x8b\xcf\xe5\x69\xf4\x00\x00\x01\x8b\xcf\xe5\x69\xf4\x00"
    "\x00\x00\x00\x00\x00\x00\x07\x00\x01\x00\x00\x00\x28\x00\x00\x00\x02\x36\x00\x00\x00\x02"
    "\x6b\x0a\x66\x69\x72\x73\x74\x04\x0a\x74\x72\x61\x63\x65\x04\x61\xff\x08\x6e\x6f\x6e\x65"
    "\x01\x0e\x00\x9f\x06\x02\x01\x01\x00";

static const BatchRecipe CODECS[] = {
    {.compression = COMPRESSION_NONE},
    {.compression = COMPRESSION_GZIP},
    {.compression = COMPRESSION_SNAPPY},
    {.compression = COMPRESSION_SNAPPY, .has_xerial_framing = true},
    {.compression = COMPRESSION_LZ4},
    {.compression = COMPRESSION_ZSTD},
};

static void reads_another_clients_batch(void **state) {
    (void)state;
    Error error;
    Buffer scratch = {0};
    BatchHeader header;
    assert_ok(
        record_batch_validate(slice_of(FOREIGN, sizeof FOREIGN - 1), &scratch, &header, &error));
    assert_true(header.producer_id == 7 && header.producer_epoch == 1 &&
                header.base_sequence == 40);
    assert_int_equal(header.max_timestamp_ms, 1700000000500);
    RecordCursor cursor;
    Record record;
    assert_ok(record_cursor_open(&cursor, (const uint8_t *)FOREIGN, &header, &scratch, &error));
    assert_ok(record_cursor_next(&cursor, &record, &error));
    assert_slice(record.key, "k");
    assert_slice(record.value, "first");
    record_append_headers_json(&scratch, record.headers);
    assert_string_equal(
        buffer_string(&scratch),
        "[{\"key\":\"trace\",\"value_base64\":\"Yf8=\"},{\"key\":\"none\",\"value\":null}]");
    assert_ok(record_cursor_next(&cursor, &record, &error));
    assert_true(record.key.data == NULL && record.value.data == NULL && record.headers.size == 0);
    assert_true(record.offset == 1 && record.timestamp_ms == 1700000000100);
    assert_fails(record_cursor_next(&cursor, &record, &error), STATUS_END, "");
    buffer_free(&scratch);
}

enum { SAMPLE_RECORDS = 20 };

static void build_sample(Buffer *batch, BatchRecipe recipe) {
    Buffer headers = {0};
    record_append_header(&headers, (RecordHeader){slice_of_string("h"), slice_of_string("")});
    Record records[SAMPLE_RECORDS];
    for (size_t i = 0; i < SAMPLE_RECORDS; i++) {
        records[i] = (Record){.timestamp_ms = (int64_t)(i * 7 % 20),
                              .value = slice_of("abcdefghijklmnopqrst", i),
                              .headers = buffer_slice(&headers)};
    }
    recipe.records = records;
    recipe.record_count = SAMPLE_RECORDS;
    batch_build(batch, recipe);
    buffer_free(&headers);
}

static void every_codec_survives_stamping(void **state) {
    (void)state;
    Error error;
    Buffer batch = {0};
    Buffer scratch = {0};
    for (size_t codec = 0; codec < COUNT_OF(CODECS); codec++) {
        build_sample(&batch, CODECS[codec]);
        BatchHeader header;
        assert_ok(record_batch_validate(buffer_slice(&batch), &scratch, &header, &error));
        header.base_offset = 1000;
        record_batch_stamp(batch.data, &header);
        assert_ok(record_batch_check(buffer_slice(&batch), &header, &error));
        assert_true(header.max_timestamp_ms == 19 && header.next_offset == 1000 + SAMPLE_RECORDS);
        RecordCursor cursor;
        assert_ok(record_cursor_open(&cursor, batch.data, &header, &scratch, &error));
        for (size_t i = 0; i < SAMPLE_RECORDS; i++) {
            Record record;
            assert_ok(record_cursor_next(&cursor, &record, &error));
            assert_int_equal(record.offset, 1000 + i);
            assert_non_null(record.value.data);
            assert_true(slice_equal(record.value, slice_of("abcdefghijklmnopqrst", i)));
        }
    }
    buffer_free(&batch);
    buffer_free(&scratch);
}

static void refuses_what_a_producer_may_not_send(void **state) {
    (void)state;
    const struct {
        size_t position;
        uint8_t byte;
        Status status;
        const char *message;
    } cases[] = {
        {16, 1, STATUS_UNSUPPORTED, "message format 1"},
        {22, 0x10, STATUS_UNSUPPORTED, "transactions"},
        {22, 0x20, STATUS_INVALID, "control"},
        {22, 0x05, STATUS_CORRUPT, "malformed header"},
        {22, 0x01, STATUS_INVALID, "gzip"},
        {60, 0, STATUS_INVALID, "count of 0"},
        {26, 3, STATUS_INVALID, "does not match its offsets"},
        {43, 0, STATUS_INVALID, "no epoch"},
        {61, 2, STATUS_INVALID, "record 0 of a batch is malformed"},
        {64, 2, STATUS_INVALID, "out of sequence"},
    };
    Error error;
    Buffer batch = {0};
    Buffer scratch = {0};
    BatchHeader header;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        build_sample(&batch, CODECS[0]);
        batch.data[cases[i].position] = cases[i].byte;
        batch_reseal(&batch);
        assert_fails(record_batch_validate(buffer_slice(&batch), &scratch, &header, &error),
                     cases[i].status, cases[i].message);
    }
    build_sample(&batch, CODECS[0]);
    buffer_append_byte(&batch, 0);
    assert_fails(record_batch_validate(buffer_slice(&batch), &scratch, &header, &error),
                 STATUS_INVALID, "only one batch");
    batch_reseal(&batch);
    assert_fails(record_batch_validate(buffer_slice(&batch), &scratch, &header, &error),
                 STATUS_INVALID, "after its last record");
    batch.data[70] ^= 1;
    assert_fails(record_batch_validate(buffer_slice(&batch), &scratch, &header, &error),
                 STATUS_CORRUPT, "CRC");
    buffer_free(&batch);
    buffer_free(&scratch);
}

/* The sanitizers watch the mutated ones. */
static void survives_cut_and_mutated_batches(void **state) {
    (void)state;
    Random random = random_seeded(1);
    Error error;
    Buffer sample = {0};
    Buffer scratch = {0};
    BatchHeader header;
    for (size_t codec = 0; codec < COUNT_OF(CODECS); codec++) {
        build_sample(&sample, CODECS[codec]);
        for (size_t size = RECORD_BATCH_HEADER_BYTES; size < sample.size + 200; size++) {
            Buffer batch = {.size = MIN_OF(size, sample.size)};
            batch.capacity = batch.size;
            batch.data = memcpy(memory_resize(NULL, batch.size, 1), sample.data, batch.size);
            if (size >= sample.size) {
                batch.data[random_below(&random, batch.size)] = (uint8_t)random_next(&random);
            }
            batch_reseal(&batch);
            Status status = record_batch_validate(buffer_slice(&batch), &scratch, &header, &error);
            assert_true(size >= sample.size || status == STATUS_INVALID);
            buffer_free(&batch);
        }
    }
    buffer_free(&sample);
    buffer_free(&scratch);
}

static void decompression_stops_at_its_bound(void **state) {
    (void)state;
    static const uint8_t zeroes[MIB];
    Error error;
    for (size_t codec = 1; codec < COUNT_OF(CODECS); codec++) {
        Buffer packed = {0};
        Buffer out = {0};
        Compression compression = CODECS[codec].compression;
        batch_compress(&packed, compression, CODECS[codec].has_xerial_framing,
                       slice_of(zeroes, MIB));
        assert_fails(compression_expand(compression, buffer_slice(&packed), 1000, &out, &error),
                     STATUS_LIMIT, "more than 1000 bytes");
        assert_true(out.capacity < MIB / 4);
        assert_fails(compression_expand(compression, buffer_slice(&packed), MIB - 1, &out, &error),
                     STATUS_LIMIT, "");
        assert_ok(compression_expand(compression, buffer_slice(&packed), MIB, &out, &error));
        assert_true(slice_equal(buffer_slice(&out), slice_of(zeroes, MIB)));
        buffer_free(&packed);
        buffer_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_another_clients_batch),
        cmocka_unit_test(every_codec_survives_stamping),
        cmocka_unit_test(refuses_what_a_producer_may_not_send),
        cmocka_unit_test(survives_cut_and_mutated_batches),
        cmocka_unit_test(decompression_stops_at_its_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
