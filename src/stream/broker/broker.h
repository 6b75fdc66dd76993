/* Serves a log over the Kafka protocol, as a cluster of one node. It runs on a thread of its own,
 * which never waits for a disk. docs/kafka-compatibility.md lists what is served and the limits. */
#pragma once

#include "config/topic_definition.h"
#include "stream/broker/gate.h"
#include "stream/log/log.h"

typedef struct Broker Broker;

/* What clients of the private socket are told to connect to. They must open the socket again,
 * whatever the address; this one only has to resolve without a name server. */
#define BROKER_LOCAL_HOST "127.0.0.1"
enum { BROKER_LOCAL_PORT = 1, BROKER_NODE_ID = 1 };

/* Zero means the default. Nothing is kept from the strings. */
typedef struct {
    /* The private Unix socket, in a directory that the caller has locked. What is there is
     * replaced. */
    const char *socket_path;
    const char *listen; /* HOST:PORT or [IPV6]:PORT; default: no TCP listener */
    /* For the TCP listener; it must outlast the broker. Default: loopback only, open to all. */
    Gate *gate;
    bool refuses_auto_create;
    int32_t default_partitions; /* default 1 */
    TopicPresets presets;

    /* Called on the broker's thread when a Yield request comes over the private socket. It must
     * return at once, and have another thread stop the broker. Default: the request is refused. */
    void (*yield)(void *context);
    void *yield_context;
} BrokerOptions;

/* Raises the soft limit of open files to the hard one. Call it before log_open, which sizes its
 * cache of descriptors by that limit. */
void broker_raise_file_limit(void);

/* Loads the groups' offsets, which are kept in the log's directory, and listens. Clients can
 * connect once it returns. */
MUST_CHECK Status broker_start(Log *log, const BrokerOptions *options, Broker **broker,
                               Error *error);
/* Stops reading requests, answers those under way (so every append that was begun is finished and
 * acknowledged), closes the connections and removes the socket. Close the log afterwards. Takes
 * NULL. */
void broker_stop(Broker *broker);
