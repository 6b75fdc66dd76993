/* The protocols, that is the assignors, that a group's members offer, and the choice of one. */
#pragma once

#include "stream/broker/group.h"

/* NULL if the member does not speak that protocol. */
const GroupProtocol *member_protocol(const Member *member, const char *name);
/* The topics in a consumer's metadata. False if it is something else. */
bool subscription_read(const Group *group, Slice metadata, Arena *arena,
                       ConsumerSubscription *subscription);
/* Whether the members other than `except` have a protocol in common with the one who joins. */
bool group_accepts(const Group *group, const Member *except, const JoinGroupRequest *join);
/* Each member votes for its favourite among those that all speak, which group_accepts has made
 * sure there are. */
const char *group_elect_protocol(const Group *group);
