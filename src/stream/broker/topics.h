/* What the handlers that create and change topics share. */
#pragma once

#include "stream/broker/request.h"

/* Blocks. log_create_topic, within the broker's limit on partitions in all. */
MUST_CHECK Status topics_create(Log *log, const char *name, int32_t partition_count,
                                Properties settings, LogIntent intent, Error *error);

/* Kafka's code for how the creation or change of a topic went. */
int16_t topic_error_code(Status status);
/* ", name=value" for each, for an audit line. */
const char *topic_settings_text(Properties settings, Arena *arena);
Properties topic_settings_from_wire(Request *request, const ConfigValue *configs, size_t count);
