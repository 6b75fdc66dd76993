/* Administering consumer groups. A group that does not exist gives STATUS_NOT_FOUND. */
#pragma once

#include "stream/client/stream.h"

typedef struct {
    const char **items; /* in byte order */
    size_t count;
} GroupNames;

MUST_CHECK Status stream_list_groups(Stream *stream, Arena *arena, GroupNames *groups,
                                     Error *error);

/* A partition that a group has an offset for, or that one of its members is reading. */
typedef struct {
    const char *topic;
    int32_t partition;
    int64_t offset;     /* the next that the group will read; -1 if it has committed none */
    const char *member; /* or NULL */
    const char *host;   /* the member's */
} GroupPartition;

typedef struct {
    const char *state; /* as Kafka names it: "Stable", "Empty" */
    size_t member_count;
    const GroupPartition *partitions; /* by topic, then partition */
    size_t partition_count;
} GroupState;

MUST_CHECK Status stream_describe_group(Stream *stream, const char *group, Arena *arena,
                                        GroupState *state, Error *error);
/* One for each partition of `topic`; -1 where the group has committed none. */
int64_t *group_offsets_in(const GroupState *group, const TopicState *topic, Arena *arena);
/* Sets the group's offset for each partition `p` of the topic to `offsets[p]`, unless that is
 * negative. Makes the group if need be. STATUS_CONFLICT while it has members. */
MUST_CHECK Status stream_commit_offsets(Stream *stream, const char *group, const TopicState *topic,
                                        const int64_t *offsets, Error *error);
/* STATUS_CONFLICT while it has members. */
MUST_CHECK Status stream_delete_group(Stream *stream, const char *group, Error *error);
