#include "stream/broker/broker.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/thread.h"
#include "stream/broker/coordinator.h"
#include "stream/broker/listener.h"
#include "stream/broker/offset_store.h"
#include "stream/broker/watch.h"

struct Broker {
    Services services;
    Connections *connections;
    Listeners *listeners;
    pthread_t thread;
    Letter stop;
};

void broker_raise_file_limit(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
}

static Status open_loop(Services *services, Error *error) {
    struct event_config *config = event_config_new();
    ASSERT(config != NULL);
    /* Other threads reach the loop through the mailbox alone. */
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    services->loop = event_base_new_with_config(config);
    event_config_free(config);
    if (services->loop == NULL) {
        return error_set(error, STATUS_IO, "cannot create the broker's event loop");
    }
    return mailbox_open(services->loop, &services->mailbox, error);
}

static void destroy(Broker *broker) {
    Services *services = &broker->services;
    listeners_close(broker->listeners);
    connections_free(broker->connections);
    coordinator_free(services->coordinator);
    watches_free(services->watches);
    offset_store_close(services->offsets);
    mailbox_close(services->mailbox);
    if (services->loop != NULL) {
        event_base_free(services->loop);
    }
    free(broker);
}

static void *run_loop(void *loop) {
    int result = event_base_dispatch(loop);
    ASSERT(result == 0);
    return NULL;
}

Status broker_start(Log *log, const BrokerOptions *options, Broker **broker, Error *error) {
    Broker *started = memory_zeroed(1, sizeof *started);
    Services *services = &started->services;
    services->log = log;
    services->options = *options;
    services->options.socket_path = services->options.listen = NULL;
    services->options.default_partitions = MAX_OF(options->default_partitions, 1);
    if (open_loop(services, error) != STATUS_OK ||
        offset_store_open(log, &services->offsets, error) != STATUS_OK) {
        destroy(started);
        return error->status;
    }
    services->watches = watches_new(log, services->mailbox);
    services->coordinator = coordinator_new(services->loop);
    started->connections = connections_new(services);
    if (listeners_open(services->loop, started->connections, options, &started->listeners, error) !=
        STATUS_OK) {
        destroy(started);
        return error->status;
    }
    started->thread = thread_start("broker", run_loop, services->loop);
    *broker = started;
    return STATUS_OK;
}

static void begin_stopping(void *argument) {
    Broker *broker = argument;
    listeners_close(broker->listeners);
    broker->listeners = NULL;
    connections_drain(broker->connections);
}

void broker_stop(Broker *broker) {
    if (broker == NULL) {
        return;
    }
    broker->stop = (Letter){.run = begin_stopping, .argument = broker};
    mailbox_post(broker->services.mailbox, &broker->stop);
    pthread_join(broker->thread, NULL);
    destroy(broker);
}
