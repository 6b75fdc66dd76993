#include "stream/broker/group_protocols.h"

const GroupProtocol *member_protocol(const Member *member, const char *name) {
    for (size_t i = 0; i < member->protocol_count; i++) {
        if (strcmp(member->protocols[i].name, name) == 0) {
            return &member->protocols[i];
        }
    }
    return NULL;
}

bool subscription_read(const Group *group, Slice metadata, Arena *arena,
                       ConsumerSubscription *subscription) {
    WireReader reader = {.rest = metadata, .arena = arena, .items_left = REQUEST_MAX_ITEMS};
    wire_read(&reader, &consumer_subscription_layout, (WireVersion){0}, subscription);
    return reader.problem == NULL && strcmp(group->protocol_type, "consumer") == 0;
}

static bool all_speak(const Group *group, const Member *except, const char *protocol) {
    const Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        if (member != except && member_protocol(member, protocol) == NULL) {
            return false;
        }
    }
    return true;
}

bool group_accepts(const Group *group, const Member *except, const JoinGroupRequest *join) {
    if (group->member_count > 0 && strcmp(group->protocol_type, join->protocol_type) != 0) {
        return false;
    }
    for (size_t i = 0; i < join->protocol_count; i++) {
        if (all_speak(group, except, join->protocols[i].name)) {
            return true;
        }
    }
    return false;
}

const char *group_elect_protocol(const Group *group) {
    const Member *leader = group->leader;
    Map ballots = {0};
    size_t votes[GROUP_MAX_PROTOCOLS] = {0};
    for (size_t i = 0; i < leader->protocol_count; i++) {
        if (all_speak(group, NULL, leader->protocols[i].name)) {
            map_put(&ballots, slice_of_string(leader->protocols[i].name), &votes[i]);
        }
    }
    const Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        size_t *ballot = NULL;
        for (size_t i = 0; i < member->protocol_count && ballot == NULL; i++) {
            ballot = map_get(&ballots, slice_of_string(member->protocols[i].name));
        }
        ASSERT(ballot != NULL);
        (*ballot)++;
    }
    map_free(&ballots);
    size_t winner = 0;
    for (size_t i = 1; i < leader->protocol_count; i++) {
        winner = votes[i] > votes[winner] ? i : winner;
    }
    return leader->protocols[winner].name;
}
