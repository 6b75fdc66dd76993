/* A user's file after one byte, which is "c" to insist on CSV, or "q" on CSV without quoting. A row
 * of that becomes JSON, and the same whether or not it is read in one pass. */
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/decode/json_scan.h"
#include "format/input/csv_plain.h"
#include "format/input/input.h"
#include "fuzz.h"

enum {
    MOST_RECORDS = 1000, /* a few compressed bytes can stand for any number */
    GUARD_BYTES = 64,
};

static bool allows_one_pass;
static bool has_used_one_pass;

/* The linker sends the reader's calls of csv_plain_take to the second. */
bool real_plain_take(CsvReader *reader, InputRecord *record) __asm__("__real_csv_plain_take");
bool watch_plain_take(CsvReader *reader, InputRecord *record) __asm__("__wrap_csv_plain_take");

/* The window has room to spare, where a read too far would go unnoticed. */
bool watch_plain_take(CsvReader *reader, InputRecord *record) {
    const Buffer *text = &reader->window->text;
    size_t guard_bytes = MIN_OF(text->capacity - text->size, GUARD_BYTES);
    ASAN_POISON_MEMORY_REGION(text->data + text->size, guard_bytes);
    bool is_taken = allows_one_pass && real_plain_take(reader, record);
    ASAN_UNPOISON_MEMORY_REGION(text->data + text->size, guard_bytes);
    has_used_one_pass |= is_taken;
    return is_taken;
}

static void read_records(int file, uint8_t form, Buffer *out) {
    bool is_csv = form == 'c' || form == 'q';
    InputOptions options = {.format = is_csv ? INPUT_FORMAT_CSV : INPUT_FORMAT_GUESS,
                            .has_no_quoting = form == 'q',
                            .known_kinds = (const InputKind[]){INPUT_KIND_TEXT, INPUT_KIND_NUMBER},
                            .known_kind_count = 2,
                            .known_fields = {(const char *const[]){"time", "a.b"}, 2},
                            .max_record_bytes = 1024};
    Input *input = NULL;
    Error error;
    ASSERT(lseek(file, 0, SEEK_SET) == 0);
    if (input_open(file, "input", &options, &input, &error) != STATUS_OK) {
        return;
    }
    InputRecord record;
    for (int i = 0; i < MOST_RECORDS && input_next(input, &record, &error) == STATUS_OK; i++) {
        ASSERT(!is_csv || record.problem != NULL ||
               json_validate(record.value, &(JsonValue){0}, &error) == STATUS_OK);
        buffer_append_slice(out, slice_of(&record.line, sizeof record.line));
        buffer_append_slice(out, record.value);
        buffer_append_byte(out, record.problem != NULL);
    }
    (void)input_take_guesses(input);
    input_close(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    int file = memfd_create("input", 0);
    ASSERT(pwrite(file, data + 1, size - 1, 0) == (ssize_t)size - 1);
    Buffer fast = {0};
    Buffer general = {0};
    allows_one_pass = true;
    has_used_one_pass = false;
    read_records(file, data[0], &fast);
    if (has_used_one_pass) {
        allows_one_pass = false;
        read_records(file, data[0], &general);
        ASSERT(slice_equal(buffer_slice(&fast), buffer_slice(&general)));
    }
    buffer_free(&fast);
    buffer_free(&general);
    close(file);
    return 0;
}
