#include "stream/client/producer_settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    IDEMPOTENT_MAX_IN_FLIGHT = 5,
    CLIENT_MIN_MESSAGE_BYTES = 1000, /* librdkafka's range for message.max.bytes */
    CLIENT_MAX_MESSAGE_BYTES = 1000000000,
    QUEUE_KIB = 16 << 10,
};

static const Property defaults[] = {
    {"acks", "all"},
    {"partitioner", "murmur2_random"},
    {"max.in.flight.requests.per.connection", "5"},
    {"delivery.timeout.ms", "120000"},
};

static void set_number(rd_kafka_conf_t *conf, const char *name, int64_t value) {
    char text[32];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    ASSERT(rd_kafka_conf_set(conf, name, text, NULL, 0) == RD_KAFKA_CONF_OK);
}

static Status settle_idempotence(rd_kafka_conf_t *conf, const Stream *stream,
                                 const ProducerOptions *options, Error *error) {
    if (properties_find(options->settings, "enable.idempotence") == NULL &&
        properties_find(stream->client_settings, "enable.idempotence") == NULL) {
        set_number(conf, "enable.idempotence",
                   kafka_conf_number(conf, "acks") == ACKS_ALL &&
                       kafka_conf_number(conf, "retries") > 0 &&
                       kafka_conf_number(conf, "max.in.flight") <= IDEMPOTENT_MAX_IN_FLIGHT);
    }
    if (!options->is_gapless) {
        return STATUS_OK;
    }
    if (kafka_conf_number(conf, "enable.idempotence") == 0) {
        error_set(error, STATUS_USAGE,
                  "the producer settings for topic \"%s\" rule out idempotence, which this needs",
                  options->topic);
        return error_hint(error,
                          "it takes acks=all, retries above 0 and at most 5 requests in flight");
    }
    set_number(conf, "enable.gapless.guarantee", 1);
    return STATUS_OK;
}

static Status check_no_security(Properties settings, Error *error) {
    static const char *const prefixes[] = {"security.", "sasl.", "ssl."};
    for (size_t i = 0; i < settings.count; i++) {
        for (size_t p = 0; p < COUNT_OF(prefixes); p++) {
            if (strncmp(settings.items[i].name, prefixes[p], strlen(prefixes[p])) == 0) {
                return error_set(error, STATUS_USAGE,
                                 "%s is not one producer's setting: it belongs under `kafka:`",
                                 settings.items[i].name);
            }
        }
    }
    return STATUS_OK;
}

static bool are_plain(Properties settings) {
    static const char *const NAMES[] = {"acks", "enable.idempotence", "delivery.timeout.ms"};
    for (size_t i = 0; i < settings.count; i++) {
        if (text_position(settings.items[i].name, NAMES, COUNT_OF(NAMES)) == COUNT_OF(NAMES)) {
            return false;
        }
    }
    return true;
}

Status producer_settings_apply(rd_kafka_conf_t *conf, const Stream *stream,
                               const ProducerOptions *options, int64_t topic_max_batch_bytes,
                               ProducerTerms *terms, Error *error) {
    int64_t message_bytes =
        MAX_OF(MIN_OF(topic_max_batch_bytes, CLIENT_MAX_MESSAGE_BYTES), CLIENT_MIN_MESSAGE_BYTES);
    set_number(conf, "message.max.bytes", message_bytes);
    set_number(conf, "queue.buffering.max.kbytes", QUEUE_KIB + message_bytes / (int64_t)KIB);
    if (check_no_security(options->settings, error) != STATUS_OK ||
        kafka_conf_apply(conf, (Properties){defaults, COUNT_OF(defaults)}, error) != STATUS_OK ||
        kafka_conf_apply(conf, stream->client_settings, error) != STATUS_OK ||
        kafka_conf_apply(conf, options->settings, error) != STATUS_OK) {
        return error->status;
    }
    if (properties_find(options->settings, "transactional.id") != NULL ||
        kafka_conf_number(conf, "delivery.report.only.error") != 0) {
        return error_set(error, STATUS_USAGE,
                         "the producer settings transactional.id and delivery.report.only.error "
                         "are not supported");
    }
    if (kafka_conf_number(conf, "acks") > ACKS_LEADER) {
        error_set(error, STATUS_USAGE, "acks cannot be %" PRId64 ": it is 0, 1 or all",
                  kafka_conf_number(conf, "acks"));
        return error_hint(error,
                          "the topic's min.insync.replicas says how many copies `all` takes");
    }
    *terms = (ProducerTerms){
        .acks = kafka_conf_number(conf, "acks"),
        .max_batch_bytes =
            MIN_OF(kafka_conf_number(conf, "message.max.bytes"), topic_max_batch_bytes),
        .patience_us = kafka_conf_number(conf, "delivery.timeout.ms") * US_PER_MS,
        .uses_transactions = options->name != NULL && stream_traits(stream)->has_transactions,
    };
    Property name = {terms->uses_transactions ? "transactional.id" : "client.id", options->name};
    if (kafka_conf_apply(conf, (Properties){&name, options->name != NULL}, error) != STATUS_OK) {
        return error->status;
    }
    set_number(conf, "batch.size",
               MAX_OF(MIN_OF(kafka_conf_number(conf, "batch.size"), terms->max_batch_bytes), 1));
    /* librdkafka drops a record whose time is up and goes on with the next, which leaves a hole.
     * The producer keeps that time itself, and stops altogether. */
    set_number(conf, "delivery.timeout.ms", 0);
    Status status = settle_idempotence(conf, stream, options, error);
    terms->is_plain = are_plain(options->settings) && terms->acks == ACKS_ALL &&
                      kafka_conf_number(conf, "enable.idempotence") != 0;
    return status;
}
