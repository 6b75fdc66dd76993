#include "stream/broker/coordinator.h"

#include <stdlib.h>

#include "base/checksum.h"

enum { MAX_GROUP_MEMORY_BYTES = 64 << 20 };

Coordinator *coordinator_new(struct event_base *loop) {
    Coordinator *coordinator = memory_zeroed(1, sizeof *coordinator);
    coordinator->loop = loop;
    return coordinator;
}

void coordinator_free(Coordinator *coordinator) {
    if (coordinator == NULL) {
        return;
    }
    Group *group;
    for (size_t cursor = 0; (group = coordinator_next(coordinator, &cursor)) != NULL;) {
        group_free(group);
    }
    map_free(&coordinator->groups);
    free(coordinator);
}

Group *coordinator_find(const Coordinator *coordinator, const char *id) {
    return map_get(&coordinator->groups, slice_of_string(id));
}

Group *coordinator_next(const Coordinator *coordinator, size_t *cursor) {
    return map_next(&coordinator->groups, cursor);
}

bool coordinator_has_room(const Coordinator *coordinator, size_t bytes) {
    return coordinator->used_bytes + bytes <= MAX_GROUP_MEMORY_BYTES;
}

void coordinator_promise_id(Coordinator *coordinator, const char *member_id) {
    coordinator->promised[coordinator->promise_count++ % PROMISED_IDS] =
        checksum_xxh3(slice_of_string(member_id));
}

bool coordinator_redeem_id(Coordinator *coordinator, const char *member_id) {
    uint64_t hash = checksum_xxh3(slice_of_string(member_id));
    for (size_t i = 0; i < MIN_OF(coordinator->promise_count, PROMISED_IDS); i++) {
        if (coordinator->promised[i] == hash) {
            coordinator->promised[i] = 0;
            return true;
        }
    }
    return false;
}
