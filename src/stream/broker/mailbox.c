#include "stream/broker/mailbox.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "stream/broker/loop.h"

struct Mailbox {
    pthread_mutex_t mutex;
    Letter *first;
    Letter **end;
    int bell;
    atomic_int ringing_count;
    struct event *rung;
};

static void deliver(evutil_socket_t bell, short events, void *argument) {
    (void)bell, (void)events;
    Mailbox *mailbox = argument;
    pthread_mutex_lock(&mailbox->mutex);
    Letter *letter = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->mutex);
    while (letter != NULL) {
        Letter *next = letter->next;
        letter->run(letter->argument);
        letter = next;
    }
}

Status mailbox_open(struct event_base *loop, Mailbox **mailbox, Error *error) {
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0) {
        return error_from_errno(error, errno, "cannot create the broker's event descriptor");
    }
    Mailbox *opened = memory_zeroed(1, sizeof *opened);
    pthread_mutex_init(&opened->mutex, NULL);
    opened->end = &opened->first;
    opened->bell = bell;
    /* Each ring is an edge, so the bell is never read. */
    opened->rung = loop_event(loop, bell, EV_READ | EV_PERSIST | EV_ET, deliver, opened);
    event_add(opened->rung, NULL);
    *mailbox = opened;
    return STATUS_OK;
}

void mailbox_close(Mailbox *mailbox) {
    if (mailbox == NULL) {
        return;
    }
    /* The last letter may have run before its sender has finished ringing. */
    while (mailbox->ringing_count > 0) {
        sched_yield();
    }
    event_free(mailbox->rung);
    close(mailbox->bell);
    pthread_mutex_destroy(&mailbox->mutex);
    free(mailbox);
}

void mailbox_post(Mailbox *mailbox, Letter *letter) {
    letter->next = NULL;
    pthread_mutex_lock(&mailbox->mutex);
    bool rings = mailbox->first == NULL;
    mailbox->ringing_count += rings;
    *mailbox->end = letter;
    mailbox->end = &letter->next;
    pthread_mutex_unlock(&mailbox->mutex);
    /* Not under the lock, which is the first thing that the woken loop needs. */
    if (rings) {
        (void)eventfd_write(mailbox->bell, 1);
        mailbox->ringing_count--;
    }
}
