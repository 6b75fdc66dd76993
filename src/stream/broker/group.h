/* Classic consumer groups: who is in them, and their rebalances. All of it lives on the loop and
 * in memory; after a restart members join again. Assignors and what they exchange are opaque, so
 * eager and cooperative ones are alike here.
 *
 *   Empty -> PreparingRebalance -> CompletingRebalance -> Stable
 *            until all have joined   until the leader syncs   until a member comes, goes or changes
 */
#pragma once

#include <sys/queue.h>

#include "stream/broker/request.h"

enum { GROUP_MAX_MEMBERS = 2000, GROUP_MAX_PROTOCOLS = 16, GROUP_MAX_NAME_BYTES = 1000 };

typedef enum { GROUP_EMPTY, GROUP_PREPARING, GROUP_COMPLETING, GROUP_STABLE } GroupState;

typedef struct Coordinator Coordinator;
typedef struct Group Group;

typedef struct Member {
    Group *group;
    TAILQ_ENTRY(Member) link;
    Arena arena; /* owns what follows, which is from its latest JoinGroup */
    const char *id;
    const char *instance_id; /* NULL unless it is static */
    const char *client_id;
    const char *client_host;
    GroupProtocol *protocols; /* in its order of preference */
    size_t protocol_count;
    int32_t session_timeout_ms;
    int32_t rebalance_timeout_ms;

    Buffer assignment;
    Request *held; /* its JoinGroup or SyncGroup, while that waits for the others */
    bool has_synced;
    struct event *session;
} Member;

struct Group {
    Coordinator *coordinator;
    char *id;
    GroupState state;
    int32_t generation;
    char *protocol_type;
    char *protocol_name; /* of this generation */
    Member *leader;
    TAILQ_HEAD(, Member) members;
    size_t member_count;
    struct event *timer; /* ends the present state */
};

Group *group_new(Coordinator *coordinator, const char *id);
/* It must be empty. */
void group_delete(Group *group);
/* Whatever its state, and leaves it in the coordinator's map. */
void group_free(Group *group);
const char *group_state_name(GroupState state);

/* Finds the member that a request claims to be. `group` and `instance_id` may be NULL. Gives
 * KAFKA_UNKNOWN_MEMBER_ID or KAFKA_FENCED_INSTANCE_ID if it is not one. */
int16_t group_identify(const Group *group, const char *member_id, const char *instance_id,
                       Member **member);
/* As group_identify, or KAFKA_ILLEGAL_GENERATION. Success counts as a heartbeat. */
int16_t group_check_in(const Group *group, const char *member_id, const char *instance_id,
                       int32_t generation, Member **member);
Member *group_find_instance(const Group *group, const char *instance_id);

/* Takes the member's details from a JoinGroup request, and adds it if `member` is NULL. */
Member *group_admit(Group *group, Member *member, const char *member_id, const Request *join);
/* Answers the JoinGroup when the rebalance, which this starts if need be, has all members. */
void group_join_rebalance(Member *member, Request *join);
/* Answers the JoinGroup with the present generation. */
void group_answer_join(const Member *member, const char *leader_id, Request *join);
/* Answers the SyncGroup once the leader's has come. */
void group_sync(Member *member, Request *sync);
void group_remove(Member *member);

/* Answers a JoinGroup or a SyncGroup with an error. */
void group_reject(Request *request, int16_t error_code);
/* Rejects the request that the member has waiting, if any. */
void member_release(Member *member, int16_t error_code);
