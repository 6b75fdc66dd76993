#include "stream/broker/request.h"

#include "base/logging.h"
#include "base/text.h"
#include "stream/broker/login.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

Request *request_new(Services *services, const Peer *peer, size_t frame_bytes,
                     struct event *on_finished) {
    Request *request = memory_zeroed(1, sizeof *request);
    request->services = services;
    request->peer = peer;
    request->frame = memory_resize(NULL, frame_bytes, 1);
    request->frame_bytes = frame_bytes;
    request->on_finished = on_finished;
    request_charge(request);
    return request;
}

void request_free(Request *request) {
    if (request == NULL) {
        return;
    }
    for (size_t i = 0; i < request->piece_count; i++) {
        log_range_release(&request->pieces[i].range);
    }
    request->services->request_bytes -= request->charged_bytes;
    buffer_free(&request->reply);
    arena_free(&request->arena);
    free(request->frame);
    free(request);
}

void request_charge(Request *request) {
    size_t bytes = sizeof *request + request->frame_bytes + request->arena.allocated_bytes +
                   request->reply.capacity + request->expected_bytes;
    request->services->request_bytes += bytes - request->charged_bytes;
    request->charged_bytes = bytes;
}

void request_finish_silently(Request *request) {
    ASSERT(!request->is_finished);
    request->is_finished = true;
    request->hurry = NULL;
    request->expected_bytes = 0;
    map_free(&request->mentions);
    request_charge(request);
    event_active(request->on_finished, 0, 0);
}

void request_answer(Request *request) {
    api_encode_response(&request->reply, &request->header, request->response);
    request_finish_silently(request);
}

void request_refuse(Request *request, const char *reason) {
    request->refusal = arena_string(&request->arena, reason);
    request_finish_silently(request);
}

static void run_next_step(void *argument) {
    Request *request = argument;
    request->next_step(request);
}

void request_resume(Request *request, RequestStep *step) {
    request->next_step = step;
    request->letter = (Letter){.run = run_next_step, .argument = request};
    mailbox_post(request->services->mailbox, &request->letter);
}

static void run_work(void *argument) {
    Request *request = argument;
    request->work(request);
    request_resume(request, request->next_step);
}

void request_offload(Request *request, LogSubmit *submit, RequestStep *work, RequestStep *step) {
    request->work = work;
    request->next_step = step;
    submit(request->services->log, run_work, request);
}

void *request_array(Request *request, size_t count, size_t item_bytes) {
    return arena_zeroed(&request->arena, count, item_bytes);
}

bool request_repeats(Request *request, const char *name) {
    if (map_get(&request->mentions, slice_of_string(name)) != NULL) {
        return true;
    }
    map_put(&request->mentions, slice_of_string(name), request);
    return false;
}

const char *request_error_text(Request *request, const Error *error) {
    return arena_format(&request->arena, "%s%s%s", error->message,
                        error->hint[0] != '\0' ? "; " : "", error->hint);
}

LogTopic *request_acquire_topic(const Request *request, const char *name) {
    return log_topic_acquire(request->services->log, slice_of_string(name));
}

bool topic_has_partition(const LogTopic *topic, int32_t partition) {
    return topic != NULL && partition >= 0 && partition < log_topic_partition_count(topic);
}

int16_t partition_error_code(Status status) {
    switch (status) {
    case STATUS_OK:
        return KAFKA_NONE;
    case STATUS_NOT_FOUND:
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    case STATUS_INVALID:
        return KAFKA_OFFSET_OUT_OF_RANGE;
    case STATUS_CONFLICT:
        return KAFKA_POLICY_VIOLATION;
    default:
        return KAFKA_STORAGE_ERROR;
    }
}

void request_audit(const Request *request, const char *format, ...) {
    if (request->peer->is_local) {
        return;
    }
    char change[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(change, sizeof change, format, arguments);
    va_end(arguments);
    const char *client = request->header.client_id != NULL ? request->header.client_id : "";
    char user[sizeof(Excerpt) + 16] = "";
    if (request->peer->login != NULL) {
        (void)snprintf(user, sizeof user, " of user \"%s\"",
                       text_excerpt(login_user(request->peer->login)).text);
    }
    logging_audit("broker", "client \"%s\"%s at %s %s", text_excerpt(slice_of_string(client)).text,
                  user, request->peer->address, change);
}
