#include <netdb.h>

#include "app/http/loopback.h"
#include "support/testing.h"

static bool is_loopback(const char *number) {
    struct addrinfo *found = NULL;
    assert_int_equal(
        getaddrinfo(number, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found), 0);
    bool result = loopback_has_address(found->ai_addr);
    freeaddrinfo(found);
    return result;
}

static void a_wildcard_is_not_loopback(void **state) {
    (void)state;
    assert_true(is_loopback("127.0.0.1"));
    assert_true(is_loopback("127.255.0.9"));
    assert_true(is_loopback("::1"));
    assert_true(is_loopback("::ffff:127.0.0.1"));
    assert_false(is_loopback("0.0.0.0"));
    assert_false(is_loopback("::"));
    assert_false(is_loopback("192.0.2.127"));
    assert_false(is_loopback("::ffff:192.0.2.127"));
}

static void the_name_listened_on_is_admitted(void **state) {
    (void)state;
    assert_true(loopback_admits("lake", "Lake:8080", "http://lake:8080"));
    assert_false(loopback_admits("lake", "lake.example:8080", NULL));
    assert_true(loopback_admits("lake", NULL, NULL));
    assert_false(loopback_admits("lake", NULL, "http://lake:8080"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wildcard_is_not_loopback),
        cmocka_unit_test(the_name_listened_on_is_admitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
