#include "stream/broker/group.h"

#include <stdlib.h>

#include "stream/broker/coordinator.h"
#include "stream/broker/group_protocols.h"
#include "stream/broker/loop.h"

enum {
    /* For a group itself and its three names. */
    GROUP_BYTES = 4 << 10,
    EMPTY_GROUP_MS = 10 * 60 * 1000,
};

static void replace_string(char **slot, const char *text) {
    free(*slot);
    *slot = string_copy(text);
}

static void set_assignment(Member *member, Slice assignment) {
    Coordinator *coordinator = member->group->coordinator;
    coordinator->used_bytes -= member->assignment.size;
    buffer_free(&member->assignment);
    if (assignment.size > 0) {
        buffer_append_slice(&member->assignment, assignment);
    }
    coordinator->used_bytes += assignment.size;
}

static void renew_session(const Member *member) {
    loop_timer_set(member->session, member->session_timeout_ms);
}

void group_reject(Request *request, int16_t error_code) {
    if (request->header.api_key == API_JOIN_GROUP) {
        const JoinGroupRequest *join = request->message;
        *(JoinGroupResponse *)request->response = (JoinGroupResponse){
            .error_code = error_code, .generation = -1, .member_id = join->member_id};
    } else {
        *(SyncGroupResponse *)request->response = (SyncGroupResponse){.error_code = error_code};
    }
    request_answer(request);
}

/* A session does not run out while its member waits, and starts afresh when it is answered. */
static Request *take_held(Member *member) {
    Request *request = member->held;
    member->held = NULL;
    renew_session(member);
    return request;
}

void member_release(Member *member, int16_t error_code) {
    if (member->held != NULL) {
        group_reject(take_held(member), error_code);
    }
}

static void release_at_once(Request *request) {
    member_release(request->state, KAFKA_COORDINATOR_NOT_AVAILABLE);
}

static void hold(Member *member, Request *request) {
    member_release(member, KAFKA_REBALANCE_IN_PROGRESS);
    member->held = request;
    request->state = member;
    request->hurry = release_at_once;
}

static void free_member(Member *member) {
    Group *group = member->group;
    member_release(member, KAFKA_UNKNOWN_MEMBER_ID);
    TAILQ_REMOVE(&group->members, member, link);
    group->member_count--;
    if (group->leader == member) {
        group->leader = NULL;
    }
    set_assignment(member, (Slice){0});
    group->coordinator->used_bytes -= member->arena.allocated_bytes;
    arena_free(&member->arena);
    event_free(member->session);
    free(member);
}

void group_free(Group *group) {
    for (Member *member = TAILQ_FIRST(&group->members), *next; member != NULL; member = next) {
        next = TAILQ_NEXT(member, link);
        free_member(member);
    }
    group->coordinator->used_bytes -= GROUP_BYTES;
    event_free(group->timer);
    free(group->id);
    free(group->protocol_type);
    free(group->protocol_name);
    free(group);
}

void group_delete(Group *group) {
    ASSERT(group->state == GROUP_EMPTY);
    group_free(map_remove(&group->coordinator->groups, slice_of_string(group->id)));
}

const char *group_state_name(GroupState state) {
    static const char *const names[] = {"Empty", "PreparingRebalance", "CompletingRebalance",
                                        "Stable"};
    return names[state];
}

void group_answer_join(const Member *member, const char *leader_id, Request *join) {
    const Group *group = member->group;
    JoinGroupResponse *response = join->response;
    *response = (JoinGroupResponse){.generation = group->generation,
                                    .protocol_type = group->protocol_type,
                                    .protocol_name = group->protocol_name,
                                    .leader_id = leader_id,
                                    .member_id = member->id};
    if (strcmp(member->id, leader_id) == 0) {
        response->members = request_array(join, group->member_count, sizeof *response->members);
        const Member *each;
        TAILQ_FOREACH (each, &group->members, link) {
            response->members[response->member_count++] = (JoinedMember){
                each->id, each->instance_id, member_protocol(each, group->protocol_name)->metadata};
        }
    }
    request_answer(join);
}

static void enter(Group *group, GroupState state) {
    group->state = state;
    int32_t timeout_ms = state == GROUP_EMPTY ? EMPTY_GROUP_MS : 0;
    const Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        timeout_ms = MAX_OF(timeout_ms, member->rebalance_timeout_ms);
    }
    loop_timer_set(group->timer, timeout_ms);
}

static void begin_generation(Group *group) {
    Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        if (member->held != NULL && (group->leader == NULL || group->leader->held == NULL)) {
            group->leader = member;
        }
    }
    if (group->member_count == 0) {
        enter(group, GROUP_EMPTY);
        return;
    }
    if (group->leader == NULL || group->leader->held == NULL) {
        /* Only absent static members are left: wait for them, or for their sessions to end. */
        enter(group, GROUP_PREPARING);
        return;
    }
    group->generation = group->generation % INT32_MAX + 1;
    replace_string(&group->protocol_name, group_elect_protocol(group));
    enter(group, GROUP_COMPLETING);
    TAILQ_FOREACH (member, &group->members, link) {
        member->has_synced = false;
        set_assignment(member, (Slice){0});
        if (member->held != NULL) {
            group_answer_join(member, group->leader->id, take_held(member));
        }
    }
}

static void prepare_rebalance(Group *group) {
    if (group->state == GROUP_PREPARING) {
        return;
    }
    Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        member_release(member, KAFKA_REBALANCE_IN_PROGRESS);
    }
    enter(group, GROUP_PREPARING);
}

static void begin_generation_if_all_joined(Group *group) {
    const Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        if (member->held == NULL) {
            return;
        }
    }
    begin_generation(group);
}

void group_join_rebalance(Member *member, Request *join) {
    prepare_rebalance(member->group);
    hold(member, join);
    begin_generation_if_all_joined(member->group);
}

void group_remove(Member *member) {
    Group *group = member->group;
    free_member(member);
    prepare_rebalance(group);
    begin_generation_if_all_joined(group);
}

static bool is_late(const Member *member) {
    if (member->group->state == GROUP_PREPARING) {
        return member->held == NULL && member->instance_id == NULL;
    }
    return !member->has_synced;
}

static void on_group_timer(evutil_socket_t descriptor, short events, void *argument) {
    (void)descriptor, (void)events;
    Group *group = argument;
    if (group->state == GROUP_EMPTY) {
        group_delete(group);
        return;
    }
    size_t count_before = group->member_count;
    for (Member *member = TAILQ_FIRST(&group->members), *next; member != NULL; member = next) {
        next = TAILQ_NEXT(member, link);
        if (is_late(member)) {
            free_member(member);
        }
    }
    if (group->state == GROUP_PREPARING) {
        begin_generation(group);
    } else if (group->member_count < count_before || group->state == GROUP_COMPLETING) {
        prepare_rebalance(group);
        begin_generation_if_all_joined(group);
    }
}

static void on_session_timer(evutil_socket_t descriptor, short events, void *argument) {
    (void)descriptor, (void)events;
    Member *member = argument;
    if (member->held == NULL) {
        group_remove(member);
    }
}

Group *group_new(Coordinator *coordinator, const char *id) {
    Group *group = memory_zeroed(1, sizeof *group);
    *group = (Group){.coordinator = coordinator,
                     .id = string_copy(id),
                     .protocol_type = string_copy(""),
                     .protocol_name = string_copy("")};
    TAILQ_INIT(&group->members);
    group->timer = loop_timer(coordinator->loop, on_group_timer, group);
    enter(group, GROUP_EMPTY);
    map_put(&coordinator->groups, slice_of_string(id), group);
    coordinator->used_bytes += GROUP_BYTES;
    return group;
}

Member *group_admit(Group *group, Member *member, const char *member_id, const Request *join) {
    const JoinGroupRequest *message = join->message;
    const char *instance_id = member == NULL ? message->instance_id : member->instance_id;
    if (member == NULL) {
        member = memory_zeroed(1, sizeof *member);
        member->group = group;
        member->session = loop_timer(group->coordinator->loop, on_session_timer, member);
        TAILQ_INSERT_TAIL(&group->members, member, link);
        group->member_count++;
    }
    replace_string(&group->protocol_type, message->protocol_type);
    Arena arena = {0};
    member->id = arena_string(&arena, member_id);
    member->instance_id = arena_string(&arena, instance_id);
    member->client_id = arena_string(&arena, join->header.client_id);
    member->client_host = arena_format(&arena, "/%s", join->peer->address);
    member->protocols = arena_zeroed(&arena, message->protocol_count, sizeof *member->protocols);
    member->protocol_count = message->protocol_count;
    for (size_t i = 0; i < message->protocol_count; i++) {
        const GroupProtocol *protocol = &message->protocols[i];
        member->protocols[i] = (GroupProtocol){
            arena_string(&arena, protocol->name),
            slice_of(arena_copy(&arena, protocol->metadata), protocol->metadata.size)};
    }
    group->coordinator->used_bytes += arena.allocated_bytes - member->arena.allocated_bytes;
    arena_free(&member->arena);
    member->arena = arena;
    member->session_timeout_ms = message->session_timeout_ms;
    member->rebalance_timeout_ms = message->rebalance_timeout_ms > 0 ? message->rebalance_timeout_ms
                                                                     : message->session_timeout_ms;
    renew_session(member);
    return member;
}

Member *group_find_instance(const Group *group, const char *instance_id) {
    if (group == NULL || instance_id == NULL) {
        return NULL;
    }
    Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        if (member->instance_id != NULL && strcmp(member->instance_id, instance_id) == 0) {
            break;
        }
    }
    return member;
}

int16_t group_identify(const Group *group, const char *member_id, const char *instance_id,
                       Member **member) {
    *member = group_find_instance(group, instance_id);
    if (*member != NULL) {
        return strcmp((*member)->id, member_id) == 0 ? KAFKA_NONE : KAFKA_FENCED_INSTANCE_ID;
    }
    if (group != NULL && instance_id == NULL) {
        TAILQ_FOREACH (*member, &group->members, link) {
            if (strcmp((*member)->id, member_id) == 0) {
                return KAFKA_NONE;
            }
        }
    }
    return KAFKA_UNKNOWN_MEMBER_ID;
}

int16_t group_check_in(const Group *group, const char *member_id, const char *instance_id,
                       int32_t generation, Member **member) {
    int16_t code = group_identify(group, member_id, instance_id, member);
    if (code != KAFKA_NONE) {
        return code;
    }
    if (generation != group->generation) {
        return KAFKA_ILLEGAL_GENERATION;
    }
    renew_session(*member);
    return KAFKA_NONE;
}

static void answer_sync(const Member *member, Request *sync) {
    const Group *group = member->group;
    *(SyncGroupResponse *)sync->response = (SyncGroupResponse){
        KAFKA_NONE, group->protocol_type, group->protocol_name, buffer_slice(&member->assignment)};
    request_answer(sync);
}

static void take_assignments(Group *group, const SyncGroupRequest *message) {
    Map by_member = {0};
    for (size_t i = 0; i < message->assignment_count; i++) {
        map_put(&by_member, slice_of_string(message->assignments[i].member_id),
                &message->assignments[i].assignment);
    }
    /* The timer runs on, for the members that have yet to sync. */
    group->state = GROUP_STABLE;
    Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        const Slice *assignment = map_get(&by_member, slice_of_string(member->id));
        if (assignment != NULL) {
            set_assignment(member, *assignment);
        }
        if (member->held != NULL) {
            answer_sync(member, take_held(member));
        }
    }
    map_free(&by_member);
}

void group_sync(Member *member, Request *sync) {
    Group *group = member->group;
    member->has_synced = true;
    if (group->state == GROUP_STABLE) {
        answer_sync(member, sync);
        return;
    }
    hold(member, sync);
    if (member == group->leader) {
        take_assignments(group, sync->message);
    }
}
