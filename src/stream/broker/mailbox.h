/* How other threads hand work to the broker's event loop. */
#pragma once

#include <event2/event.h>

#include "base/status.h"

typedef struct Mailbox Mailbox;

/* The sender owns it, and may post it again once `run` has begun. */
typedef struct Letter {
    void (*run)(void *argument);
    void *argument;
    struct Letter *next;
} Letter;

MUST_CHECK Status mailbox_open(struct event_base *loop, Mailbox **mailbox, Error *error);
/* Drops the letters that have not run. Takes NULL. */
void mailbox_close(Mailbox *mailbox);
/* From any thread. Letters run on the loop, in the order posted. */
void mailbox_post(Mailbox *mailbox, Letter *letter);
