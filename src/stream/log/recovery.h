/* Brings a partition's state, from its checkpoint or from before an I/O error, into line with its
 * files.
 *
 *   found                                              done
 *   a known segment is missing or short                stopped for good, bytes kept
 *   the last known stretch fails its CRC               stopped for good, bytes kept
 *   intact batches after the known end                 written again, synced and taken in
 *   anything else after the known end                  moved to a .torn file, and logged
 *   a later segment that does not follow on            renamed to a .torn file, and logged
 *   an empty segment                                   removed
 *   a .start name past the known start                 the start moves there
 *   segments, indexes or names below the start         removed
 *   an I/O error                                       stopped, and tried again each second
 *
 * Only the last known stretch and what follows it are read. Earlier damage is found when it is
 * read, and then stops the partition too. */
#pragma once

#include "stream/log/partition.h"

/* Blocks. For every partition when the log opens. */
void recovery_at_open(Partition *partition);
/* Blocks. Does nothing unless an I/O error has stopped the partition. */
void recovery_retry(Partition *partition);
