#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text.h"
#include "format/decode/json_scan.h"
#include "format/input/input.h"
#include "support/testing.h"

#define BYTES(text) slice_of(text, sizeof(text) - 1)
#define AB "{\"a\":1,\"b\":\"x\"}\n{\"a\":2.5,\"b\":\"\u00e9\"}\n"

/* A line for each record: its value, or "!" and its problem; then any failure. */
static void read_all(Slice content, InputOptions options, Buffer *out) {
    int descriptor = memfd_create("input", 0);
    assert_int_equal(pwrite(descriptor, content.data, content.size, 0), content.size);
    options.max_record_bytes = options.max_record_bytes != 0 ? options.max_record_bytes : MIB;
    Input *input = NULL;
    InputRecord record;
    Error error;
    Status status = input_open(descriptor, "f", &options, &input, &error);
    while (status == STATUS_OK && (status = input_next(input, &record, &error)) == STATUS_OK) {
        if (record.problem != NULL) {
            buffer_append_format(out, "!%s", record.problem);
        } else {
            buffer_append_slice(out, record.value);
        }
        buffer_append_byte(out, '\n');
    }
    if (status != STATUS_END) {
        buffer_append_format(out, "error: %s", error.message);
    }
    input_close(input);
    close(descriptor);
}

static void check_with(InputOptions options, Slice content, const char *expected) {
    Buffer out = {0};
    read_all(content, options, &out);
    assert_string_equal(buffer_string(&out), expected);
    buffer_free(&out);
}

static void check(const char *content, const char *expected) {
    check_with((InputOptions){0}, slice_of_string(content), expected);
}

static void every_form_gives_the_clean_records(void **state) {
    (void)state;
    static const char *const FORMS[] = {
        AB,
        "{\"a\":1,\"b\":\"x\"}\r\n\r\n{\"a\":2.5,\"b\":\"\xe9\"}",
        "\ufeff{\"a\":1,\"b\":\"x\"}\n\ufeff{\"a\":2.5,\"b\":\"\u00e9\"}\n",
        "{\"a\":1,\"b\":\"x\"}{\"a\":2.5,\"b\":\"\u00e9\"}",
        "[{\"a\":1,\"b\":\"x\"},{\"a\":2.5,\"b\":\"\u00e9\"}]",
        "[\n {\n  \"a\": 1,\n  \"b\": \"x\"\n },\n {\"a\": 2.5,\n  \"b\": \"\u00e9\"},\n]\n",
        "{\"a\":1,\"b\":\"x\"}\n{\n\"a\":2.5,\n\"b\":\"\u00e9\"\n}\n",
        ("{\"type\":\"FeatureCollection\",\"features\":[{\"a\":1,\"b\":\"x\"},\n{\"a\":2.5,\"b\":"
         "\"\u00e9\"}],\"bbox\":[1,2]}"),
        "a,b\n1,x\n2.5,\u00e9\n",
        "a,b\r1,x\r2.5,\xe9\r",
        "\"a\",\"b\"\r\n\"1\",\"x\"\r\n\"2.5\",\"\u00e9\"",
        "a\tb\n1\tx\n\n2.5\t\u00e9\n",
        "sep=|\na|b\n1|x\n2.5|\u00e9\n",
        "Sales, 2024\n\na;b\n1;x\n2,5;\u00e9\n",
        "Report,,,\n,,,\na,b,,\n1,x,,\n2.5,\u00e9,,\n,,,\n,,,\n",
        "a, b\n1, x\na, b\n2.5, \"\u00e9\"\n",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        check(FORMS[i], AB);
    }
    check_with((InputOptions){0},
               BYTES("\xff\xfe"
                     "a\0,\0b\0\n\0"
                     "1\0,\0x\0\n\0"
                     "2\0.\0"
                     "5\0,\0\xe9\0"),
               AB);
    check("", "");
    check("[]", "");
}

static void features_are_records_only_in_geojson(void **state) {
    (void)state;
    check("{\"features\":[{\"type\":\"Feature\"}],\"type\":\"FeatureCollection\"}",
          "{\"type\":\"Feature\"}\n");
    check("{\"features\":[{\"n\":1}]}\n", "{\"features\":[{\"n\":1}]}\n");
    check_with((InputOptions){.records_field = "data"},
               BYTES("{\"n\":{\"data\":[0]},\"data\":[{\"a\":1}]}"), "{\"a\":1}\n");
}

static void cells_keep_their_values(void **state) {
    (void)state;
    check("zip,id,n,on,t\n1234,1,NA,TRUE,5\n0123,99999999999999999999,-.5,false,x\n,,,,"
          "\"a\"\"\nb\"\n",
          "{\"zip\":\"1234\",\"id\":\"1\",\"n\":null,\"on\":true,\"t\":\"5\"}\n"
          "{\"zip\":\"0123\",\"id\":\"99999999999999999999\",\"n\":-0.5,\"on\":false,\"t\":\"x\"}\n"
          "{\"zip\":null,\"id\":null,\"n\":null,\"on\":null,\"t\":\"a\\\"\\nb\"}\n");
    check("a,b\nkm,h\n(1.5),#REF!\n2.5-,1\n",
          "{\"a\":\"km\",\"b\":\"h\"}\n{\"a\":-1.5,\"b\":null}\n{\"a\":-2.5,\"b\":1}\n");
    check("a;b\n1\u00a0313;1'000\n", "{\"a\":1313,\"b\":1000}\n");
    check("a,,A,a\nx,2,3,4\n", "{\"a\":\"x\",\"column_2\":2,\"A_2\":3,\"a_3\":4}\n");
    check("a;b\n1.234,5;1.000\n", "{\"a\":1234.5,\"b\":1000}\n");
    check("a,b\n\"1,234\",+31612345678\n", "{\"a\":\"1,234\",\"b\":\"+31612345678\"}\n");
    check("1.5,x\n2.5,y\n",
          "{\"column_1\":1.5,\"column_2\":\"x\"}\n{\"column_1\":2.5,\"column_2\":\"y\"}\n");
    check_with((InputOptions){.decimal_mark = ','}, BYTES("a,b\n\"1,234\",1\n"),
               "{\"a\":1.234,\"b\":1}\n");
}

static void a_broken_record_spares_its_neighbours(void **state) {
    (void)state;
    check("{\"a\":[1,\n{\"a\":2}\n{\"a\":3}\n", "{\"a\":[1,\n{\"a\":2}\n{\"a\":3}\n");
    check("a,b\n1,\"x\n2,y\n3\n4,\"z\"\n",
          "!f:2: a quote is never closed\n{\"a\":2,\"b\":\"y\"}\n!f:4: the row has 1 cell where "
          "the header has 2\n{\"a\":4,\"b\":\"z\"}\n");
    check("[\n {\"a\":[1,\n {\"a\":2},\n {\"a\":\"x\n {\"a\":3}\n]",
          "!f:2: a string is never closed\n{\"a\":2}\n!f:4: a string is never closed\n{\"a\":3}\n");
    check("// note\n[\n {\"a\":1},\noops\n {\"a\":2}\n]",
          "!f:1: this is not JSON\n{\"a\":1}\n!f:4: this is not JSON\n{\"a\":2}\n");
    check("[{\"a\":1,{\"a\":2}]", "!f:1: the record is incomplete\n{\"a\":2}\n");
    check("[{\"a\":1},{\"a\"", "{\"a\":1}\n!f:1: the input ends inside the record\nerror: f is cut "
                               "short: its array of records is never closed");
}

static void a_record_past_the_limit_is_skipped(void **state) {
    (void)state;
    static const char *const FORMS[][2] = {{"{\"a\":1}\n{\"a\":\"", "\"}\n{\"a\":2}\n"},
                                           {"[{\"a\":1},\n{\"a\":\"", "\"},{\"a\":2}]"}};
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        Buffer content = {0};
        buffer_append_format(&content, "%s%*s%s", FORMS[i][0], 3000000, "x", FORMS[i][1]);
        check_with(
            (InputOptions){.max_record_bytes = 100}, buffer_slice(&content),
            "{\"a\":1}\n!f:2: the record is larger than the limit of 100 bytes\n{\"a\":2}\n");
        buffer_free(&content);
    }
}

static void append_gzip(Buffer *out, Slice text) {
    z_stream gzip = {.next_in = (uint8_t *)text.data,
                     .avail_in = (uInt)text.size,
                     .next_out = buffer_reserve(out, KIB),
                     .avail_out = KIB};
    assert_int_equal(deflateInit2(&gzip, 0, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&gzip, Z_FINISH), Z_STREAM_END);
    out->size += gzip.total_out;
    deflateEnd(&gzip);
}

static void compressed_members_join_and_a_cut_is_reported(void **state) {
    (void)state;
    Buffer packed = {0};
    for (int i = 0; i < 2; i++) {
        packed.size += ZSTD_compress(buffer_reserve(&packed, KIB), KIB, AB, strlen(AB), 1);
    }
    check_with((InputOptions){0}, buffer_slice(&packed), AB AB);
    packed.size = 0;
    append_gzip(&packed, BYTES("a,b\n1,"));
    append_gzip(&packed, BYTES("2\n3,456\n"));
    check_with((InputOptions){0}, buffer_slice(&packed),
               "{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":456}\n");
    packed.size -= 10;
    check_with((InputOptions){0}, buffer_slice(&packed),
               "{\"a\":1,\"b\":2}\n!f:3: the input breaks off in this line\nerror: f is cut short: "
               "its gzip data ends too soon");
    buffer_free(&packed);
}

static void known_fields_lend_their_spelling(void **state) {
    (void)state;
    static const char *const KNOWN[] = {"eventTime", "diag.temp[0]"};
    InputOptions options = {.known_fields = {KNOWN, COUNT_OF(KNOWN)}};
    check_with(options, BYTES("EVENTTIME,Other\nx,1\n"), "{\"eventTime\":\"x\",\"Other\":1}\n");
    check_with(
        options,
        BYTES("{\"Diag\":{\"TEMP\":[1]},\"TEMP\":\"DIAG\"}\n{\"EventTime\":1,\"eventTime\":2}"),
        "{\"diag\":{\"temp\":[1]},\"TEMP\":\"DIAG\"}\n{\"EventTime\":1,\"eventTime\":2}\n");
}

static void other_kinds_of_file_are_named(void **state) {
    (void)state;
    check("PAR1\x15\x04", "error: f is a Parquet file, not a file of events");
    check("PK\x03\x04..xl/workbook.xml", "error: f is an Excel spreadsheet, not a file of events");
    check("\x7f"
          "ELF\2\1\1\3\4",
          "error: f is binary data, not a file of events");
}

static bool give_up_at_last(void *waits) {
    return ++*(int *)waits < 2;
}

static void a_pipe_gives_records_before_it_ends(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "a,b\n1,2\n3,", 10), 10);
    int waits = 0;
    InputOptions options = {
        .max_record_bytes = KIB, .keep_waiting = give_up_at_last, .context = &waits};
    Input *input;
    InputRecord record;
    Error error;
    assert_ok(input_open(ends[0], "pipe", &options, &input, &error));
    assert_ok(input_next(input, &record, &error));
    assert_slice(record.value, "{\"a\":1,\"b\":2}");
    assert_int_equal(waits, 1);
    assert_fails(input_next(input, &record, &error), STATUS_CANCELLED, "stopped");
    input_close(input);
    close(ends[0]);
    close(ends[1]);
}

/* Whatever the text, reading ends, and a CSV row that is not reported becomes valid JSON. */
static void random_text_is_survived(void **state) {
    (void)state;
    static const char *const PIECES[] = {
        "{",  "}",   "[", "]", "\"", ",",  ";",    "\n",     "\r",      ":",
        "1",  ".",   "e", "-", " ",  "\\", "\xe9", "\ufeff", "{\"a\":", "\"features\":[",
        "\t", "sep="};
    Random random = random_seeded(7);
    Buffer content = {0};
    Buffer out = {0};
    for (int round = 0; round < 1500; round++) {
        content.size = out.size = 0;
        for (size_t n = 1 + random_below(&random, 60); n > 0; n--) {
            buffer_append_string(&content, PIECES[random_below(&random, COUNT_OF(PIECES))]);
        }
        InputFormat format = (InputFormat)(round % 4);
        read_all(buffer_slice(&content),
                 (InputOptions){.format = format, .max_record_bytes = round % 3 == 0 ? 20 : KIB},
                 &out);
        for (size_t at = 0; format == INPUT_FORMAT_CSV && at < out.size && out.data[at] != 'e';) {
            Slice line = slice_between(out.data + at, memchr(out.data + at, '\n', out.size - at));
            JsonValue value;
            Error error;
            if (line.data[0] != '!') {
                assert_ok(json_validate(line, &value, &error));
            }
            at += line.size + 1;
        }
    }
    buffer_free(&content);
    buffer_free(&out);
}

/* Random lines of `pieces`, read as they are and behind a byte-order mark, which is ignored but
 * keeps a line from the one-pass readers. */
static void check_marked_lines_agree(Random *random, InputOptions options, const char *head,
                                     NameList pieces, const char *const frame[3]) {
    Buffer contents[2] = {0};
    Buffer outs[2] = {0};
    Buffer line = {0};
    options.encoding = "utf-8";
    options.max_record_bytes = 100;
    for (size_t n = 0; n < 400; n++) {
        line.size = 0;
        buffer_append_string(&line, frame[0]);
        for (size_t cell = 0; cell < 3 || random_below(random, 20) == 0; cell++) {
            buffer_append_string(&line, cell > 0 ? frame[1] : "");
            for (size_t count = 1 + random_below(random, 4) / 2; count > 0; count--) {
                buffer_append_string(&line, pieces.items[random_below(random, pieces.count)]);
            }
        }
        buffer_append_format(&line, "%s%s", frame[2], random_below(random, 4) ? "\n" : "\r\n");
        for (size_t i = 0; i < 2; i++) {
            /* The mark counts towards a line's size. */
            bool is_marked = i == 1 && (line.size < 95 || line.size > 105);
            buffer_append_format(&contents[i], "%s%s%s", n == 0 ? head : "",
                                 is_marked ? "\ufeff" : "", buffer_string(&line));
        }
    }
    for (size_t i = 0; i < 2; i++) {
        read_all(buffer_slice(&contents[i]), options, &outs[i]);
    }
    assert_true(outs[0].size > 4000);
    assert_string_equal(buffer_string(&outs[0]), buffer_string(&outs[1]));
    for (size_t i = 0; i < 2; i++) {
        buffer_free(&contents[i]);
        buffer_free(&outs[i]);
    }
    buffer_free(&line);
}

static void one_pass_gives_what_the_general_readers_do(void **state) {
    (void)state;
    static const char *const CELLS[] = {"",
                                        "",
                                        "0",
                                        "7",
                                        "12",
                                        "-",
                                        "-3",
                                        ".",
                                        "0.5",
                                        "1,25",
                                        "1.250",
                                        "e3",
                                        "+1",
                                        "NA",
                                        "true",
                                        " ",
                                        "a",
                                        "b",
                                        "c",
                                        "\u00e9",
                                        "\xe9",
                                        "\\",
                                        "\t",
                                        "\x7f",
                                        "\"1\"",
                                        "\"\"",
                                        "\"x;y\"",
                                        "123456789",
                                        "922337203685477580",
                                        "0.123456789012345678901234567",
                                        "a rather long piece of text"};
    static const char *const MEMBERS[] = {"\"a\":1", "\"b\":{\"c\":2}", "\"d\":\"\u00e9\"", " ",
                                          "\"e\":\"} { and some more text\""};
    Random random = random_seeded(1);
    for (size_t round = 0; round < 20; round++) {
        InputOptions csv = {.format = INPUT_FORMAT_CSV,
                            .delimiter = ';',
                            .header_line = 1,
                            .decimal_mark = round % 2 ? '.' : ',',
                            .short_rows = SHORT_ROWS_REJECT,
                            .number_columns = {(const char *const[]){"a", "c"}, 1 + round % 3 / 2}};
        check_marked_lines_agree(&random, csv, round % 4 < 2 ? "a;b;c\n" : "a; b; c\n",
                                 (NameList){CELLS, COUNT_OF(CELLS)},
                                 (const char *const[]){"", ";", ""});
    }
    check_marked_lines_agree(&random, (InputOptions){.format = INPUT_FORMAT_JSON_LINES}, "{}\n",
                             (NameList){MEMBERS, COUNT_OF(MEMBERS)},
                             (const char *const[]){"{", ",", "}"});
    for (int width = 1; width < 40; width++) {
        char *crowded = string_format("{}\n{\"a\":\"%*s\"}%s{\"b\":\"%*s\"}\n", width, "",
                                      width % 2 ? " " : "", 40 - width, "");
        char *apart =
            string_format("{}\n{\"a\":\"%*s\"}\n{\"b\":\"%*s\"}\n", width, "", 40 - width, "");
        check(crowded, apart);
        free(crowded);
        free(apart);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_clean_records),
        cmocka_unit_test(features_are_records_only_in_geojson),
        cmocka_unit_test(cells_keep_their_values),
        cmocka_unit_test(a_broken_record_spares_its_neighbours),
        cmocka_unit_test(a_record_past_the_limit_is_skipped),
        cmocka_unit_test(compressed_members_join_and_a_cut_is_reported),
        cmocka_unit_test(known_fields_lend_their_spelling),
        cmocka_unit_test(other_kinds_of_file_are_named),
        cmocka_unit_test(a_pipe_gives_records_before_it_ends),
        cmocka_unit_test(random_text_is_survived),
        cmocka_unit_test(one_pass_gives_what_the_general_readers_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
