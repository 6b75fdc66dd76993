#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "config/settings_change.h"
#include "support/testing.h"

static Settings settings;
static Error error;

static Status load_with(const char *yaml, SettingsFlags flags) {
    File file = {0};
    assert_ok(file_open(&file, "varve.yaml", O_WRONLY | O_CREAT | O_TRUNC, &error));
    assert_ok(file_write_at(&file, 0, slice_of_string(yaml), &error));
    file_close(&file);
    settings_free(&settings);
    return settings_load(&flags, &settings, &error);
}

static Status load(const char *yaml) {
    return load_with(yaml, (SettingsFlags){0});
}

static int set_up(void **state) {
    return scratch_set_up(state) != 0 || chdir(*state) != 0 || unsetenv("VARVE_CONFIG") != 0 ||
           unsetenv("VARVE_ENV") != 0 || unsetenv("VARVE_DATA_DIR") != 0;
}

static int tear_down(void **state) {
    settings_free(&settings);
    return chdir("/") != 0 || scratch_tear_down(state) != 0;
}

static void an_empty_file_gives_the_defaults(void **state) {
    (void)state;
    assert_ok(load("---\n# nothing yet\ntables:\n"));
    assert_string_equal(settings.project, "default");
    assert_string_equal(settings.catalog, "varve-data/catalog.db");
    assert_string_equal(address_text(&settings.listen, &settings.arena), "127.0.0.1:9092");
    assert_int_equal(settings.archive_memory_bytes, 256 * MIB);
    assert_true(settings.broker.auto_create_topics && !settings.uses_kafka);
}

static const char two_environments[] =
    "http: '[::1]:80'\n"
    "log_vacuum_schedule: '*/15 1-5 * jan mon-fri'\n"
    "topics:\n"
    "  t: {partitions: 3, retention.ms: 1d, retention.bytes: 2GiB, producer: {acks: all}, "
    "expect: {consumers: 3}}\n"
    "tables:\n"
    "  t:\n"
    "    ttl: 90d\n"
    "    start: 2025-01-15\n"
    "    index:\n"
    "      - {name: kind, type: string}\n"
    "      - {name: at, field: a.ts, type: timewindow, duration: 1h, unit: ms, max_past: 7d}\n"
    "environments:\n"
    "  test:\n"
    "    topics: {t: {retention.hours: 4}}\n"
    "    tables: {t: {keep_raw: yes}}\n"
    "  production:\n"
    "    catalog: postgresql://varve:hunter2@db/varve\n"
    "    listen: ${ONLY_SET_IN_PRODUCTION:-0.0.0.0:9092}\n"
    "    project: ${ALSO_ONLY_THERE:-fleet}\n";

static void an_environment_overrides_key_by_key(void **state) {
    (void)state;
    assert_ok(load_with(two_environments, (SettingsFlags){.environment = "test"}));
    const TopicDefinition *topic = settings_find_topic(&settings, "t");
    assert_int_equal(topic->partitions, 3);
    assert_string_equal(properties_get(&topic->kafka, "retention.ms"), "14400000");
    assert_string_equal(properties_get(&topic->kafka, "retention.bytes"), "2147483648");
    assert_string_equal(properties_get(&topic->producer, "acks"), "all");
    const TableDefinition *table = settings_find_table(&settings, "T");
    assert_true(table->keep_raw && table->start == TABLE_START_AT_TIME);
    assert_string_equal(attribute_text(&table->index.attributes[0], &settings.arena),
                        "timewindow of 1h on a.ts");
    assert_int_equal(table->index.attributes[0].spelling.unit, TIME_UNIT_MS);
    assert_string_equal(settings.storage, "varve-data/test/archive");
    assert_string_equal(settings.http.host, "::1");
    assert_int_equal(table->ttl_us, 90 * US_PER_DAY);
    assert_int_equal(topic->expect.consumers, 3);

    assert_fails(load(two_environments), STATUS_USAGE, "none was chosen");
    assert_non_null(strstr(error.hint, "test, production"));
    assert_fails(load_with(two_environments, (SettingsFlags){.environment = "prod"}), STATUS_USAGE,
                 "no environment \"prod\"");
    assert_ok(load_with(two_environments, (SettingsFlags){.environment = "production"}));
    assert_string_equal(settings.catalog, "postgresql://varve:hunter2@db/varve");
    assert_true(settings.storage_is_local && !settings.catalog_is_local);
}

static void a_survey_needs_no_environment_and_no_variables(void **state) {
    (void)state;
    assert_ok(load_with(two_environments, (SettingsFlags){.is_survey = true}));
    assert_int_equal(settings.environment_count, 2);
    assert_string_equal(settings.environments[1], "production");
    assert_ok(load_with("kafka: {bootstrap.servers: '${UNSET_A}'}\nallotment: ${UNSET_B}\n"
                        "schema_registry: ${UNSET_A}",
                        (SettingsFlags){.is_survey = true}));
    assert_true(settings.uses_kafka && settings.allotment_bytes == 0);
    assert_int_equal(settings.unset_variable_count, 2);
}

static void security_is_read(void **state) {
    (void)state;
    assert_ok(load_with("security:\n  kafka: {users: {ann: pw}, tls: {certificate: c, key: /k}}\n"
                        "  http: {tokens: {ci: {token: 0123456789abcdef}}, hosts: [a.example]}",
                        (SettingsFlags){.config = "./varve.yaml"}));
    assert_string_equal(settings.security.kafka.tls.certificate, "./c");
    assert_string_equal(properties_get(&settings.security.kafka.users, "ann"), "pw");
    assert_int_equal(settings.security.http.tokens[0].access, ACCESS_READ);
    assert_string_equal(settings.security.http.hosts[0], "a.example");
}

static void flag_beats_variable_beats_file(void **state) {
    (void)state;
    assert_ok(load_with("data_dir: in-file", (SettingsFlags){.config = "./varve.yaml"}));
    assert_string_equal(settings.data_dir, "./in-file");
    setenv("VARVE_DATA_DIR", "in-variable", 1);
    assert_ok(load("data_dir: in-file"));
    assert_string_equal(settings.data_dir, "in-variable");
    assert_ok(load_with("data_dir: in-file", (SettingsFlags){.data_dir = "in-flag"}));
    assert_string_equal(settings.data_dir, "in-flag");
    assert_fails(load_with("", (SettingsFlags){.config = "other.yaml"}), STATUS_USAGE,
                 "other.yaml: No such file");
}

static void variables_are_read_and_never_shown(void **state) {
    (void)state;
    setenv("SECRET", "hunter2!", 1);
    assert_ok(load("storage: a-${SECRET}-$${SECRET}-${UNSET_NAME:-b}"));
    assert_string_equal(settings.storage, "a-hunter2!-${SECRET}-b");
    assert_fails(load("storage: ${UNSET_NAME}"), STATUS_USAGE,
                 "UNSET_NAME is not set (varve.yaml:1)");
    static const char *const leaks[] = {"project: ${SECRET}",
                                        "archive_memory: ${SECRET}",
                                        "listen: me:hunter2@host",
                                        "storage: s3://key:hunter2@lake",
                                        "catalog: mysql://me:hunter2@db",
                                        "security: {http: {tokens: {a: {token: hunter2}}}}",
                                        "security: {http: {tokens: {a: hunter2}}}",
                                        "kafka: {sasl.password: hunter2}",
                                        "topics: {t: {sasl.password:hunter2}}"};
    for (size_t i = 0; i < COUNT_OF(leaks); i++) {
        assert_int_equal(load(leaks[i]), STATUS_USAGE);
        assert_true(strstr(error.message, "hunter2") == NULL &&
                    strstr(error.hint, "hunter2") == NULL);
    }
}

static void aliases_and_merge_keys_work(void **state) {
    (void)state;
    assert_ok(load("topics:\n  a: &usual {partitions: &n 2, retention.hours: *n}\n  b: {<<: "
                   "*usual, partitions: 5}\n"));
    assert_int_equal(settings.topics[0].partitions, 2);
    assert_int_equal(settings.topics[1].partitions, 5);
    assert_string_equal(properties_get(&settings.topics[1].kafka, "retention.ms"), "7200000");
}

static void pasted_text_works(void **state) {
    (void)state;
    assert_ok(load("```yaml\nstorage:\u00A0x:\u00A0y\ntopics:\n\u00A0\u00A0t: {}\n```\n"));
    assert_string_equal(settings.storage, "x:\u00A0y");
    assert_string_equal(settings.topics[0].name, "t");
}

static void mistakes_are_named_with_their_line(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"\ntabels: {}", "unknown key \"tabels\" (varve.yaml:2)", "\"tables\""},
        {"topics:\n  t:\n    retention.byte: 1",
         "topics.t: unknown key \"retention.byte\" (varve.yaml:3)", "\"retention.bytes\""},
        {"environments: {a: {}, b: {alotment: 1}}", "environments.b: unknown key", "\"allotment\""},
        {"project: a\n\nproject: b", "\"project\" is already given on line 1 (varve.yaml:3)", ""},
        {"tables:\n\tt: {}", "tab, which YAML does not allow (varve.yaml:2)", "spaces"},
        {"topics: {t: {partitions: ${N}}}", "not valid YAML", "needs quotes"},
        {"project: a\n---\nproject: b", "second YAML document", ""},
        {"a: &a [*a]", "names no anchor", ""},
        {"tables: [a]", "tables: expected keys with values, but found a list", ""},
        {"just words", "expected keys with values", ""},
        {"archive_memory: 15MiB", "less than 16MiB", ""},
        {"storage:", "storage: the value is missing (varve.yaml:1)", "null"},
        {"listen: 9092", "not HOST:PORT", ""},
        {"project: ../up", "not a valid project name", ""},
        {"environments: {../up: {}}", "not a valid environment name", ""},
        {"topics: {a/b: {}}", "not a valid topic name", ""},
        {"topics: {t: {retention.ms: 1, retention.hours: 1}}", "not both", ""},
        {"timezone: Mars/Olympus", "unknown time zone", ""},
        {"log_vacuum_schedule: 0 25 * * *", "no valid hour", ""},
        {"log_vacuum_schedule: 0 0 1 * * *", "more than five fields", ""},
        {"schema_registry: registry:8081", "is not a URL", "http://"},
        {"storage: gs://lake", "gs:// is not supported", "s3://"},
        {"kafka: {acks: all}", "bootstrap.servers is missing", ""},
        {"security: {http: {tls: {key: k}}}", "both a certificate and a key", ""},
        {"tables: {t: {ttl: 90}}", "tables.t.ttl: \"90\" is not a duration", ""},
        {"tables: {t: {}, T: {}}", "differ only in letter case", ""},
        {"tables: {t: {columns: {a: float}}}",
         "is not bool, long, double, timestamp, string or json", ""},
        {"tables: {t: {reject: [{reason: r}]}}", "needs a \"when\"", ""},
        {"tables: {t: {index: [~]}}", "needs a name and a type", ""},
        {"tables: {t: {index: [{name: a, type: string, zoom: 3}]}}", "which has no \"zoom\"", ""},
        {"tables: {t: {index: [{name: a, type: heretile}]}}", "needs a zoom", ""},
        {"tables: {t: {index: []}}", "no timewindow", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(load(cases[i][0]), STATUS_USAGE, cases[i][1]);
        assert_non_null(strstr(error.hint, cases[i][2]));
    }
}

static void size_is_bounded(void **state) {
    (void)state;
    Buffer yaml = {0};
    buffer_append_string(&yaml, "a0: &a0 [x, x]\n");
    for (int i = 1; i < 10; i++) {
        buffer_append_format(&yaml, "a%d: &a%d [", i, i);
        for (int n = 0; n < 10; n++) {
            buffer_append_format(&yaml, "*a%d,", i - 1);
        }
        buffer_append_string(&yaml, "]\n");
    }
    assert_fails(load(buffer_string(&yaml)), STATUS_USAGE, "too large once their aliases");
    for (yaml.size = 0; yaml.size < MIB;) {
        buffer_append_byte(&yaml, '[');
    }
    assert_fails(load(buffer_string(&yaml)), STATUS_USAGE, "nested too deeply");
    buffer_append_byte(&yaml, '[');
    assert_fails(load(buffer_string(&yaml)), STATUS_USAGE, "is larger than");
    buffer_free(&yaml);
}

static void a_reload_cannot_leave_a_listener_open_that_the_file_forbids(void **state) {
    (void)state;
    assert_ok(load("listen: 0.0.0.0:9092\n"));
    Settings running = settings;
    running.security.allows_unauthenticated = true;
    assert_fails(settings_check_reload(&running, &settings, &error), STATUS_USAGE,
                 "\"security.allow_unauthenticated\" takes a restart");
    running.listen = settings.listen = (Address){"127.0.0.1", 9092};
    assert_ok(settings_check_reload(&running, &settings, &error));
}

#define settings_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        settings_test(an_empty_file_gives_the_defaults),
        settings_test(an_environment_overrides_key_by_key),
        settings_test(a_survey_needs_no_environment_and_no_variables),
        settings_test(security_is_read),
        settings_test(a_reload_cannot_leave_a_listener_open_that_the_file_forbids),
        settings_test(flag_beats_variable_beats_file),
        settings_test(variables_are_read_and_never_shown),
        settings_test(aliases_and_merge_keys_work),
        settings_test(mistakes_are_named_with_their_line),
        settings_test(pasted_text_works),
        settings_test(size_is_bounded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
