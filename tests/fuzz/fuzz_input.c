/* A user's file after one byte, which is "c" to insist on CSV. A row of that becomes JSON. */
#include <sys/mman.h>
#include <unistd.h>

#include "format/decode/json_scan.h"
#include "format/input/input.h"
#include "fuzz.h"

/* A few compressed bytes can stand for any number. */
enum { MOST_RECORDS = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    int file = memfd_create("input", 0);
    ASSERT(pwrite(file, data + 1, size - 1, 0) == (ssize_t)size - 1);
    bool is_csv = data[0] == 'c';
    InputOptions options = {.format = is_csv ? INPUT_FORMAT_CSV : INPUT_FORMAT_GUESS,
                            .known_fields = {(const char *const[]){"time", "a.b"}, 2},
                            .max_record_bytes = 1024};
    Input *input = NULL;
    Error error;
    if (input_open(file, "input", &options, &input, &error) == STATUS_OK) {
        InputRecord record;
        for (int i = 0; i < MOST_RECORDS && input_next(input, &record, &error) == STATUS_OK; i++) {
            ASSERT(!is_csv || record.problem != NULL ||
                   json_validate(record.value, &(JsonValue){0}, &error) == STATUS_OK);
        }
        (void)input_take_guesses(input);
        input_close(input);
    }
    close(file);
    return 0;
}
