#include "stream/client/kafka_client.h"

#include <stdlib.h>

enum { ROUND_TRIP_MS = 2000, TAKE_TRANSACTIONS_MS = 60000 };

rd_kafka_conf_t *kafka_conf_new(void) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    static const Property shared[] = {{"client.id", "varve"},
                                      {"allow.auto.create.topics", "false"}};
    Error error;
    ASSERT(kafka_conf_apply(conf, (Properties){shared, COUNT_OF(shared)}, &error) == STATUS_OK);
    rd_kafka_conf_set_log_cb(conf, NULL);
    return conf;
}

Status kafka_conf_apply(rd_kafka_conf_t *conf, Properties settings, Error *error) {
    for (size_t i = 0; i < settings.count; i++) {
        const Property *setting = &settings.items[i];
        char cause[ERROR_HINT_BYTES];
        if (rd_kafka_conf_set(conf, setting->name, setting->value, cause, sizeof cause) !=
            RD_KAFKA_CONF_OK) {
            error_set(error, STATUS_USAGE, "client setting %s: %s", setting->name, cause);
            return error_hint(
                error,
                "settings go by librdkafka's names, such as acks, retries or compression.type");
        }
        if (strcmp(setting->name, "debug") == 0) {
            rd_kafka_conf_set_log_cb(conf, rd_kafka_log_print);
        }
    }
    return STATUS_OK;
}

char *kafka_conf_text(const rd_kafka_conf_t *conf, const char *name, Arena *arena) {
    size_t size = 0;
    if (rd_kafka_conf_get(conf, name, NULL, &size) != RD_KAFKA_CONF_OK || size <= 1) {
        return NULL;
    }
    char *text = arena_zeroed(arena, size, 1);
    ASSERT(rd_kafka_conf_get(conf, name, text, &size) == RD_KAFKA_CONF_OK);
    return text;
}

int64_t kafka_conf_number(const rd_kafka_conf_t *conf, const char *name) {
    char text[32];
    size_t size = sizeof text;
    ASSERT(rd_kafka_conf_get(conf, name, text, &size) == RD_KAFKA_CONF_OK);
    return strcmp(text, "true") == 0 ? 1 : strtoll(text, NULL, 10);
}

Status kafka_client_start(Stream *stream, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                          rd_kafka_t **client, Error *error) {
    if (stream->driver->configure_client != NULL) {
        stream->driver->configure_client(stream, conf);
    }
    char cause[ERROR_HINT_BYTES];
    *client = rd_kafka_new(type, conf, cause, sizeof cause);
    if (*client != NULL) {
        return STATUS_OK;
    }
    rd_kafka_conf_destroy(conf);
    return error_set(error, STATUS_USAGE, "client settings: %s", cause);
}

Status kafka_transaction_outcome(rd_kafka_error_t *result, Error *error) {
    if (result == NULL) {
        return STATUS_OK;
    }
    error_set(error, rd_kafka_error_is_retriable(result) ? STATUS_UNAVAILABLE : STATUS_IO, "%s",
              rd_kafka_error_string(result));
    rd_kafka_error_destroy(result);
    return error->status;
}

Status kafka_client_take_transactions(rd_kafka_t *client, Error *error) {
    kafka_client_round_trip(client, NULL);
    if (kafka_transaction_outcome(rd_kafka_init_transactions(client, TAKE_TRANSACTIONS_MS),
                                  error) == STATUS_OK) {
        return STATUS_OK;
    }
    error_prefix(error, "Kafka begins no transaction");
    return error_hint(error, "that takes Write permission for transactional ids that begin with "
                             "import/, and as many brokers as "
                             "transaction.state.log.replication.factor");
}

void kafka_client_round_trip(rd_kafka_t *client, rd_kafka_topic_t *topic) {
    const struct rd_kafka_metadata *metadata;
    if (rd_kafka_metadata(client, 0, topic, &metadata, ROUND_TRIP_MS) ==
        RD_KAFKA_RESP_ERR_NO_ERROR) {
        rd_kafka_metadata_destroy(metadata);
    }
}
