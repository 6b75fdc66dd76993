#include "jobs/archive/offset_tally.h"
#include "support/testing.h"

static void check_span(const LedgerSpan *span, int32_t partition, LedgerKind kind,
                       int64_t first_offset, int64_t next_offset) {
    assert_int_equal(span->partition, partition);
    assert_int_equal(span->kind, kind);
    assert_int_equal(span->first_offset, first_offset);
    assert_int_equal(span->next_offset, next_offset);
}

static void markers_and_gaps_are_accounted_for(void **state) {
    (void)state;
    const int64_t offsets[] = {0, 40, 7};
    OffsetTally tally = offset_tally_new(uuid_random(), offsets, 3);
    offset_tally_advance(&tally, 2, 7);
    assert_true(tally.is_empty);

    /* Offset 2 is a commit marker, and the log ends in another at 5. */
    offset_tally_archived(&tally, 0, 0, 1);
    offset_tally_rejected(&tally, 0, 1);
    offset_tally_archived(&tally, 0, 3, 1);
    offset_tally_tombstone(&tally, 0, 4);
    offset_tally_advance(&tally, 0, 6);
    /* Retention passes the archiver. */
    offset_tally_archived(&tally, 1, 40, 1);
    offset_tally_lost(&tally, 1, 100);
    offset_tally_archived(&tally, 1, 100, 1);

    Arena arena = {0};
    TalliedOffsets taken = offset_tally_take(&tally, &arena);
    assert_int_equal(taken.span_count, 4);
    check_span(&taken.spans[0], 1, LEDGER_READ, 40, 41);
    check_span(&taken.spans[1], 1, LEDGER_LOST, 41, 100);
    check_span(&taken.spans[2], 0, LEDGER_READ, 0, 6);
    check_span(&taken.spans[3], 1, LEDGER_READ, 100, 101);
    const LedgerSpan *read = &taken.spans[2];
    assert_true(read->archived == 2 && read->rejected == 1 && read->tombstones == 1 &&
                read->undelivered == 2);
    assert_int_equal(taken.reject_source_count, 1);
    assert_true(taken.reject_sources[0].first_offset == 1 &&
                taken.reject_sources[0].next_offset == 2);

    assert_true(tally.is_empty);
    offset_tally_archived(&tally, 0, 6, 1);
    taken = offset_tally_take(&tally, &arena);
    assert_true(taken.span_count == 1 && taken.reject_source_count == 0);
    check_span(&taken.spans[0], 0, LEDGER_READ, 6, 7);
    arena_free(&arena);
    offset_tally_free(&tally);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(markers_and_gaps_are_accounted_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
