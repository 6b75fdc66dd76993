/* What flows through live topics, and who reads it. */
#pragma once

#include "jobs/plan/plan.h"
#include "stream/client/admin.h"

/* From what the topic holds and how old that is, as of `now_ms`; or else what is expected of it.
 * `retention_bytes` is the limit that it has now. */
Traffic traffic_estimate(const DescribeRetentionResponse *partitions, int64_t retention_bytes,
                         ExpectedTraffic expected, int64_t now_ms);

/* Gives each of the topics the size of its largest consumer group, if one has members. */
MUST_CHECK Status traffic_count_consumers(Stream *stream, TopicPlan *topics, size_t topic_count,
                                          Arena *arena, Error *error);
