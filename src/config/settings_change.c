#include "config/settings_change.h"

static bool texts_differ(const char *a, const char *b) {
    return a == NULL || b == NULL ? a != b : strcmp(a, b) != 0;
}

static bool addresses_differ(const Address *a, const Address *b) {
    return a->port != b->port || strcmp(a->host, b->host) != 0;
}

static bool properties_differ(const PropertyList *a, const PropertyList *b) {
    for (size_t i = 0; i < a->count; i++) {
        if (texts_differ(a->items[i].value, properties_get(b, a->items[i].name))) {
            return true;
        }
    }
    return a->count != b->count;
}

static bool s3_differs(const S3Settings *a, const S3Settings *b) {
    return texts_differ(a->endpoint, b->endpoint) || texts_differ(a->region, b->region) ||
           texts_differ(a->profile, b->profile) || a->timeout_us != b->timeout_us ||
           a->addressing != b->addressing || a->credentials != b->credentials ||
           texts_differ(a->credentials_endpoint, b->credentials_endpoint);
}

static bool broker_differs(const BrokerSettings *a, const BrokerSettings *b) {
    return a->auto_create_topics != b->auto_create_topics ||
           a->default_partitions != b->default_partitions ||
           a->min_insync_replicas != b->min_insync_replicas;
}

static bool tls_is_switched(TlsFiles a, TlsFiles b) {
    return (a.certificate == NULL) != (b.certificate == NULL);
}

/* As far as the address shows without being resolved. */
static bool may_admit_strangers_to_topics(const Settings *settings) {
    const char *host = settings->listen.host;
    bool is_loopback = strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
                       strcmp(host, "127.0.0.1") == 0;
    return settings->security.allows_unauthenticated && !settings->uses_kafka &&
           settings->security.kafka.users.count == 0 && !is_loopback;
}

Status settings_check_reload(const Settings *running, const Settings *wanted, Error *error) {
    const struct {
        const char *key;
        bool differs;
    } fixed[] = {
        {"project", texts_differ(running->project, wanted->project)},
        {"data_dir", texts_differ(running->data_dir, wanted->data_dir)},
        {"storage", texts_differ(running->storage, wanted->storage)},
        {"s3", s3_differs(&running->s3, &wanted->s3)},
        {"catalog", texts_differ(running->catalog, wanted->catalog)},
        {"kafka", properties_differ(&running->kafka, &wanted->kafka)},
        {"schema_registry", texts_differ(running->schema_registry, wanted->schema_registry)},
        {"listen", addresses_differ(&running->listen, &wanted->listen)},
        {"advertise", addresses_differ(&running->advertise, &wanted->advertise)},
        {"http", addresses_differ(&running->http, &wanted->http)},
        {"archive_memory", running->archive_memory_bytes != wanted->archive_memory_bytes},
        {"broker", broker_differs(&running->broker, &wanted->broker)},
        {"security.kafka.tls",
         tls_is_switched(running->security.kafka.tls, wanted->security.kafka.tls)},
        {"security.kafka.users",
         (running->security.kafka.users.count > 0) != (wanted->security.kafka.users.count > 0)},
        /* Or the listener would stay open under a file that forbids it. */
        {"security.allow_unauthenticated",
         may_admit_strangers_to_topics(running) && !wanted->security.allows_unauthenticated},
        {"security.http.tls",
         tls_is_switched(running->security.http.tls, wanted->security.http.tls)},
        /* Or a file that is caught half written would open the server to all. */
        {"security.http.tokens",
         running->security.http.token_count > 0 && wanted->security.http.token_count == 0},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (fixed[i].differs) {
            error_set(error, STATUS_USAGE, "the change to \"%s\" takes a restart", fixed[i].key);
            return error_hint(error, "restart the server, or undo that change to reload the rest");
        }
    }
    return STATUS_OK;
}
