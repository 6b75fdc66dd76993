#include "app/cli/command_line.h"
#include "support/testing.h"

static const Command send = {
    .name = "send",
    .arguments = "FILE...",
    .min_arguments = 1,
    .max_arguments = 3,
    .flags = (const Flag[]){{.name = "--to", .value = "T", .is_required = true},
                            {.name = "--raw"},
                            {.name = "-X", .value = "name=value", .is_repeatable = true},
                            {0}},
};
static const Command topic_list = {.name = "topic list"};

static Arena arena;
static CommandLine line;
static Error error;

static Status parse(const char *typed) {
    static const Command *const commands[] = {&send, &topic_list, NULL};
    const char *words[32];
    size_t count = 0;
    char *rest = arena_string(&arena, typed);
    while (rest != NULL) {
        words[count++] = strsep(&rest, "|");
    }
    return command_line_parse(commands, words, count, &arena, &line, &error);
}

static int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

static void flags_stand_anywhere_in_either_form(void **state) {
    (void)state;
    assert_ok(parse(
        "--format|csv|send|-|--to=a=b|-X|x=1|-- note\nSELECT 1|-Xy=2|--format=json|--|--raw"));
    const Invocation *call = &line.call;
    assert_ptr_equal(call->command, &send);
    assert_int_equal(call->format, OUTPUT_JSON);
    assert_int_equal(call->argument_count, 3);
    assert_string_equal(call->arguments[2], "--raw");
    assert_false(flag_is_set(call, "--raw"));
    assert_string_equal(flag_value(call, "--to"), "a=b");
    FlagValues settings = flag_values(call, "-X");
    assert_int_equal(settings.count, 2);
    assert_string_equal(settings.items[1], "y=2");

    assert_ok(parse("topic|--env|list|list"));
    assert_ptr_equal(call->command, &topic_list);
    assert_ok(parse("send|-h"));
    assert_true(line.wants_help);
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"sned", "unknown command \"sned\"", "\"send\""},
        {"topic|lsit", "unknown command \"topic lsit\"", "\"topic list\""},
        {"send|f|--rwa", "unknown flag --rwa", "--raw"},
        {"send|--to|t", "needs FILE...", "varve send FILE... --to T [flags]"},
        {"send|f", "needs --to T", ""},
        {"send|f|--to|--raw", "--to needs a value", ""},
        {"send|f|--to", "--to needs a value", ""},
        {"send|f|--to|a|--to|b", "given twice", ""},
        {"send|f|--raw=no", "takes no value", ""},
        {"topic|list|extra", "unexpected argument \"extra\"", ""},
        {"topic|list|--data-dir|", "--data-dir needs a value", ""},
        {"topic|list|--format|xml", "\"xml\" is not table, json or csv", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(parse(cases[i][0]), STATUS_USAGE, cases[i][1]);
        assert_non_null(strstr(error.hint, cases[i][2]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(flags_stand_anywhere_in_either_form),
                                       cmocka_unit_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
