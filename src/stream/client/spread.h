/* Kafka answers an administrator before its brokers have heard of the change. These wait, for a
 * few seconds at most, until each broker that answers has, so that the next request or command
 * finds it. */
#pragma once

#include "stream/client/admin.h"

void spread_await_partitions(Stream *stream, const char *topic, int32_t least_count);
void spread_await_deletion(Stream *stream, const char *topic);
/* `before` is what the topic had. */
void spread_await_settings(Stream *stream, const char *topic, Properties changes,
                           TopicSettingValues before);
