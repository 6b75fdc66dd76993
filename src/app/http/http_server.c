#include "app/http/http_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/thread.h"

enum {
    MAX_HEADER_BYTES = 16384,
    IDLE_TIMEOUT_SECONDS = 10,
    /* evhttp does not count its connections, but each keeps an event or two on the loop. */
    MAX_EVENTS = 1024,
    ACCEPT_PAUSE_US = 100000,
};

struct HttpServer {
    struct event_base *loop;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *stop_event;
    int stop_descriptor;
    pthread_t thread;
    atomic_bool is_ready;
};

static void reply(struct evhttp_request *request, int code, const char *text) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; charset=utf-8");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    /* evhttp goes on reading, without limit, from a client that sends requests and takes no reply.
     */
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
    }
    evhttp_send_reply(request, code, NULL, NULL);
}

static void handle_request(struct evhttp_request *request, void *context) {
    const HttpServer *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (path != NULL && strcmp(path, "/healthz") == 0) {
        reply(request, HTTP_OK, "ok");
    } else if (path == NULL || strcmp(path, "/readyz") != 0) {
        reply(request, HTTP_NOTFOUND, "not found; there are /readyz and /healthz");
    } else if (server->is_ready) {
        reply(request, HTTP_OK, "ready");
    } else {
        reply(request, HTTP_SERVUNAVAIL, "not ready");
    }
}

static void resume_accepting(evutil_socket_t descriptor, short what, void *listener) {
    (void)descriptor;
    (void)what;
    evconnlistener_enable(listener);
}

/* Also what follows a failed accept, which would otherwise be tried again without a break. */
static void pause_accepting(struct evconnlistener *listener, void *context) {
    (void)context;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
}

/* NULL has evhttp make its usual plain connection. */
static struct bufferevent *admit_connection(struct event_base *loop, void *context) {
    HttpServer *server = context;
    if (event_base_get_num_events(loop, EVENT_BASE_COUNT_ADDED) > MAX_EVENTS) {
        pause_accepting(server->listener, NULL);
    }
    return NULL;
}

static void break_loop(evutil_socket_t descriptor, short what, void *loop) {
    (void)descriptor;
    (void)what;
    event_base_loopbreak(loop);
}

static void *run_loop(void *loop) {
    event_base_dispatch(loop);
    return NULL;
}

static Status listen_on(HttpServer *server, const Address *address, Arena *arena, Error *error) {
    const char *name = address_text(address, arena);
    struct addrinfo *found = NULL;
    int result = getaddrinfo(
        address->host, arena_format(arena, "%u", address->port),
        &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (result != 0) {
        return error_set(error, STATUS_USAGE, "cannot serve HTTP on %s: %s", name,
                         gai_strerror(result));
    }
    int code = EADDRNOTAVAIL;
    for (const struct addrinfo *each = found;
         each != NULL && server->listener == NULL && code != EADDRINUSE; each = each->ai_next) {
        server->listener = evconnlistener_new_bind(server->loop, NULL, NULL,
                                                   LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE |
                                                       LEV_OPT_CLOSE_ON_EXEC,
                                                   SOMAXCONN, each->ai_addr, (int)each->ai_addrlen);
        code = errno;
    }
    freeaddrinfo(found);
    if (server->listener != NULL) {
        return STATUS_OK;
    }
    error_from_errno(error, code, "cannot serve HTTP on %s", name);
    return error_hint(error, "%schoose another address with --http HOST:PORT",
                      code == EADDRINUSE ? "stop the program that has this port, or " : "");
}

Status http_server_start(const Address *address, HttpServer **server, Error *error) {
    HttpServer *made = memory_zeroed(1, sizeof *made);
    made->loop = event_base_new();
    made->stop_descriptor = eventfd(0, EFD_CLOEXEC);
    Arena arena = {0};
    Status status = made->loop != NULL && made->stop_descriptor >= 0
                        ? listen_on(made, address, &arena, error)
                        : error_from_errno(error, errno, "cannot start the HTTP server");
    arena_free(&arena);
    if (status != STATUS_OK) {
        close(made->stop_descriptor);
        if (made->loop != NULL) {
            event_base_free(made->loop);
        }
        free(made);
        return status;
    }
    made->http = evhttp_new(made->loop);
    made->stop_event =
        event_new(made->loop, made->stop_descriptor, EV_READ, break_loop, made->loop);
    ASSERT(made->http != NULL && made->stop_event != NULL);
    evhttp_set_allowed_methods(made->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(made->http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(made->http, 0);
    evhttp_set_timeout(made->http, IDLE_TIMEOUT_SECONDS);
    evhttp_set_gencb(made->http, handle_request, made);
    evhttp_set_bevcb(made->http, admit_connection, made);
    evhttp_bind_listener(made->http, made->listener);
    evconnlistener_set_error_cb(made->listener, pause_accepting);
    event_add(made->stop_event, NULL);
    made->thread = thread_start("http", run_loop, made->loop);
    *server = made;
    return STATUS_OK;
}

void http_server_set_ready(HttpServer *server, bool is_ready) {
    server->is_ready = is_ready;
}

void http_server_stop(HttpServer *server) {
    eventfd_write(server->stop_descriptor, 1);
    pthread_join(server->thread, NULL);
    evhttp_free(server->http);
    event_free(server->stop_event);
    event_base_free(server->loop);
    close(server->stop_descriptor);
    free(server);
}
