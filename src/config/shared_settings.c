#include "config/shared_settings.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    Settings settings;
    atomic_int user_count;
} Shared;

const Settings *settings_share(Settings *loaded) {
    Shared *shared = memory_zeroed(1, sizeof *shared);
    shared->settings = *loaded;
    shared->user_count = 1;
    *loaded = (Settings){0};
    return &shared->settings;
}

const Settings *settings_retain(const Settings *shared) {
    ((Shared *)shared)->user_count++;
    return shared;
}

void settings_release(const Settings *shared) {
    Shared *owner = (Shared *)shared;
    if (owner != NULL && --owner->user_count == 0) {
        settings_free(&owner->settings);
        free(owner);
    }
}
