#include "stream/broker/watch.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"

typedef struct Watched {
    LIST_HEAD(, Watch) watches; /* the loop's own */
    bool has_changed;
    LIST_ENTRY(Watched) link; /* among those that have */
} Watched;

struct Watches {
    Log *log;
    Mailbox *mailbox;
    Letter letter;
    pthread_mutex_t mutex;
    Map by_topic;
    LIST_HEAD(, Watched) changed;
    bool is_posted;
};

static Slice key_of(const LogTopic *const *topic) {
    return slice_of(topic, sizeof *topic);
}

static void note_change(void *context, const LogTopic *topic, int32_t partition) {
    (void)partition;
    Watches *watches = context;
    pthread_mutex_lock(&watches->mutex);
    Watched *watched = map_get(&watches->by_topic, key_of(&topic));
    if (watched != NULL && !watched->has_changed) {
        watched->has_changed = true;
        LIST_INSERT_HEAD(&watches->changed, watched, link);
        if (!watches->is_posted) {
            watches->is_posted = true;
            mailbox_post(watches->mailbox, &watches->letter);
        }
    }
    pthread_mutex_unlock(&watches->mutex);
}

static void announce_changes(void *argument) {
    Watches *watches = argument;
    pthread_mutex_lock(&watches->mutex);
    Watched *watched;
    LIST_FOREACH (watched, &watches->changed, link) {
        watched->has_changed = false;
        Watch *watch;
        LIST_FOREACH (watch, &watched->watches, link) {
            event_active(watch->on_change, 0, 0);
        }
    }
    LIST_INIT(&watches->changed);
    watches->is_posted = false;
    pthread_mutex_unlock(&watches->mutex);
}

Watches *watches_new(Log *log, Mailbox *mailbox) {
    Watches *watches = memory_zeroed(1, sizeof *watches);
    watches->log = log;
    watches->mailbox = mailbox;
    watches->letter = (Letter){.run = announce_changes, .argument = watches};
    pthread_mutex_init(&watches->mutex, NULL);
    log_set_listener(log, note_change, watches);
    return watches;
}

void watches_free(Watches *watches) {
    if (watches == NULL) {
        return;
    }
    log_set_listener(watches->log, NULL, NULL);
    map_free(&watches->by_topic);
    pthread_mutex_destroy(&watches->mutex);
    free(watches);
}

void watches_add(Watches *watches, Watch *watch) {
    pthread_mutex_lock(&watches->mutex);
    Watched *watched = map_get(&watches->by_topic, key_of(&watch->topic));
    if (watched == NULL) {
        watched = memory_zeroed(1, sizeof *watched);
        map_put(&watches->by_topic, key_of(&watch->topic), watched);
    }
    LIST_INSERT_HEAD(&watched->watches, watch, link);
    pthread_mutex_unlock(&watches->mutex);
}

void watches_remove(Watches *watches, Watch *watch) {
    pthread_mutex_lock(&watches->mutex);
    LIST_REMOVE(watch, link);
    Watched *watched = map_get(&watches->by_topic, key_of(&watch->topic));
    if (LIST_EMPTY(&watched->watches)) {
        if (watched->has_changed) {
            LIST_REMOVE(watched, link);
        }
        free(map_remove(&watches->by_topic, key_of(&watch->topic)));
    }
    pthread_mutex_unlock(&watches->mutex);
}
