/* Numbered records in a topic called "events". A setting's `name` may be NULL. */
#pragma once

#include "base/clock.h"
#include "stream/client/admin.h"
#include "stream/client/producer.h"
#include "support/testing.h"

#define PATIENCE_US (60 * US_PER_SECOND)

/* Frees what the others have returned. */
void events_topic_forget(void);

void create_topic(Stream *stream, int32_t partition_count, const char *name, const char *value);
TopicState state_of(Stream *stream);

StreamProducer *open_producer(Stream *stream, const char *name, const char *value);
/* Record `n` goes to partition n % partition_count, and is stamped n + 1 seconds. */
void send_numbers(StreamProducer *producer, int first, int end, int32_t partition_count, int width);
void finish_producing(StreamProducer *producer, int64_t count);
void produce_numbers(Stream *stream, int count, int32_t partition_count, int width);

StreamReader *open_reader(Stream *stream, const int64_t *offsets);
/* Reads at least `count` of the numbers, each in its place, and returns how many. */
int expect_numbers(StreamReader *reader, int64_t *offsets, int32_t partition_count, int count);
void expect_nothing(StreamReader *reader);
