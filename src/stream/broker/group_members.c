/* The requests of a group's members: JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
#include "stream/broker/coordinator.h"
#include "stream/broker/group_protocols.h"
#include "stream/broker/handlers.h"

enum { MIN_SESSION_MS = 1000, MAX_SESSION_MS = 30 * 60 * 1000, FIRST_VERSION_WITH_PROMISED_ID = 4 };

static bool is_name(const char *text) {
    return text[0] != '\0' && strlen(text) <= GROUP_MAX_NAME_BYTES;
}

static int16_t check_join(const JoinGroupRequest *join) {
    if (!is_name(join->group_id)) {
        return KAFKA_INVALID_GROUP_ID;
    }
    if (join->session_timeout_ms < MIN_SESSION_MS || join->session_timeout_ms > MAX_SESSION_MS) {
        return KAFKA_INVALID_SESSION_TIMEOUT;
    }
    bool is_valid = is_name(join->protocol_type) && join->protocol_count > 0 &&
                    join->protocol_count <= GROUP_MAX_PROTOCOLS;
    for (size_t i = 0; i < join->protocol_count; i++) {
        is_valid = is_valid && is_name(join->protocols[i].name);
    }
    return is_valid ? KAFKA_NONE : KAFKA_INCONSISTENT_GROUP_PROTOCOL;
}

/* `*member` is left NULL for a new one. */
static int16_t identify_joiner(const Request *request, const Group *group, Member **member) {
    const JoinGroupRequest *join = request->message;
    if (join->member_id[0] == '\0') {
        *member = group_find_instance(group, join->instance_id);
        return KAFKA_NONE;
    }
    int16_t code = group_identify(group, join->member_id, join->instance_id, member);
    bool is_new = code == KAFKA_UNKNOWN_MEMBER_ID &&
                  coordinator_redeem_id(request->services->coordinator, join->member_id);
    if (is_new) {
        return KAFKA_NONE;
    }
    return code;
}

static int16_t check_place(const Request *request, const Group *group, const Member *member) {
    if (group != NULL && !group_accepts(group, member, request->message)) {
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    }
    size_t present_bytes = member != NULL ? member->arena.allocated_bytes : 0;
    bool is_full = member == NULL && group != NULL && group->member_count >= GROUP_MAX_MEMBERS;
    if (is_full || (request->frame_bytes > present_bytes &&
                    !coordinator_has_room(request->services->coordinator,
                                          request->frame_bytes - present_bytes))) {
        return KAFKA_GROUP_MAX_SIZE_REACHED;
    }
    return KAFKA_NONE;
}

static const char *new_member_id(Request *request) {
    const char *prefix = ((const JoinGroupRequest *)request->message)->instance_id;
    if (prefix == NULL) {
        prefix = request->header.client_id != NULL ? request->header.client_id : "";
    }
    return arena_format(&request->arena, "%s-%s",
                        strlen(prefix) <= GROUP_MAX_NAME_BYTES ? prefix : "",
                        uuid_text(uuid_random()).text);
}

static bool has_same_protocols(const Member *member, const JoinGroupRequest *join,
                               bool and_metadata) {
    bool is_same = member->protocol_count == join->protocol_count;
    for (size_t i = 0; is_same && i < join->protocol_count; i++) {
        is_same = strcmp(member->protocols[i].name, join->protocols[i].name) == 0 &&
                  (!and_metadata ||
                   slice_equal(member->protocols[i].metadata, join->protocols[i].metadata));
    }
    return is_same;
}

/* A restarted consumer owns no partitions, so its metadata differs; only its topics count. */
static bool has_same_topics(const Member *member, Request *request) {
    const JoinGroupRequest *join = request->message;
    ConsumerSubscription before;
    ConsumerSubscription now;
    if (!subscription_read(member->group, member->protocols[0].metadata, &request->arena,
                           &before) ||
        !subscription_read(member->group, join->protocols[0].metadata, &request->arena, &now)) {
        return true;
    }
    bool is_same = before.topic_count == now.topic_count;
    for (size_t i = 0; i < before.topic_count; i++) {
        request_repeats(request, before.topics[i]);
    }
    for (size_t i = 0; i < now.topic_count; i++) {
        is_same = is_same && request_repeats(request, now.topics[i]);
    }
    return is_same;
}

/* Whether a known member can have the present generation again, without a rebalance. */
static bool can_resume(const Member *member, Request *request) {
    const JoinGroupRequest *join = request->message;
    const Group *group = member->group;
    if (join->member_id[0] == '\0') {
        return group->state == GROUP_STABLE && has_same_protocols(member, join, false) &&
               has_same_topics(member, request);
    }
    /* A leader joins again when it has seen the topics change. */
    return has_same_protocols(member, join, true) &&
           (group->state == GROUP_COMPLETING ||
            (group->state == GROUP_STABLE && member != group->leader));
}

void start_join_group(Request *request) {
    JoinGroupRequest *join = request->message;
    Coordinator *coordinator = request->services->coordinator;
    Group *group = coordinator_find(coordinator, join->group_id);
    Member *member = NULL;
    int16_t code = check_join(join);
    if (code == KAFKA_NONE) {
        code = identify_joiner(request, group, &member);
    }
    if (code == KAFKA_NONE) {
        code = check_place(request, group, member);
    }
    if (code != KAFKA_NONE) {
        group_reject(request, code);
        return;
    }
    bool needs_id = join->member_id[0] == '\0';
    const char *member_id = needs_id ? new_member_id(request) : join->member_id;
    if (needs_id && join->instance_id == NULL &&
        request->header.version >= FIRST_VERSION_WITH_PROMISED_ID) {
        coordinator_promise_id(coordinator, member_id);
        join->member_id = member_id;
        group_reject(request, KAFKA_MEMBER_ID_REQUIRED);
        return;
    }
    if (member != NULL && needs_id) {
        member_release(member, KAFKA_FENCED_INSTANCE_ID);
    }
    if (member != NULL && can_resume(member, request)) {
        /* A static leader that restarts hears its former id, and so does not assign afresh. */
        const char *leader_id = arena_string(&request->arena, group->leader->id);
        group_answer_join(group_admit(group, member, member_id, request), leader_id, request);
        return;
    }
    if (group == NULL) {
        group = group_new(coordinator, join->group_id);
    }
    group_join_rebalance(group_admit(group, member, member_id, request), request);
}

static bool differs(const char *claimed, const char *actual) {
    return claimed != NULL && strcmp(claimed, actual) != 0;
}

static int16_t check_sync(const Request *request, const Member *member) {
    const SyncGroupRequest *sync = request->message;
    const Group *group = member->group;
    if (group->state == GROUP_PREPARING) {
        return KAFKA_REBALANCE_IN_PROGRESS;
    }
    if (differs(sync->protocol_type, group->protocol_type) ||
        differs(sync->protocol_name, group->protocol_name)) {
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    }
    bool assigns = member == group->leader && group->state == GROUP_COMPLETING;
    return assigns && !coordinator_has_room(group->coordinator, request->frame_bytes)
               ? KAFKA_GROUP_MAX_SIZE_REACHED
               : KAFKA_NONE;
}

void start_sync_group(Request *request) {
    const SyncGroupRequest *sync = request->message;
    const Group *group = coordinator_find(request->services->coordinator, sync->group_id);
    Member *member;
    int16_t code =
        group_check_in(group, sync->member_id, sync->instance_id, sync->generation, &member);
    if (code == KAFKA_NONE) {
        code = check_sync(request, member);
    }
    if (code == KAFKA_NONE) {
        group_sync(member, request);
    } else {
        group_reject(request, code);
    }
}

void answer_heartbeat(Request *request) {
    const HeartbeatRequest *heartbeat = request->message;
    const Group *group = coordinator_find(request->services->coordinator, heartbeat->group_id);
    Member *member;
    int16_t code = group_check_in(group, heartbeat->member_id, heartbeat->instance_id,
                                  heartbeat->generation, &member);
    if (code == KAFKA_NONE && group->state == GROUP_PREPARING) {
        code = KAFKA_REBALANCE_IN_PROGRESS;
    }
    ((HeartbeatResponse *)request->response)->error_code = code;
}

static int16_t leave(const Group *group, const LeavingMember *leaving) {
    /* An administrator names a static member by its instance alone. */
    Member *member =
        leaving->member_id[0] == '\0' ? group_find_instance(group, leaving->instance_id) : NULL;
    int16_t code = KAFKA_NONE;
    if (member == NULL) {
        code = group_identify(group, leaving->member_id, leaving->instance_id, &member);
    }
    if (code == KAFKA_NONE) {
        group_remove(member);
    }
    return code;
}

void answer_leave_group(Request *request) {
    const LeaveGroupRequest *message = request->message;
    LeaveGroupResponse *response = request->response;
    const Group *group = coordinator_find(request->services->coordinator, message->group_id);
    if (message->members == NULL) {
        response->error_code = leave(group, &(LeavingMember){.member_id = message->member_id});
    } else if (message->member_count > GROUP_MAX_MEMBERS) {
        response->error_code = KAFKA_INVALID_REQUEST;
    } else {
        response->members =
            request_array(request, message->member_count, sizeof *response->members);
        for (size_t i = 0; i < message->member_count; i++) {
            const LeavingMember *leaving = &message->members[i];
            response->members[response->member_count++] =
                (LeftMember){leaving->member_id, leaving->instance_id, leave(group, leaving)};
        }
    }
}
