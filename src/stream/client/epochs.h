/* Leader epochs, on a stream that replicates. Offsets that Kafka takes back and gives to other
 * records, as after an unclean leader election, always come with a new one. */
#pragma once

#include "stream/client/stream.h"

/* After a chunk that is no gap: the epoch of the last batch that was fetched with it. */
int32_t stream_reader_epoch(const StreamReader *reader);
/* The offset after the last that the partition's leader has of `epoch` and those before it.
 * STATUS_END if the broker cannot tell, or the topic is gone. */
MUST_CHECK Status stream_epoch_end(Stream *stream, const TopicState *topic, int32_t partition,
                                   int32_t epoch, int64_t *offset, Error *error);
