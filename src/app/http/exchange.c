#include "app/http/exchange.h"

#include <stdio.h>
#include <time.h>

#include "app/http/request_head.h"
#include "base/counters.h"
#include "base/text.h"

#define MAX_HEAD_BYTES (16 * KIB)
#define MAX_CHUNK_LINE_BYTES KIB
#define ONE_PACKET_BYTES (16 * KIB)
#define TRANSFER_US (10 * US_PER_MINUTE)

/* Nothing but this server's own files may run or load in a page of it, and no page may frame it. */
static const char SAFETY_HEADERS[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: same-origin\r\n"
    "Cache-Control: no-store\r\n";

/* Waits for `ending`, and gives the bytes before it without taking them. STATUS_LIMIT if it is not
 * within `max_bytes`, and STATUS_END if it does not come. */
static Status await(Peer *peer, const char *ending, size_t max_bytes, int64_t deadline_us,
                    Slice *before) {
    for (;;) {
        Slice input = peer_input(peer);
        const uint8_t *end =
            memmem(input.data, MIN_OF(input.size, max_bytes), ending, strlen(ending));
        if (end != NULL) {
            *before = slice_between(input.data, end);
            return STATUS_OK;
        }
        if (input.size >= max_bytes) {
            return STATUS_LIMIT;
        }
        if (!peer_receive(peer, deadline_us)) {
            return STATUS_END;
        }
    }
}

/* With the ends of its lines, but without the empty one. A first line that ends in a bare LF is
 * given alone, to be refused at once. */
static Status await_head(Peer *peer, Slice *head) {
    int64_t deadline_us = clock_steady_us() + PEER_PATIENCE_US;
    Status status = await(peer, "\n", MAX_HEAD_BYTES, deadline_us, head);
    /* Some clients send an empty line after a body. */
    if (status == STATUS_OK && slice_is(*head, "\r")) {
        peer_take(peer, 2);
        status = await(peer, "\n", MAX_HEAD_BYTES, deadline_us, head);
    }
    if (status != STATUS_OK) {
        return status;
    }
    if (head->size == 0 || head->data[head->size - 1] != '\r') {
        head->size++;
        return STATUS_OK;
    }
    status = await(peer, "\r\n\r\n", MAX_HEAD_BYTES, deadline_us, head);
    head->size += 2;
    return status;
}

bool exchange_read_head(Exchange *exchange, HttpReply *refusal) {
    Peer *peer = exchange->peer;
    Slice head;
    Error error;
    Status status = await_head(peer, &head);
    if (status == STATUS_LIMIT) {
        error_set(&error, status, "the request's address and headers are longer than %zu KiB",
                  MAX_HEAD_BYTES / KIB);
        *refusal = http_error_reply(CODE_HEAD_TOO_LARGE, &error);
    } else if (status == STATUS_OK && request_head_parse(head, &exchange->arena, &exchange->request,
                                                         &error) != STATUS_OK) {
        *refusal = http_error_reply(CODE_BAD_REQUEST, &error);
    } else if (status == STATUS_OK) {
        peer_take(peer, head.size + 2);
        exchange->is_whole = !exchange->request.is_chunked && exchange->request.body_bytes == 0;
    }
    return status != STATUS_END;
}

static Status read_bytes(Peer *peer, size_t size_bytes, int64_t deadline_us, Buffer *body) {
    for (;;) {
        Slice input = peer_input(peer);
        size_t taken_bytes = MIN_OF(input.size, size_bytes);
        buffer_append(body, input.data, taken_bytes);
        peer_take(peer, taken_bytes);
        size_bytes -= taken_bytes;
        if (size_bytes == 0) {
            return STATUS_OK;
        }
        if (!peer_receive(peer, deadline_us)) {
            return STATUS_END;
        }
    }
}

/* The line is valid until more is read. */
static Status read_line(Peer *peer, int64_t deadline_us, Slice *line) {
    Status status = await(peer, "\r\n", MAX_CHUNK_LINE_BYTES, deadline_us, line);
    if (status != STATUS_OK) {
        return status == STATUS_LIMIT ? STATUS_INVALID : status;
    }
    peer_take(peer, line->size + 2);
    return memchr(line->data, '\n', line->size) == NULL &&
                   memchr(line->data, '\r', line->size) == NULL
               ? STATUS_OK
               : STATUS_INVALID;
}

static Status read_chunk_size(Peer *peer, size_t max_bytes, int64_t deadline_us,
                              size_t *size_bytes) {
    Slice line;
    Status status = read_line(peer, deadline_us, &line);
    if (status != STATUS_OK) {
        return status;
    }
    size_t digits = 0;
    for (*size_bytes = 0; digits < line.size && hex_digit_value(line.data[digits]) >= 0; digits++) {
        *size_bytes = *size_bytes * 16 + (size_t)hex_digit_value(line.data[digits]);
        if (*size_bytes > max_bytes) {
            return STATUS_LIMIT;
        }
    }
    return digits > 0 && (digits == line.size || line.data[digits] == ';') ? STATUS_OK
                                                                           : STATUS_INVALID;
}

static Status skip_trailers(Peer *peer, int64_t deadline_us) {
    for (size_t size_bytes = 0; size_bytes < MAX_HEAD_BYTES;) {
        Slice line;
        Status status = read_line(peer, deadline_us, &line);
        if (status != STATUS_OK || line.size == 0) {
            return status;
        }
        size_bytes += line.size;
    }
    return STATUS_INVALID;
}

static Status read_chunks(Peer *peer, size_t max_bytes, int64_t deadline_us, Buffer *body) {
    for (;;) {
        size_t size_bytes = 0;
        Slice rest = {0};
        Status status = read_chunk_size(peer, max_bytes - body->size, deadline_us, &size_bytes);
        if (status == STATUS_OK && size_bytes == 0) {
            return skip_trailers(peer, deadline_us);
        }
        status = status == STATUS_OK ? read_bytes(peer, size_bytes, deadline_us, body) : status;
        status = status == STATUS_OK ? read_line(peer, deadline_us, &rest) : status;
        if (status != STATUS_OK || rest.size > 0) {
            return status != STATUS_OK ? status : STATUS_INVALID;
        }
    }
}

static HttpReply refuse_body(Status status, size_t max_bytes) {
    Error error;
    if (status == STATUS_END) {
        error_set(&error, status, "the request's body stopped before its end, so nothing was done");
        return http_error_reply(CODE_REQUEST_TIMEOUT, &error);
    }
    if (status == STATUS_INVALID) {
        error_set(&error, status, "the chunks of the request's body are malformed");
        return http_error_reply(CODE_BAD_REQUEST, &error);
    }
    if (max_bytes < MIB) {
        error_set(&error, status, "this route takes no body");
        error_hint(&error, "parameters go in the address, after a ?");
        return http_error_reply(CODE_BAD_REQUEST, &error);
    }
    error_set(&error, status, "the request's body is larger than %zu MiB, so nothing was done",
              max_bytes / MIB);
    return http_error_reply(CODE_TOO_LARGE, &error);
}

bool exchange_read_body(Exchange *exchange, size_t max_bytes, Buffer *body, HttpReply *refusal) {
    const HttpRequest *request = &exchange->request;
    Peer *peer = exchange->peer;
    int64_t deadline_us = clock_steady_us() + TRANSFER_US;
    Status status = (size_t)request->body_bytes > max_bytes ? STATUS_LIMIT : STATUS_OK;
    if (status == STATUS_OK && !exchange->is_whole) {
        if (request->expects_continue) {
            peer_send(peer, slice_of_string("HTTP/1.1 100 Continue\r\n\r\n"), deadline_us);
        }
        status = request->is_chunked
                     ? read_chunks(peer, max_bytes, deadline_us, body)
                     : read_bytes(peer, (size_t)request->body_bytes, deadline_us, body);
    }
    exchange->is_whole = status == STATUS_OK;
    if (status != STATUS_OK) {
        *refusal = refuse_body(status, max_bytes);
    }
    return status == STATUS_OK;
}

static void append_head(Buffer *out, const HttpReply *reply, bool is_last) {
    char date[40];
    struct tm fields;
    gmtime_r(&(time_t){clock_wall_us() / US_PER_SECOND}, &fields);
    (void)strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &fields);
    buffer_append_format(out, "HTTP/1.1 %d %s\r\nDate: %s\r\n%s", reply->code,
                         http_code_phrase(reply->code), date, SAFETY_HEADERS);
    if (reply->code != CODE_NO_CONTENT) {
        buffer_append_format(out, "Content-Type: %s\r\nContent-Length: %zu\r\n",
                             reply->content_type != NULL ? reply->content_type : "application/json",
                             reply->body.size);
    }
    buffer_append_slice(out, buffer_slice(&reply->headers));
    buffer_append_string(out, is_last ? "Connection: close\r\n\r\n" : "\r\n");
}

bool exchange_finish(Exchange *exchange, HttpReply reply) {
    bool is_last = exchange->request.is_last || !exchange->is_whole;
    Slice body = exchange->request.method == METHOD_HEAD || reply.code == CODE_NO_CONTENT
                     ? (Slice){0}
                     : buffer_slice(&reply.body);
    Buffer start = {0};
    append_head(&start, &reply, is_last);
    if (body.size <= ONE_PACKET_BYTES) {
        buffer_append_slice(&start, body);
        body.size = 0;
    }
    counter_add(COUNTER_HTTP_RESPONSES, arena_format(&exchange->arena, "%d", reply.code), 1);
    int64_t deadline_us = clock_steady_us() + TRANSFER_US;
    bool is_sent = peer_send(exchange->peer, buffer_slice(&start), deadline_us) &&
                   peer_send(exchange->peer, body, deadline_us);
    buffer_free(&start);
    http_reply_free(&reply);
    arena_free(&exchange->arena);
    return is_sent && !is_last;
}
