#include "jobs/sql/rules.h"
#include "support/testing.h"

static Error error;

static Status rules_of(const char *when, RuleSet **rules) {
    RejectRule source[] = {{when, "first"}, {"speed > 300", "second"}};
    TableDefinition definition = {.name = "t",
                                  .index = {.attributes = {{.name = "at"}}, .count = 1},
                                  .reject_rules = source,
                                  .reject_rule_count = 2};
    return rule_set_new(&definition, rules, &error);
}

enum { AT, SPEED, NAME, DIAG, TEMP };

static Batch one_row(void) {
    Batch batch = {0};
    batch_add_field(&batch, FIELD_NONE, slice_of_string("at"), COLUMN_TIMESTAMP, 1);
    batch_add_field(&batch, FIELD_NONE, slice_of_string("speed"), COLUMN_LONG, 2);
    batch_add_field(&batch, FIELD_NONE, slice_of_string("name"), COLUMN_STRING, 3);
    batch_add_field(&batch, FIELD_NONE, slice_of_string("diag"), COLUMN_STRUCT, 4);
    batch_add_field(&batch, DIAG, slice_of_string("temp"), COLUMN_DOUBLE, 5);
    batch_reserve(&batch, 1);
    column_set_integer(&batch.columns[AT], 0, INT64_C(1736935200000000));
    column_set_integer(&batch.columns[SPEED], 0, 7);
    column_set_bytes(&batch.columns[NAME], 0, slice_of_string("2025-01-15"));
    batch.columns[DIAG].present[0] = 1;
    column_set_double(&batch.columns[TEMP], 0, -0.5);
    return batch;
}

static void rules_judge_a_row(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SPEED = 7 -- why", "first"},
        {"speed = '7'", "first"},
        {"speed < 0", "none"},
        {"\"diag.temp\" < 0 AND diag IS NOT NULL", "first"},
        {"at = '2025-01-15 11:00+01:00'", "first"},
        {"name = '2025-01-15'", "first"},
        {"absent > 0", "none"},
        {"absent IS NULL", "first"},
        {"json_extract(name, '$.a')", "the rule for \"first\" failed: malformed JSON"},
        {"(WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n)",
         "the rule for \"first\" failed: it takes too many steps"},
    };
    Batch batch = one_row();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RuleSet *rules = NULL;
        assert_ok(rules_of(cases[i][0], &rules));
        rule_set_bind(rules, &batch.schema);
        const char *reason = rule_set_match(rules, &batch, 0);
        assert_string_equal(reason == NULL ? "none" : reason, cases[i][1]);
        rule_set_free(rules);
    }
    batch_free(&batch);
}

static void a_column_may_appear_later_or_hold_a_double(void **state) {
    (void)state;
    Batch batch = one_row();
    RuleSet *rules = NULL;
    assert_ok(rules_of("late", &rules));
    rule_set_bind(rules, &batch.schema);
    assert_string_equal(rule_set_missing_column(rules, 0), "late");
    assert_null(rule_set_missing_column(rules, 1));
    batch.columns[SPEED].doubles[0] = 300.5;
    batch.columns[SPEED].present[0] = PRESENT_AS_DOUBLE;
    assert_string_equal(rule_set_match(rules, &batch, 0), "second");

    int32_t late = batch_add_field(&batch, FIELD_NONE, slice_of_string("late"), COLUMN_BOOL, 6);
    column_set_bool(&batch.columns[late], 0, true);
    rule_set_bind(rules, &batch.schema);
    assert_null(rule_set_missing_column(rules, 0));
    assert_string_equal(rule_set_match(rules, &batch, 0), "first");
    rule_set_free(rules);
    batch_free(&batch);
}

static void what_is_no_condition_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {" ", "empty"},
        {"speed <", "syntax error"},
        {"1) OR (1", "parentheses"},
        {"1; SELECT 1", "cannot contain"},
        {"speed > ?", "cannot contain"},
        {"max(speed) > 1", "aggregate"},
        {"diag.temp > 1", "diag.temp"},
        {"at > 'yesterday'", "is not a time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        RuleSet *rules = NULL;
        assert_fails(rules_of(cases[i][0], &rules), STATUS_USAGE, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_judge_a_row),
        cmocka_unit_test(a_column_may_appear_later_or_hold_a_double),
        cmocka_unit_test(what_is_no_condition_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
