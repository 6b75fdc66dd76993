#include "app/http/guard.h"
#include "support/testing.h"

static bool admits(SecuritySettings security, bool is_on_loopback, HttpRequest request) {
    Error error;
    HttpGuard *guard = NULL;
    assert_ok(http_guard_new(&security, &(Address){"0.0.0.0", 80}, is_on_loopback, &guard, &error));
    bool is_admitted = http_guard_check_site(guard, &request, &error) == STATUS_OK;
    http_guard_free(guard);
    return is_admitted;
}

static void any_name_will_do_only_on_a_network_with_tokens_and_no_hosts(void **state) {
    (void)state;
    const HttpRequest named = {.host = "varve.example:80"};
    SecuritySettings security = {.allows_unauthenticated = true};
    assert_false(admits(security, false, named));
    assert_true(admits(security, false, (HttpRequest){.host = "192.0.2.1:80"}));

    security.http.tokens = &(HttpToken){.name = "a", .secret = "0123456789abcdef"};
    security.http.token_count = 1;
    assert_true(admits(security, false, named));
    assert_false(admits(security, true, named));
    assert_false(admits(security, false, (HttpRequest){.host = named.host, .origin = "http://b"}));

    security.http.hosts = (const char *[]){"other.example:443"};
    security.http.host_count = 1;
    assert_false(admits(security, false, named));
    assert_true(admits(security, false, (HttpRequest){.host = "other.example"}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_name_will_do_only_on_a_network_with_tokens_and_no_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
