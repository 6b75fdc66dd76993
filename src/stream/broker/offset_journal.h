/* The file that keeps groups' offsets: `group-offsets` in the log's directory.
 *
 *   header   "VARVEGRP", then the format version as a big-endian int32
 *   entries  each a big-endian int32 size and the CRC-32C of what follows, then an OffsetChange
 *            as the wire codec writes it in a flexible version
 *
 * Entries are appended and synced before their requests are answered. The file is made, and now
 * and then made small again, by writing a new one whole and renaming it. Reading stops at the first
 * bad entry; the bytes from there on are kept in a file beside it, and that is logged. */
#pragma once

#include "base/file.h"
#include "base/uuid.h"

typedef struct {
    const char *topic;
    Uuid incarnation; /* a topic that is created again starts without offsets */
    int32_t partition;
    int64_t offset;
    int32_t leader_epoch;
    const char *metadata;
} GroupOffset;

enum { OFFSETS_COMMIT, OFFSETS_DELETE, OFFSETS_DELETE_GROUP };

typedef struct {
    int8_t kind;
    const char *group;
    const char *protocol_type; /* empty for a commit from outside the group */
    GroupOffset *offsets;
    size_t offset_count;
} OffsetChange;

typedef struct {
    char *path;
    File file; /* closed when the next write must be a rewrite */
    uint64_t size_bytes;
} OffsetJournal;

typedef void OffsetReplay(void *context, const OffsetChange *change);

/* Replays every change. Close the journal whether or not this succeeds. */
MUST_CHECK Status offset_journal_open(OffsetJournal *journal, const char *directory,
                                      OffsetReplay *replay, void *context, Error *error);
void offset_journal_close(OffsetJournal *journal);

void offset_journal_encode(Buffer *entries, const OffsetChange *change);
/* False if there is no file yet, or if its end is in doubt. */
bool offset_journal_can_append(const OffsetJournal *journal);
/* Both are durable when they return. */
MUST_CHECK Status offset_journal_append(OffsetJournal *journal, Slice entries, Error *error);
MUST_CHECK Status offset_journal_rewrite(OffsetJournal *journal, Slice entries, Error *error);
