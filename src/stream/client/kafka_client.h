/* Setting up a librdkafka client for a stream. */
#pragma once

#include "stream/client/driver.h"

/* With what all of Varve's clients share. Its log lines go nowhere: outcomes are reported instead.
 */
rd_kafka_conf_t *kafka_conf_new(void);
/* STATUS_USAGE for a setting that librdkafka refuses. */
MUST_CHECK Status kafka_conf_apply(rd_kafka_conf_t *conf, StreamSettings settings, Error *error);
/* Uses up `conf` either way. STATUS_USAGE for settings that contradict each other. */
MUST_CHECK Status kafka_client_start(Stream *stream, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                                     rd_kafka_t **client, Error *error);
/* Asks for metadata and waits for the answer, whatever it is. That sets going at once what
 * librdkafka would leave to a timer, and shows that the broker has read all that was sent before.
 * `topic` may be NULL. */
void kafka_client_round_trip(rd_kafka_t *client, rd_kafka_topic_t *topic);
