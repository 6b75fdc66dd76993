/* Pieces that several messages share. */
#pragma once

#include "stream/wire/codec.h"

typedef struct {
    const char *name;
    int32_t *partitions;
    size_t partition_count;
} TopicPartitions;

typedef struct {
    int32_t index;
    int16_t error_code;
} PartitionResult;

typedef struct {
    const char *name;
    PartitionResult *partitions;
    size_t partition_count;
} TopicResults;

extern const WireLayout topic_partitions_layout, topic_results_layout;
