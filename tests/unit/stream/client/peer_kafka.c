/* Run by tests/e2e/test_commands_on_kafka.py, with a broker's address in VARVE_TEST_KAFKA. */
#include <stdlib.h>

#include "stream/client/admin.h"
#include "stream/client/conformance.h"

static Property servers = {.name = "bootstrap.servers"};
static StreamOptions options = {.kafka = {&servers, 1}};

static int give_options(void **state) {
    *state = &options;
    return 0;
}

static int delete_topic(void **state) {
    Error error;
    Stream *stream;
    assert_ok(stream_open(*state, &stream, &error));
    Status status = stream_delete_topic(stream, "events", &error);
    stream_close(stream);
    return status != STATUS_OK && status != STATUS_NOT_FOUND;
}

int main(void) {
    servers.value = getenv("VARVE_TEST_KAFKA");
    ASSERT(servers.value != NULL);
    return stream_conformance_run("kafka", give_options, delete_topic);
}
