/* The driver for an Apache Kafka cluster. librdkafka produces and keeps up membership of groups.
 * Administration and reading go through Varve's own codec: librdkafka 2.0 has no topic ids and no
 * way to change one setting, and it allocates for every record that it reads. */
#pragma once

#include "stream/client/kafka_link.h"

const KafkaSettings *kafka_settings_of(Stream *stream);
/* A new link to a broker that Metadata has named, for the caller to keep and close. */
MUST_CHECK Status kafka_connect(Stream *stream, int32_t node_id, KafkaLink **link, Error *error);

StreamReader *kafka_reader_open(Stream *stream, const TopicState *topic, const int64_t *offsets);
MUST_CHECK Status kafka_reader_next(StreamReader *base, int64_t timeout_us, StreamChunk *chunk,
                                    Error *error);
bool kafka_reader_should_flush(StreamReader *base);
void kafka_reader_note_flush(StreamReader *base);
void kafka_reader_close(StreamReader *base);

MUST_CHECK Status kafka_describe_retention(Stream *stream, const char *topic, Arena *arena,
                                           DescribeRetentionResponse *retention, Error *error);
MUST_CHECK Status kafka_check_settled(Stream *stream, Settling *settling, Error *error);
