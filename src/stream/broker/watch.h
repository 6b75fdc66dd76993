/* Tells the loop which topics have new records, for the fetches that wait for them. */
#pragma once

#include <sys/queue.h>

#include "stream/broker/mailbox.h"
#include "stream/log/log.h"

typedef struct Watches Watches;

/* The watcher owns it, and keeps a reference to the topic. */
typedef struct Watch {
    const LogTopic *topic;
    struct event *on_change; /* made active after a high watermark moved or the topic went */
    LIST_ENTRY(Watch) link;
} Watch;

/* Becomes the log's listener. */
Watches *watches_new(Log *log, Mailbox *mailbox);
/* Takes NULL. */
void watches_free(Watches *watches);

void watches_add(Watches *watches, Watch *watch);
void watches_remove(Watches *watches, Watch *watch);
