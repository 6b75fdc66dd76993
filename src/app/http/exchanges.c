#include "app/http/exchanges.h"

#include <errno.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/thread.h"

enum {
    THREAD_COUNT = 4,
    /* An exchange counts until its reply has left, which also bounds what slow readers hold. */
    MAX_EXCHANGES = 64,
};

typedef struct Exchange {
    Exchanges *owner;
    struct Exchange *next_answered;
    struct evhttp_request *source; /* only the loop touches it */
    Arena arena;
    HttpRequest request;
    HttpReply reply;
} Exchange;

struct Exchanges {
    ExchangeHandler *handler;
    void *context;
    ThreadPool *pool;
    size_t count;
    int wake_descriptor;
    struct event *wake_event;
    pthread_mutex_t mutex; /* guards `answered` */
    Exchange *answered;
};

HttpRequest http_request_of(struct evhttp_request *request) {
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    const char *path = evhttp_uri_get_path(uri);
    const char *query = evhttp_uri_get_query(uri);
    return (HttpRequest){
        .method = method == EVHTTP_REQ_GET    ? METHOD_GET
                  : method == EVHTTP_REQ_HEAD ? METHOD_HEAD
                                              : METHOD_OTHER,
        .path = path != NULL ? path : "",
        .query = query != NULL ? query : "",
    };
}

static void send_output(struct evhttp_request *request, HttpCode code, const char *content_type) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    /* evhttp reads on, without limit, from a client that sends requests and takes no reply. */
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
        struct evbuffer *output = evhttp_request_get_output_buffer(request);
        evbuffer_drain(output, evbuffer_get_length(output));
    }
    evhttp_send_reply(request, (int)code, NULL, NULL);
}

void http_send_text(struct evhttp_request *request, HttpCode code, const char *text) {
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
    send_output(request, code, "text/plain; charset=utf-8");
}

void http_send_json(struct evhttp_request *request, HttpReply reply) {
    evbuffer_add(evhttp_request_get_output_buffer(request), reply.body.data, reply.body.size);
    buffer_free(&reply.body);
    send_output(request, reply.code, "application/json");
}

static void end_exchange(const void *data, size_t size, void *argument) {
    (void)data;
    (void)size;
    Exchange *exchange = argument;
    exchange->owner->count--;
    buffer_free(&exchange->reply.body);
    arena_free(&exchange->arena);
    free(exchange);
}

/* evhttp keeps a request until it is answered, even if its client has gone. */
static void send_answered(evutil_socket_t descriptor, short what, void *context) {
    (void)what;
    Exchanges *exchanges = context;
    eventfd_read(descriptor, &(eventfd_t){0});
    pthread_mutex_lock(&exchanges->mutex);
    Exchange *next = exchanges->answered;
    exchanges->answered = NULL;
    pthread_mutex_unlock(&exchanges->mutex);
    while (next != NULL) {
        Exchange *exchange = next;
        next = exchange->next_answered;
        const Buffer *body = &exchange->reply.body;
        ASSERT(evbuffer_add_reference(evhttp_request_get_output_buffer(exchange->source),
                                      body->data, body->size, end_exchange, exchange) == 0);
        send_output(exchange->source, exchange->reply.code, "application/json");
    }
}

static void answer(void *argument) {
    Exchange *exchange = argument;
    Exchanges *exchanges = exchange->owner;
    exchange->reply = exchanges->handler(exchanges->context, &exchange->request);
    /* Never empty, as the exchange ends when its last byte is let go. */
    buffer_append_byte(&exchange->reply.body, '\n');
    pthread_mutex_lock(&exchanges->mutex);
    exchange->next_answered = exchanges->answered;
    exchanges->answered = exchange;
    pthread_mutex_unlock(&exchanges->mutex);
    eventfd_write(exchanges->wake_descriptor, 1);
}

Status exchanges_start(struct event_base *loop, ExchangeHandler *handler, void *context,
                       Exchanges **exchanges, Error *error) {
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (descriptor < 0) {
        return error_from_errno(error, errno, "cannot start the HTTP server");
    }
    Exchanges *made = memory_zeroed(1, sizeof *made);
    *made = (Exchanges){
        .handler = handler,
        .context = context,
        .pool = thread_pool_start("http-request", THREAD_COUNT),
        .wake_descriptor = descriptor,
        .wake_event = event_new(loop, descriptor, EV_READ | EV_PERSIST, send_answered, made),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    ASSERT(made->wake_event != NULL);
    event_add(made->wake_event, NULL);
    *exchanges = made;
    return STATUS_OK;
}

bool exchanges_submit(Exchanges *exchanges, struct evhttp_request *request) {
    if (exchanges->count == MAX_EXCHANGES) {
        return false;
    }
    exchanges->count++;
    Exchange *exchange = memory_zeroed(1, sizeof *exchange);
    *exchange =
        (Exchange){.owner = exchanges, .source = request, .request = http_request_of(request)};
    exchange->request.path = arena_string(&exchange->arena, exchange->request.path);
    exchange->request.query = arena_string(&exchange->arena, exchange->request.query);
    thread_pool_submit(exchanges->pool, answer, exchange);
    return true;
}

void exchanges_stop(Exchanges *exchanges) {
    thread_pool_stop(exchanges->pool);
    send_answered(exchanges->wake_descriptor, EV_READ, exchanges);
    event_free(exchanges->wake_event);
    close(exchanges->wake_descriptor);
}

void exchanges_free(Exchanges *exchanges) {
    free(exchanges);
}
