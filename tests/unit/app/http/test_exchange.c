#include <sys/socket.h>
#include <unistd.h>

#include "app/http/exchange.h"
#include "support/testing.h"

enum { MAX_BODY_BYTES = 64 };

static const char *const samples[] = {
    "POST /v1/query?a=%41&b HTTP/1.1\r\nHost: h\r\nContent-Length: 8\r\n\r\nSELECT 1",
    "\r\nPOST /a/%2f HTTP/1.1\r\nhost:h \r\nExpect: 100-continue\r\nTransfer-Encoding: Chunked\r\n"
    "\r\n2;x\r\nSE\r\n06\r\nLECT 1\r\n0\r\nA: b\r\n\r\n"};

/* The status of the first request in `bytes`, or 0 if there is none. */
static int take_request(Slice bytes, Buffer *body) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_equal(write(ends[1], bytes.data, bytes.size), bytes.size);
    shutdown(ends[1], SHUT_WR);
    Peer peer = {0};
    channel_open(&peer.channel, ends[0], NULL);
    Exchange exchange = {.peer = &peer};
    HttpReply reply = {0};
    bool has_request = exchange_read_head(&exchange, &reply);
    if (has_request && reply.code == 0 &&
        exchange_read_body(&exchange, MAX_BODY_BYTES, body, &reply)) {
        Slice names[PATH_MAX_NAMES];
        HttpParameter parameter;
        (void)http_path_matches("/a/{name}", exchange.request.path, &exchange.arena, names);
        while (http_next_parameter(&exchange.request.query, &exchange.arena, &parameter)) {
        }
        reply.code = CODE_OK;
    }
    int code = (int)reply.code;
    if (has_request) {
        /* Where a refused request ends is not known, so nothing may follow it. */
        assert_true(!exchange_finish(&exchange, reply) || code == CODE_OK);
    }
    peer_end(&peer);
    close(ends[0]);
    close(ends[1]);
    return code;
}

static void only_a_whole_request_is_taken(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        for (size_t size = 0; size <= strlen(samples[i]); size++) {
            Buffer body = {0};
            bool is_taken = take_request(slice_of(samples[i], size), &body) == CODE_OK;
            assert_int_equal(is_taken, size == strlen(samples[i]));
            if (is_taken) {
                assert_slice(buffer_slice(&body), "SELECT 1");
            }
            buffer_free(&body);
        }
    }
}

static void a_damaged_request_is_taken_within_bounds_or_refused(void **state) {
    (void)state;
    static const char telling[] = "\r\n\t :;%?&/f09\xff";
    Random random = random_seeded(1);
    size_t taken_count = 0;
    for (size_t round = 0; round < 3000; round++) {
        Buffer bytes = {0};
        Buffer body = {0};
        buffer_append_string(&bytes, samples[round % COUNT_OF(samples)]);
        for (size_t n = random_below(&random, 3) + 1; n > 0; n--) {
            bytes.data[random_below(&random, bytes.size)] =
                (uint8_t)telling[random_below(&random, sizeof telling)];
        }
        int code = take_request(buffer_slice(&bytes), &body);
        assert_true(code < CODE_INTERNAL_ERROR && body.size <= MAX_BODY_BYTES);
        taken_count += code == CODE_OK;
        buffer_free(&bytes);
        buffer_free(&body);
    }
    assert_in_range(taken_count, 100, 2900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_whole_request_is_taken),
        cmocka_unit_test(a_damaged_request_is_taken_within_bounds_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
