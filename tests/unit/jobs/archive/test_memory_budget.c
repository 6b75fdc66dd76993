#include "base/memory.h"
#include "jobs/archive/memory_budget.h"
#include "support/testing.h"

static void the_largest_table_flushes_when_the_half_is_full(void **state) {
    (void)state;
    MemoryBudget budget;
    BudgetShare large = {0};
    BudgetShare small = {0};
    budget_init(&budget, 200 * MIB);
    budget_join(&budget, &large);
    budget_join(&budget, &small);
    assert_int_equal(budget_grow(&budget, &large, 80 * MIB, true), BUDGET_GRANTED);
    assert_int_equal(budget_grow(&budget, &small, 20 * MIB, true), BUDGET_GRANTED);
    assert_int_equal(budget_grow(&budget, &small, 21 * MIB, true), BUDGET_WAIT);
    assert_true(large.is_asked_to_flush);
    assert_false(small.is_asked_to_flush);
    assert_int_equal(budget_grow(&budget, &large, 81 * MIB, true), BUDGET_FLUSH);

    size_t writing_bytes = budget_begin_flush(&budget, &large);
    assert_false(large.is_asked_to_flush);
    assert_int_equal(budget_grow(&budget, &small, 21 * MIB, true), BUDGET_GRANTED);
    budget_end_flush(&budget, writing_bytes);

    /* A record larger than the half does not wait for a busy table, but a second one waits. */
    assert_int_equal(budget_grow(&budget, &large, 150 * MIB, false), BUDGET_GRANTED);
    assert_int_equal(budget_grow(&budget, &small, 150 * MIB, false), BUDGET_WAIT);
    assert_true(large.is_asked_to_flush);
    budget_leave(&budget, &small);
    budget_leave(&budget, &large);
    budget_destroy(&budget);
}

static void no_batch_outgrows_32_bits_however_large_the_budget(void **state) {
    (void)state;
    MemoryBudget budget;
    BudgetShare share = {0};
    budget_init(&budget, 65536 * MIB);
    budget_join(&budget, &share);
    assert_int_equal(budget_grow(&budget, &share, 2048 * MIB, true), BUDGET_GRANTED);
    assert_int_equal(budget_grow(&budget, &share, 4096 * MIB, true), BUDGET_FLUSH);
    budget_leave(&budget, &share);
    budget_destroy(&budget);
}

static void lent_memory_is_free_once_the_archiver_has_flushed(void **state) {
    (void)state;
    MemoryBudget budget;
    BudgetShare share = {0};
    budget_init(&budget, 400 * MIB);
    budget_join(&budget, &share);
    assert_int_equal(budget_grow(&budget, &share, 200 * MIB, true), BUDGET_GRANTED);
    assert_false(budget_lend(&budget, 100 * MIB));
    assert_true(share.is_asked_to_flush);
    size_t writing_bytes = budget_begin_flush(&budget, &share);
    assert_false(budget_lend(&budget, 100 * MIB));
    budget_end_flush(&budget, writing_bytes);
    assert_true(budget_lend(&budget, 100 * MIB));
    assert_int_equal(budget_grow(&budget, &share, 150 * MIB, true), BUDGET_GRANTED);
    assert_int_equal(budget_grow(&budget, &share, 151 * MIB, true), BUDGET_FLUSH);
    assert_true(budget_lend(&budget, 0));
    assert_int_equal(budget_grow(&budget, &share, 200 * MIB, true), BUDGET_GRANTED);
    budget_leave(&budget, &share);
    budget_destroy(&budget);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lent_memory_is_free_once_the_archiver_has_flushed),
        cmocka_unit_test(the_largest_table_flushes_when_the_half_is_full),
        cmocka_unit_test(no_batch_outgrows_32_bits_however_large_the_budget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
