/* A topic's `checkpoint` file: all that was durable in its partitions at one moment, so that a
 * restart reads only what came after. It is replaced whole (written, synced, renamed) every second
 * that something changed, before retention passes it, and on exit.
 *
 *   "VARVECKP", then zig-zag varints: the version, the number of partitions, and for each its start
 *   and end offset, its segments and its producers (a count, then the fields as checkpoint.c lists
 *   them). Last comes a little-endian CRC-32C of all that. Later versions keep this envelope. */
#pragma once

#include "stream/log/topic.h"

/* Blocks. Does nothing if nothing changed. A failure is logged, and tried again next time. */
void checkpoint_write(LogTopic *topic);
/* Fills the partitions of a new topic, if it has a checkpoint. */
MUST_CHECK Status checkpoint_load(LogTopic *topic, Error *error);
