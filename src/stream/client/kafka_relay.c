#include "stream/client/kafka_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/thread.h"
#include "stream/client/kafka_link.h"

enum { LANE_BYTES = 64 << 10 };
enum { CLIENT, BROKER, END_COUNT };

struct KafkaRelays {
    const KafkaSettings *settings;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    size_t running_count;
};

/* Bytes that one end has sent, and the other has yet to take. */
typedef struct {
    size_t start;
    size_t end;
    uint8_t bytes[LANE_BYTES];
} Lane;

typedef struct {
    KafkaRelays *relays;
    BrokerAddress address;
    KafkaSocket client;
    Lane lanes[END_COUNT]; /* by sender */
} Relay;

/* As kafka_socket_try. */
static ssize_t advance(Lane *lane, int sender, KafkaSocket **ends, struct pollfd *waits) {
    if (lane->start == lane->end) {
        ssize_t count = kafka_socket_try(ends[sender], SOCKET_RECEIVE, lane->bytes, LANE_BYTES,
                                         &waits[sender].events);
        lane->start = 0;
        lane->end = (size_t)MAX_OF(count, 0);
        return count;
    }
    int receiver = sender == CLIENT ? BROKER : CLIENT;
    ssize_t count = kafka_socket_try(ends[receiver], SOCKET_SEND, lane->bytes + lane->start,
                                     lane->end - lane->start, &waits[receiver].events);
    lane->start += (size_t)MAX_OF(count, 0);
    return count;
}

static void carry(Relay *relay, KafkaSocket *broker) {
    KafkaSocket *ends[END_COUNT] = {&relay->client, broker};
    for (bool has_hung_up = false;;) {
        struct pollfd waits[END_COUNT] = {{.fd = relay->client.descriptor},
                                          {.fd = broker->descriptor}};
        ssize_t sent = advance(&relay->lanes[CLIENT], CLIENT, ends, waits);
        ssize_t answered = advance(&relay->lanes[BROKER], BROKER, ends, waits);
        bool has_moved = sent > 0 || answered > 0;
        if (sent < 0 || answered < 0 || (has_hung_up && !has_moved)) {
            return;
        }
        if (!has_moved && poll(waits, END_COUNT, -1) > 0) {
            has_hung_up =
                ((waits[CLIENT].revents | waits[BROKER].revents) & (POLLHUP | POLLERR)) != 0;
        }
    }
}

/* A failure only closes the connection, and librdkafka tries again. The driver's own requests meet
 * the same failure, and report it. */
static void *run_relay(void *argument) {
    Relay *relay = argument;
    KafkaRelays *relays = relay->relays;
    KafkaLink *link;
    Error ignored;
    if (kafka_link_open(relays->settings, &relay->address, &link, &ignored) == STATUS_OK) {
        carry(relay, &link->socket);
        kafka_link_close(link);
    }
    kafka_socket_close(&relay->client);
    free(relay);
    OPENSSL_thread_stop(); /* now, while the process cannot be exiting */
    pthread_mutex_lock(&relays->mutex);
    relays->running_count--;
    pthread_cond_broadcast(&relays->changed);
    pthread_mutex_unlock(&relays->mutex);
    return NULL;
}

/* It must not wait: librdkafka holds a lock that its other threads need. `name` is HOST:PORT. */
static int connect_client(int descriptor, const struct sockaddr *resolved, int resolved_size,
                          const char *name, void *opaque) {
    (void)resolved, (void)resolved_size;
    const char *colon = strrchr(name, ':');
    int pair[END_COUNT];
    if (colon == NULL) {
        return EINVAL;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0) {
        return errno;
    }
    int code = dup3(pair[0], descriptor, O_CLOEXEC) < 0 ? errno : 0;
    close(pair[0]);
    if (code != 0) {
        close(pair[1]);
        return code;
    }
    KafkaRelays *relays = opaque;
    Relay *relay = memory_zeroed(1, sizeof *relay);
    relay->relays = relays;
    relay->client.descriptor = pair[1];
    int brackets = *name == '[';
    (void)snprintf(relay->address.host, sizeof relay->address.host, "%.*s",
                   (int)(colon - name) - 2 * brackets, name + brackets);
    relay->address.port = (int32_t)strtol(colon + 1, NULL, 10);
    pthread_mutex_lock(&relays->mutex);
    relays->running_count++;
    pthread_mutex_unlock(&relays->mutex);
    pthread_detach(thread_start("kafka relay", run_relay, relay));
    return 0;
}

KafkaRelays *kafka_relays_new(const KafkaSettings *settings) {
    KafkaRelays *relays = memory_zeroed(1, sizeof *relays);
    relays->settings = settings;
    pthread_mutex_init(&relays->mutex, NULL);
    pthread_cond_init(&relays->changed, NULL);
    return relays;
}

void kafka_relays_free(KafkaRelays *relays) {
    if (relays == NULL) {
        return;
    }
    pthread_mutex_lock(&relays->mutex);
    while (relays->running_count > 0) {
        pthread_cond_wait(&relays->changed, &relays->mutex);
    }
    pthread_mutex_unlock(&relays->mutex);
    pthread_cond_destroy(&relays->changed);
    pthread_mutex_destroy(&relays->mutex);
    free(relays);
}

void kafka_relays_serve(KafkaRelays *relays, rd_kafka_conf_t *conf) {
    ASSERT(rd_kafka_conf_set(conf, "security.protocol", "plaintext", NULL, 0) == RD_KAFKA_CONF_OK);
    rd_kafka_conf_set_opaque(conf, relays);
    rd_kafka_conf_set_connect_cb(conf, connect_client);
}
