#include "stream/wire/messages_common.h"

/* clang-format off */
const WireLayout topic_partitions_layout = WIRE_LAYOUT(TopicPartitions,
    WIRE_FIELD(TopicPartitions, name),
    WIRE_LIST(TopicPartitions, partitions, partition_count, wire_int32_layout));

static const WireLayout partition_result_layout = WIRE_LAYOUT(PartitionResult,
    WIRE_FIELD(PartitionResult, index),
    WIRE_FIELD(PartitionResult, error_code));

const WireLayout topic_results_layout = WIRE_LAYOUT(TopicResults,
    WIRE_FIELD(TopicResults, name),
    WIRE_LIST(TopicResults, partitions, partition_count, partition_result_layout));
/* clang-format on */
