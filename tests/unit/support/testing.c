#include "support/testing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/fault.h"
#include "base/file.h"

void check_status(Status actual, Status expected, const Error *error, const char *text,
                  const char *file, int line) {
    bool has_message = actual != STATUS_OK && actual != STATUS_END;
    const char *message = has_message ? error->message : "";
    if (actual != expected || strstr(message, text) == NULL) {
        print_error("got status %d \"%s\", expected %d \"%s\"\n", actual, message, expected, text);
        _fail(file, line);
        abort();
    }
}

void check_slice(Slice actual, const char *expected, const char *file, int line) {
    if (!slice_is(actual, expected)) {
        print_error("got \"%.*s\", expected \"%s\"\n", SLICE_PRINTF(actual), expected);
        _fail(file, line);
    }
}

int scratch_set_up(void **state) {
    const char *root = getenv("TMPDIR");
    *state = string_format("%s/varve-test-XXXXXX", root != NULL ? root : "/tmp");
    return mkdtemp(*state) == NULL ? -1 : 0;
}

int scratch_tear_down(void **state) {
    fault_configure("");
    Error error;
    Status status = directory_remove_tree(*state, &error);
    free(*state);
    return status == STATUS_OK ? 0 : -1;
}

Random random_seeded(uint64_t seed) {
    const char *chosen = getenv("VARVE_TEST_SEED");
    Random random = {chosen != NULL ? strtoull(chosen, NULL, 10) : seed};
    print_message("seed %" PRIu64 "\n", random.state);
    return random;
}

/* SplitMix64. */
uint64_t random_next(Random *random) {
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (random->state ^ random->state >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

size_t random_below(Random *random, size_t limit) {
    return random_next(random) % limit;
}
