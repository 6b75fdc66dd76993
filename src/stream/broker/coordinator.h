/* The broker's consumer groups as a set: finding them, and the memory and member ids of all. */
#pragma once

#include "stream/broker/group.h"

enum { PROMISED_IDS = 4096 };

struct Coordinator {
    struct event_base *loop;
    Map groups;
    size_t used_bytes;
    uint64_t promised[PROMISED_IDS]; /* hashes, in a ring */
    size_t promise_count;
};

Coordinator *coordinator_new(struct event_base *loop);
/* No request may be waiting. Takes NULL. */
void coordinator_free(Coordinator *coordinator);
/* NULL for a group that has had no member for a while. It may still have offsets. */
Group *coordinator_find(const Coordinator *coordinator, const char *id);
/* As map_next. */
Group *coordinator_next(const Coordinator *coordinator, size_t *cursor);
/* Whether the memory of all groups may grow by that much. */
bool coordinator_has_room(const Coordinator *coordinator, size_t bytes);
/* A new member is first given an id and must come back with it, so that a client that never
 * hears the answer leaves no member behind. Only the latest few thousand are remembered. */
void coordinator_promise_id(Coordinator *coordinator, const char *member_id);
bool coordinator_redeem_id(Coordinator *coordinator, const char *member_id);
