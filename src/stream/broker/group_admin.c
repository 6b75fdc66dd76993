/* DescribeGroups, ListGroups and DeleteGroups. A group exists while the coordinator remembers it
 * or it has offsets. */
#include "base/text.h"
#include "stream/broker/coordinator.h"
#include "stream/broker/group_offsets.h"
#include "stream/broker/group_protocols.h"
#include "stream/broker/handlers.h"

static const char *stored_protocol_type(Request *request, const char *group_id) {
    return offset_store_protocol_type(request->services->offsets, group_id, &request->arena);
}

static DescribedGroup describe_group(Request *request, const char *id) {
    const Group *group = coordinator_find(request->services->coordinator, id);
    if (group == NULL) {
        const char *protocol_type = stored_protocol_type(request, id);
        return (DescribedGroup){.group_id = id,
                                .state =
                                    protocol_type != NULL ? group_state_name(GROUP_EMPTY) : "Dead",
                                .protocol_type = protocol_type};
    }
    DescribedGroup result = {.group_id = id,
                             .state = group_state_name(group->state),
                             .protocol_type = group->protocol_type};
    bool is_stable = group->state == GROUP_STABLE;
    result.protocol_name = is_stable ? group->protocol_name : "";
    result.members = request_array(request, group->member_count, sizeof *result.members);
    const Member *member;
    TAILQ_FOREACH (member, &group->members, link) {
        DescribedMember *described = &result.members[result.member_count++];
        *described = (DescribedMember){.member_id = member->id,
                                       .instance_id = member->instance_id,
                                       .client_id = member->client_id,
                                       .client_host = member->client_host};
        if (is_stable) {
            described->metadata = member_protocol(member, group->protocol_name)->metadata;
            described->assignment = buffer_slice(&member->assignment);
        }
    }
    return result;
}

void answer_describe_groups(Request *request) {
    const DescribeGroupsRequest *message = request->message;
    DescribeGroupsResponse *response = request->response;
    response->groups = request_array(request, message->group_id_count, sizeof *response->groups);
    for (size_t i = 0; i < message->group_id_count; i++) {
        if (!request_repeats(request, message->group_ids[i])) {
            response->groups[response->group_count++] =
                describe_group(request, message->group_ids[i]);
        }
    }
}

static bool passes(const char *const *filter, size_t count, const char *value) {
    for (size_t i = 0; i < count; i++) {
        if (text_equal_ignoring_case(slice_of_string(filter[i]), slice_of_string(value))) {
            return true;
        }
    }
    return count == 0;
}

static void add_listed(Request *request, size_t *capacity, const char *id,
                       const char *protocol_type, GroupState state) {
    ListGroupsResponse *response = request->response;
    response->groups = arena_grow(&request->arena, response->groups, capacity,
                                  response->group_count + 1, sizeof *response->groups);
    response->groups[response->group_count++] =
        (ListedGroup){id, protocol_type, group_state_name(state), "classic"};
}

void answer_list_groups(Request *request) {
    const ListGroupsRequest *message = request->message;
    const Coordinator *coordinator = request->services->coordinator;
    if (!passes(message->types, message->type_count, "classic")) {
        return;
    }
    bool is_wanted[GROUP_STABLE + 1];
    for (GroupState state = GROUP_EMPTY; state <= GROUP_STABLE; state++) {
        is_wanted[state] = passes(message->states, message->state_count, group_state_name(state));
    }
    size_t capacity = 0;
    const Group *group;
    for (size_t cursor = 0; (group = coordinator_next(coordinator, &cursor)) != NULL;) {
        if (is_wanted[group->state]) {
            add_listed(request, &capacity, group->id, group->protocol_type, group->state);
        }
    }
    size_t count;
    const char **stored = offset_store_groups(request->services->offsets, &request->arena, &count);
    for (size_t i = 0; i < count && is_wanted[GROUP_EMPTY]; i++) {
        if (coordinator_find(coordinator, stored[i]) == NULL) {
            add_listed(request, &capacity, stored[i], stored_protocol_type(request, stored[i]),
                       GROUP_EMPTY);
        }
    }
}

static void finish_delete_groups(Request *request) {
    const DeleteGroupsResponse *response = request->response;
    for (size_t i = 0; i < response->group_count; i++) {
        if (response->groups[i].error_code == KAFKA_NONE) {
            response->groups[i].error_code = group_offsets_outcome(request);
        }
        if (response->groups[i].error_code == KAFKA_NONE) {
            request_audit(request, "deleted group \"%s\" and its offsets",
                          response->groups[i].group_id);
        }
    }
    request_answer(request);
}

void start_delete_groups(Request *request) {
    const DeleteGroupsRequest *message = request->message;
    DeletedGroup *results = request_array(request, message->group_id_count, sizeof *results);
    OffsetChange *changes = request_array(request, message->group_id_count, sizeof *changes);
    size_t change_count = 0;
    for (size_t i = 0; i < message->group_id_count; i++) {
        const char *id = results[i].group_id = message->group_ids[i];
        Group *group = coordinator_find(request->services->coordinator, id);
        if (group != NULL && group->state != GROUP_EMPTY) {
            results[i].error_code = KAFKA_NON_EMPTY_GROUP;
        } else if (group == NULL && stored_protocol_type(request, id) == NULL) {
            results[i].error_code = KAFKA_GROUP_ID_NOT_FOUND;
        } else {
            if (group != NULL) {
                group_delete(group);
            }
            changes[change_count++] =
                (OffsetChange){.kind = OFFSETS_DELETE_GROUP, .group = id, .protocol_type = ""};
        }
    }
    *(DeleteGroupsResponse *)request->response =
        (DeleteGroupsResponse){results, message->group_id_count};
    group_offsets_write(request, changes, change_count, finish_delete_groups);
}
