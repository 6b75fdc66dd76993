/* Notices offsets that Kafka has taken back and given to other records, as it does after an unclean
 * leader election. That always comes with a new leader epoch. */
#pragma once

#include "stream/client/kafka_fetcher.h"

enum { NO_EPOCH = -1 };

/* Logs an error if the offsets before `run` no longer hold what was read. `*epoch` is that of the
 * partition's last batch so far, or NO_EPOCH, and moves on to that of the run's last. */
void kafka_epochs_follow(Stream *stream, const char *topic, const FetchedRun *run, int32_t *epoch);
