#include <stdlib.h>

#include "format/parquet/footer_ids.h"
#include "format/parquet/page_decoder.h"
#include "format/parquet/scan.h"
#include "support/memory_parquet.h"
#include "support/random_batch.h"

enum { ROW_COUNT = 300 };

typedef struct {
    Batch batch;
    MemoryParquet file;
} Sample;

/* A small file with a chunk in each encoding. */
static int set_up(void **state) {
    Sample *sample = *state = memory_zeroed(1, sizeof *sample);
    Batch *batch = &sample->batch;
    *batch = random_batch_new(ROW_COUNT);
    int32_t rising = batch_add_field(batch, FIELD_NONE, slice_of_string("rising"), COLUMN_LONG, 1);
    int32_t group = batch_add_field(batch, FIELD_NONE, slice_of_string("group"), COLUMN_STRUCT, 2);
    int32_t word = batch_add_field(batch, group, slice_of_string("word"), COLUMN_STRING, 3);
    int32_t real = batch_add_field(batch, FIELD_NONE, slice_of_string("real"), COLUMN_DOUBLE, 4);
    int32_t rare = batch_add_field(batch, group, slice_of_string("rare"), COLUMN_BINARY, 5);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        column_set_integer(&batch->columns[rising], row, (int64_t)(row * 7 + row % 3));
        column_set_double(&batch->columns[real], row, 1024 + (double)(row * 7919 % 1009));
        if (row % 5 != 0) {
            batch->columns[group].present[row] = 1;
            column_set_bytes(&batch->columns[word], row, slice_of("abc", row % 3));
        }
    }
    column_set_bytes(&batch->columns[rare], 7, slice_of_string("rare"));
    sample->file = memory_parquet_write(batch, NULL, ROW_COUNT, 0);
    return 0;
}

static int tear_down(void **state) {
    Sample *sample = *state;
    batch_free(&sample->batch);
    buffer_free(&sample->file.bytes);
    free(sample);
    return 0;
}

/* Reads every row and every statistic. */
static Status read_everything(Sample *sample, ParquetSource source, Error *error) {
    ParquetReader reader;
    ParquetScan *scan = NULL;
    Batch batch = batch_new(&sample->batch.schema);
    Status status = parquet_reader_open(&reader, source, error);
    for (size_t i = 0; i < batch.schema.count && status == STATUS_OK; i++) {
        PageStatistics pages;
        status = parquet_page_statistics(&reader, batch.schema.fields[i].id, &pages, error);
    }
    if (status == STATUS_OK) {
        status = parquet_scan_begin(&reader, &(ScanRequest){.batch = &batch}, &scan, error);
    }
    while (status == STATUS_OK) {
        status = parquet_scan_next(scan, error);
    }
    assert_int_equal(batch.row_count, 0);
    parquet_scan_free(scan);
    parquet_reader_close(&reader);
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

static void a_flipped_bit_anywhere_is_reported(void **state) {
    Sample *sample = *state;
    Error error;
    ParquetSource source = memory_parquet_source(&sample->file);
    assert_ok(read_everything(sample, source, &error));
    for (size_t bit = PARQUET_MAGIC_BYTES * 8; bit < source.size_bytes * 8; bit++) {
        sample->file.bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_fails(read_everything(sample, source, &error), STATUS_CORRUPT, "memory.parquet");
        sample->file.bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
}

static void a_file_cut_anywhere_is_reported(void **state) {
    Sample *sample = *state;
    Error error;
    ParquetSource source = memory_parquet_source(&sample->file);
    while (source.size_bytes-- > 0) {
        assert_fails(read_everything(sample, source, &error), STATUS_CORRUPT, "memory.parquet");
    }
}

static void a_newer_format_is_refused_by_name(void **state) {
    Sample *sample = *state;
    Error error;
    Buffer *bytes = &sample->file.bytes;
    uint8_t *key = memmem(bytes->data, bytes->size, FOOTER_KEY_VERSION, strlen(FOOTER_KEY_VERSION));
    key[strlen(FOOTER_KEY_VERSION) + 2] = '2';
    ParquetSource source = memory_parquet_source(&sample->file);
    source.footer_checksum = NULL;
    assert_fails(read_everything(sample, source, &error), STATUS_UNSUPPORTED, "format version 2");
}

static void scramble(Random *random, uint8_t *bytes, size_t size) {
    for (size_t left = 1 + random_below(random, 3); left > 0; left--) {
        bytes[random_below(random, size)] ^=
            (uint8_t)(random_below(random, 2) ? 1U << random_below(random, 8)
                                              : random_next(random));
    }
}

/* In these the checksums agree with the wrong bytes, so only the checks on lengths stand between
 * them and the sanitizers. */

static void a_senseless_footer_is_survived(void **state) {
    Sample *sample = *state;
    Error error;
    Random random = random_seeded(1);
    Buffer *bytes = &sample->file.bytes;
    uint32_t size;
    memcpy(&size, bytes->data + bytes->size - PARQUET_TRAILER_BYTES, sizeof size);
    uint8_t *footer = bytes->data + bytes->size - PARQUET_TRAILER_BYTES - size;
    uint8_t *original = memcpy(memory_zeroed(size, 1), footer, size);
    ParquetSource source = memory_parquet_source(&sample->file);
    source.footer_checksum = NULL;
    size_t refused = 0;
    for (int i = 0; i < 5000; i++) {
        scramble(&random, footer, size);
        refused += read_everything(sample, source, &error) != STATUS_OK;
        memcpy(footer, original, size);
    }
    assert_true(refused > 2500);
    free(original);
}

static void scramble_pages(Sample *sample, ParquetReader *reader, int32_t leaf, Random *random) {
    const ChunkMetadata *chunk = &reader->footer.groups[0].chunks[leaf];
    const uint8_t *start = sample->file.bytes.data + chunk->pages.position;
    int32_t position = reader->footer.leaves[leaf];
    PageDecoder decoder = {.type = reader->footer.schema.fields[position].type,
                           .max_level = field_level(&reader->footer.schema, position)};
    PageCodec codec = {0};
    Buffer content = {0};
    Buffer page = {0};
    Batch batch = batch_new(&reader->footer.schema);
    batch_reserve(&batch, ROW_COUNT);
    assert_true(
        chunk->dictionary_bytes == 0 ||
        page_decoder_load_dictionary(&decoder, &codec, slice_of(start, chunk->dictionary_bytes)));
    size_t refused = 0;
    for (int i = 0; i < 2000; i++) {
        PageKind kind = {.encoding = chunk->encoding};
        assert_true(page_open(
            &codec, slice_between(start + chunk->dictionary_bytes, start + chunk->pages.size),
            &kind, &content));
        scramble(random, content.data, MIN_OF(content.size, 150));
        page.size = 0;
        page_append(&page, kind,
                    page_compress(
                        &codec, (PageContent){buffer_slice(&content), .raw_bytes = content.size}));
        if (page_decoder_load(&decoder, &codec, buffer_slice(&page), kind.encoding, ROW_COUNT)) {
            page_decoder_copy(&decoder, ROW_COUNT, &batch.columns[position], 0);
        } else {
            refused++;
        }
    }
    assert_true(refused > 0);
    batch_free(&batch);
    buffer_free(&page);
    buffer_free(&content);
    page_codec_free(&codec);
    page_decoder_free(&decoder);
}

static void a_senseless_page_is_survived(void **state) {
    Sample *sample = *state;
    Error error;
    Random random = random_seeded(2);
    ParquetReader reader;
    assert_ok(parquet_reader_open(&reader, memory_parquet_source(&sample->file), &error));
    static const Encoding encodings[] = {ENCODING_DELTA, ENCODING_DICTIONARY, ENCODING_PLAIN,
                                         ENCODING_BYTE_STREAM_SPLIT};
    for (int32_t leaf = 0; leaf < (int32_t)COUNT_OF(encodings); leaf++) {
        assert_int_equal(reader.footer.groups[0].chunks[leaf].encoding, encodings[leaf]);
        scramble_pages(sample, &reader, leaf, &random);
    }
    parquet_reader_close(&reader);
}

/* As when the columns to read are taken from a damaged footer. */
static void two_columns_with_one_id_are_refused(void **state) {
    Sample *sample = *state;
    Error error;
    batch_add_field(&sample->batch, FIELD_NONE, slice_of_string("twin"), COLUMN_LONG, 1);
    assert_fails(read_everything(sample, memory_parquet_source(&sample->file), &error),
                 STATUS_CORRUPT, "two of its columns have one id");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_flipped_bit_anywhere_is_reported, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_cut_anywhere_is_reported, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_newer_format_is_refused_by_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_senseless_footer_is_survived, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_senseless_page_is_survived, set_up, tear_down),
        cmocka_unit_test_setup_teardown(two_columns_with_one_id_are_refused, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
