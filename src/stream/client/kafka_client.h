/* Setting up a librdkafka client for a stream. */
#pragma once

#include "stream/client/driver.h"

/* With what all of Varve's clients share. Its log lines go nowhere: outcomes are reported instead.
 */
rd_kafka_conf_t *kafka_conf_new(void);
/* STATUS_USAGE for a setting that librdkafka refuses. */
MUST_CHECK Status kafka_conf_apply(rd_kafka_conf_t *conf, Properties settings, Error *error);
/* Asking librdkafka, rather than a list of settings, takes care of aliases and defaults. Text that
 * is empty or not set gives NULL, and true gives 1. */
char *kafka_conf_text(const rd_kafka_conf_t *conf, const char *name, Arena *arena);
int64_t kafka_conf_number(const rd_kafka_conf_t *conf, const char *name);
/* Uses up `conf` either way. STATUS_USAGE for settings that contradict each other. */
MUST_CHECK Status kafka_client_start(Stream *stream, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                                     rd_kafka_t **client, Error *error);
/* Makes a producer the one holder of its transactional.id. */
MUST_CHECK Status kafka_client_take_transactions(rd_kafka_t *client, Error *error);
/* Takes over the result of a call about transactions, which is NULL if that worked. */
MUST_CHECK Status kafka_transaction_outcome(rd_kafka_error_t *result, Error *error);
/* Asks for metadata and waits for the answer, whatever it is. That sets going at once what
 * librdkafka would leave to a timer, and shows that the broker has read all that was sent before.
 * `topic` may be NULL. */
void kafka_client_round_trip(rd_kafka_t *client, rd_kafka_topic_t *topic);
