/* What the private socket offers, and the limits that take minutes to reach. */
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "stream/broker/broker.h"
#include "stream/wire/api.h"
#include "support/testing.h"

typedef struct {
    Log *log;
    Broker *broker;
    struct sockaddr_un address;
    Arena arena;
} Fixture;

static Status start(Fixture *fixture, const char *directory, BrokerOptions options, Error *error) {
    *fixture = (Fixture){.address.sun_family = AF_UNIX};
    (void)snprintf(fixture->address.sun_path, sizeof fixture->address.sun_path, "%s/socket",
                   directory);
    options.socket_path = fixture->address.sun_path;
    if (log_open(&(LogOptions){.directory = directory}, &fixture->log, error) != STATUS_OK) {
        return error->status;
    }
    return broker_start(fixture->log, &options, &fixture->broker, error);
}

static void stop(Fixture *fixture) {
    broker_stop(fixture->broker);
    assert_int_equal(access(fixture->address.sun_path, F_OK), -1);
    log_close(fixture->log);
    arena_free(&fixture->arena);
}

static int connect_to(const Fixture *fixture) {
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(
        connect(client, (const struct sockaddr *)&fixture->address, sizeof fixture->address), 0);
    return client;
}

static void call(Fixture *fixture, int client, ApiKey key, const void *request, void *response) {
    Error error;
    RequestHeader header = {.api_key = (int16_t)key, .version = api_find((int)key)->max_version};
    Buffer frame = {0};
    api_encode_request(&frame, &header, request);
    assert_int_equal(write(client, frame.data, frame.size), frame.size);
    assert_int_equal(recv(client, frame.data, FRAME_PREFIX_BYTES, MSG_WAITALL), FRAME_PREFIX_BYTES);
    size_t size = frame_size(frame.data);
    uint8_t *body = arena_zeroed(&fixture->arena, size, 1);
    assert_int_equal(recv(client, body, size, MSG_WAITALL), size);
    assert_ok(
        api_decode_response(slice_of(body, size), &header, &fixture->arena, response, &error));
    buffer_free(&frame);
}

static void count_call(void *count) {
    atomic_fetch_add((atomic_int *)count, 1);
}

static void only_an_owner_with_the_hook_yields(void **state) {
    for (int has_hook = 0; has_hook <= 1; has_hook++) {
        Error error;
        Fixture fixture;
        atomic_int calls = 0;
        assert_ok(
            start(&fixture, *state,
                  (BrokerOptions){.yield = has_hook ? count_call : NULL, .yield_context = &calls},
                  &error));
        struct stat facts;
        assert_int_equal(stat(fixture.address.sun_path, &facts), 0);
        assert_int_equal(facts.st_mode & (S_IRWXG | S_IRWXO), 0);
        int client = connect_to(&fixture);
        YieldResponse response;
        call(&fixture, client, API_YIELD, &(YieldRequest){0}, &response);
        assert_int_equal(response.will_yield, has_hook);
        assert_int_equal(calls, has_hook);
        stop(&fixture);
        close(client);
    }
}

static void retention_is_described_with_its_holder(void **state) {
    Error error;
    Fixture fixture;
    assert_ok(start(&fixture, *state, (BrokerOptions){0}, &error));
    Properties settings = {&(Property){"retention.hold.groups", "billing"}, 1};
    assert_ok(log_create_topic(fixture.log, "t", 2, settings, LOG_APPLY, &error));
    int client = connect_to(&fixture);
    DescribeRetentionResponse response;
    call(&fixture, client, API_DESCRIBE_RETENTION, &(DescribeRetentionRequest){"t"}, &response);
    assert_int_equal(response.partition_count, 2);
    assert_string_equal(response.partitions[1].holder, "group billing");
    assert_string_equal(response.partitions[1].limit, "retention.ms");
    call(&fixture, client, API_DESCRIBE_RETENTION, &(DescribeRetentionRequest){"absent"},
         &response);
    assert_int_equal(response.error_code, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    stop(&fixture);
    close(client);
}

static void a_stalled_client_is_closed_and_an_idle_command_is_not(void **state) {
    Error error;
    Fixture fixture;
    assert_ok(start(&fixture, *state, (BrokerOptions){0}, &error));
    int stalled = connect_to(&fixture);
    assert_int_equal(write(stalled, "\0\0\0\x20half", 8), 8);
    int idle = connect_to(&fixture);
    MetadataResponse response;
    /* After two turns of the loop it has read the other client's bytes. */
    for (int turn = 0; turn < 2; turn++) {
        call(&fixture, idle, API_METADATA, &(MetadataRequest){0}, &response);
    }
    clock_shift(US_PER_HOUR);
    assert_int_equal(recv(stalled, &(char){0}, 1, 0), 0);
    call(&fixture, idle, API_METADATA, &(MetadataRequest){0}, &response);
    assert_string_equal(response.brokers[0].host, BROKER_LOCAL_HOST);
    stop(&fixture);
    close(stalled);
    close(idle);
}

static void a_failed_start_leaves_nothing_behind(void **state) {
    Error error;
    Fixture fixture;
    assert_fails(start(&fixture, *state, (BrokerOptions){.listen = "9092"}, &error), STATUS_USAGE,
                 "HOST:PORT");
    stop(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(only_an_owner_with_the_hook_yields),
        scratch_test(retention_is_described_with_its_holder),
        scratch_test(a_stalled_client_is_closed_and_an_idle_command_is_not),
        scratch_test(a_failed_start_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
