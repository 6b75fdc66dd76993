/* Fits segments to retention on a broker that does not, where a topic of 200 MB would otherwise
 * keep a segment of 1 GiB. */
#pragma once

#include "stream/client/admin.h"

/* `changes`, with the segment.bytes and segment.ms that go with the limits among them. `present` is
 * what the topic has, if it exists. A size that someone chose, then or now, is left alone. */
Properties segment_sizes_add(Properties changes, TopicSettingValues present, Arena *arena);
