/* The connections that have yet to finish TLS's handshake or to log in. Anyone who can reach the
 * port can make these, so their number, their time and their share of the loop are all small. */
#pragma once

#include <sys/queue.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/slice.h"

enum { LOBBY_MAX_GUESTS = 512 };

/* Zeroed, it is not in the lobby. */
typedef struct Guest {
    void *connection;
    int64_t arrived_us;
    TAILQ_ENTRY(Guest) link;
} Guest;

typedef struct {
    TAILQ_HEAD(, Guest) guests; /* oldest first */
    size_t count;
    size_t max_count;
    int64_t rested_us; /* when the time spent on handshakes will have been made up for */
} Lobby;

void lobby_init(Lobby *lobby, size_t max_count);
void lobby_enter(Lobby *lobby, Guest *guest, void *connection);
/* Takes one that is not there, too. */
void lobby_leave(Lobby *lobby, Guest *guest);

/* The connection that has been there longest, if that is more than `time_us`; or NULL. */
void *lobby_overdue(const Lobby *lobby, int64_t time_us);

/* Handshakes get half of the loop's time at most, in short stretches. This gives how long the next
 * step of one must wait, or 0. */
int32_t lobby_handshake_delay_ms(const Lobby *lobby);
void lobby_count_handshake(Lobby *lobby, int64_t started_us);
