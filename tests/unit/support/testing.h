/* cmocka, and what most unit tests need beside it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/slice.h"
#include "base/status.h"

/* Both expect an `Error error` in scope. */
#define assert_ok(call) check_status((call), STATUS_OK, &error, "", __FILE__, __LINE__)
#define assert_fails(call, status, text)                                                           \
    check_status((call), (status), &error, (text), __FILE__, __LINE__)
#define assert_slice(slice, text) check_slice((slice), (text), __FILE__, __LINE__)

void check_status(Status actual, Status expected, const Error *error, const char *text,
                  const char *file, int line);
void check_slice(Slice actual, const char *expected, const char *file, int line);

/* A cmocka set-up and tear-down: `*state` is the path of an empty directory. Tear-down also
 * clears fault rules. */
int scratch_set_up(void **state);
int scratch_tear_down(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_set_up, scratch_tear_down)

typedef struct {
    uint64_t state;
} Random;

/* Starts from `seed`, or from VARVE_TEST_SEED if that is set, and prints which. */
Random random_seeded(uint64_t seed);
uint64_t random_next(Random *random);
size_t random_below(Random *random, size_t limit);
