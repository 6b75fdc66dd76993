#include "stream/broker/lobby.h"

#define STRETCH_US (10 * US_PER_MS)

void lobby_init(Lobby *lobby, size_t max_count) {
    *lobby = (Lobby){.max_count = max_count};
    TAILQ_INIT(&lobby->guests);
}

void lobby_enter(Lobby *lobby, Guest *guest, void *connection) {
    *guest = (Guest){.connection = connection, .arrived_us = clock_steady_us()};
    TAILQ_INSERT_TAIL(&lobby->guests, guest, link);
    lobby->count++;
}

void lobby_leave(Lobby *lobby, Guest *guest) {
    if (guest->connection != NULL) {
        TAILQ_REMOVE(&lobby->guests, guest, link);
        lobby->count--;
        guest->connection = NULL;
    }
}

void *lobby_overdue(const Lobby *lobby, int64_t time_us) {
    const Guest *oldest = TAILQ_FIRST(&lobby->guests);
    return oldest != NULL && clock_steady_us() - oldest->arrived_us > time_us ? oldest->connection
                                                                              : NULL;
}

int32_t lobby_handshake_delay_ms(const Lobby *lobby) {
    int64_t owed_us = lobby->rested_us - clock_steady_us();
    return owed_us > STRETCH_US ? (int32_t)(owed_us / US_PER_MS) : 0;
}

void lobby_count_handshake(Lobby *lobby, int64_t started_us) {
    /* A longer step was time in which the process did not run. */
    int64_t spent_us = MIN_OF(clock_steady_us() - started_us, 5 * STRETCH_US);
    lobby->rested_us = MAX_OF(lobby->rested_us, started_us) + 2 * spent_us;
}
