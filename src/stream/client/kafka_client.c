#include "stream/client/kafka_client.h"

enum { ROUND_TRIP_MS = 2000 };

rd_kafka_conf_t *kafka_conf_new(void) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    static const StreamSetting shared[] = {{"client.id", "varve"},
                                           {"allow.auto.create.topics", "false"}};
    Error error;
    ASSERT(kafka_conf_apply(conf, (StreamSettings){shared, COUNT_OF(shared)}, &error) == STATUS_OK);
    rd_kafka_conf_set_log_cb(conf, NULL);
    return conf;
}

Status kafka_conf_apply(rd_kafka_conf_t *conf, StreamSettings settings, Error *error) {
    for (size_t i = 0; i < settings.count; i++) {
        const StreamSetting *setting = &settings.items[i];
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

Status kafka_client_start(Stream *stream, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                          rd_kafka_t **client, Error *error) {
    stream->driver->configure_client(stream, conf);
    char cause[ERROR_HINT_BYTES];
    *client = rd_kafka_new(type, conf, cause, sizeof cause);
    if (*client != NULL) {
        return STATUS_OK;
    }
    rd_kafka_conf_destroy(conf);
    return error_set(error, STATUS_USAGE, "client settings: %s", cause);
}

void kafka_client_round_trip(rd_kafka_t *client, rd_kafka_topic_t *topic) {
    const struct rd_kafka_metadata *metadata;
    if (rd_kafka_metadata(client, 0, topic, &metadata, ROUND_TRIP_MS) ==
        RD_KAFKA_RESP_ERR_NO_ERROR) {
        rd_kafka_metadata_destroy(metadata);
    }
}
