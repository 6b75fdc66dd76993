/* Being a member of a consumer group. The member only learns which partitions are its to read and
 * commits its place in them; a StreamReader does the reading. */
#pragma once

#include "stream/client/stream.h"

typedef struct Membership Membership;

MUST_CHECK Status membership_join(Stream *stream, const char *group, const char *topic,
                                  Membership **membership, Error *error);
/* Takes NULL. */
void membership_leave(Membership *membership);

typedef enum {
    SHARE_UNCHANGED,
    SHARE_GRANTED,
    SHARE_ENDING, /* stop reading and commit: the next poll gives the partitions up */
} ShareChange;

/* The group drops a member that has not polled for five minutes. */
MUST_CHECK Status membership_poll(Membership *membership, int64_t timeout_us, ShareChange *change,
                                  Error *error);
bool membership_has_partition(const Membership *membership, int32_t partition);
/* Such as "0, 1, 2", or "none". */
const char *membership_share_text(const Membership *membership, Arena *arena);
/* Commits `offsets[p]` for each partition of the share, unless it is negative. STATUS_CONFLICT if
 * the group is being rearranged or cannot be reached; a later commit may work. */
MUST_CHECK Status membership_commit(Membership *membership, const int64_t *offsets,
                                    int32_t partition_count, Error *error);
