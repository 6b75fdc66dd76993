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

enum { AT, KEY };

static Batch one_row(void) {
    Batch batch = {0};
    batch_add_field(&batch, FIELD_NONE, slice_of_string("at"), COLUMN_TIMESTAMP, 1);
    batch_add_field(&batch, FIELD_NONE, slice_of_string("_key"), COLUMN_BINARY, 2);
    batch_reserve(&batch, 1);
    column_set_bytes(&batch.columns[KEY], 0, slice_of_string("17"));
    column_set_integer(&batch.columns[AT], 0, INT64_C(1736935200000000));
    return batch;
}

#define RECORD                                                                                     \
    slice_of_string("{\"speed\":7,\"name\":\"2025-01-15\",\"diag\":{\"temp\":-0.5},\"quoted\":"    \
                    "\"30\",\"on\":true,\"tags\":[1, 2],\"version\":1.10,\"empty\":\"\"}")

static void rules_judge_a_row(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SPEED = 7 -- why", "first"},
        {"speed = '7'", "first"},
        {"speed < 0", "none"},
        {"\"diag.temp\" < 0 AND diag IS NOT NULL", "first"},
        {"at = '2025-01-15 11:00+01:00'", "first"},
        {"name = '2025-01-15'", "first"},
        {"quoted > 200", "none"},
        {"200 > quoted AND quoted BETWEEN -1 AND 30", "first"},
        {"quoted = '30' AND quoted LIKE '3%'", "first"},
        {"name > 200 OR empty < 0", "none"},
        {"empty = '' OR empty < 0", "first"},
        {"\"on\" AND json_array_length(tags) = 2 AND version = '1.10'", "first"},
        {"name IN (500, '2025-01-15')", "first"},
        {"name NOT IN (200, 'ok')", "first"},
        {"quoted IN (-1, abs(-5), 30)", "first"},
        {"0 < tags ->> 0", "first"},
        {"_key = 17", "first"},
        {"_key > 50", "none"},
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
        const char *reason = rule_set_match(rules, &batch, 0, RECORD);
        assert_string_equal(reason == NULL ? "none" : reason, cases[i][1]);
        rule_set_free(rules);
    }
    batch_free(&batch);
}

static void a_field_may_appear_later(void **state) {
    (void)state;
    Batch batch = one_row();
    RuleSet *rules = NULL;
    assert_ok(rules_of("late", &rules));
    rule_set_bind(rules, &batch.schema);
    assert_string_equal(rule_set_match(rules, &batch, 0, slice_of_string("{\"speed\":300.5}")),
                        "second");
    assert_string_equal(rule_set_missing_column(rules, 0), "late");
    assert_null(rule_set_missing_column(rules, 1));

    assert_string_equal(rule_set_match(rules, &batch, 0, slice_of_string("{\"Late\":true}")),
                        "first");
    assert_null(rule_set_missing_column(rules, 0));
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
        cmocka_unit_test(a_field_may_appear_later),
        cmocka_unit_test(what_is_no_condition_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
