#include "app/http/http_server.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/http/exchanges.h"
#include "app/http/loopback.h"
#include "base/thread.h"

enum {
    MAX_HEADER_BYTES = 16384,
    /* No body is used, but a write has to arrive whole before it can be told that it is refused. */
    MAX_BODY_BYTES = 131072,
    IDLE_TIMEOUT_SECONDS = 10,
    /* evhttp does not count its connections, but each keeps an event or two on the loop. */
    MAX_EVENTS = 1024,
    ACCEPT_PAUSE_US = 100000,
};

struct HttpServer {
    Address address;
    bool is_on_loopback;
    struct event_base *loop;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *stop_event;
    int stop_descriptor;
    pthread_t thread;
    atomic_bool is_ready;
    Exchanges *exchanges;
    pthread_rwlock_t rest_lock; /* held for reading while a request uses `rest` */
    IcebergRest rest;
};

static HttpReply answer_iceberg(void *context, const HttpRequest *request) {
    HttpServer *server = context;
    pthread_rwlock_rdlock(&server->rest_lock);
    HttpReply reply = server->is_ready && server->rest.catalog != NULL
                          ? iceberg_rest_answer(&server->rest, request)
                          : iceberg_rest_unavailable("Varve is starting or stopping");
    pthread_rwlock_unlock(&server->rest_lock);
    return reply;
}

static bool is_foreign(const HttpServer *server, struct evhttp_request *source) {
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(source);
    return server->is_on_loopback &&
           !loopback_admits(server->address.host, evhttp_find_header(headers, "Host"),
                            evhttp_find_header(headers, "Origin"));
}

static void handle_request(struct evhttp_request *source, void *context) {
    const HttpServer *server = context;
    HttpRequest request = http_request_of(source);
    bool is_health_probe = strcmp(request.path, "/healthz") == 0;
    if (is_foreign(server, source)) {
        http_send_text(source, CODE_FORBIDDEN,
                       "this server listens on loopback, so Host must be localhost or a "
                       "loopback address, and Origin this server's own");
    } else if (iceberg_rest_has_path(request.path)) {
        if (!exchanges_submit(server->exchanges, source)) {
            http_send_json(source, iceberg_rest_unavailable("too many requests are under way"));
        }
    } else if (!is_health_probe && strcmp(request.path, "/readyz") != 0) {
        http_send_text(source, CODE_NOT_FOUND,
                       "not found; there are /readyz, /healthz and /iceberg");
    } else if (request.method == METHOD_OTHER) {
        evhttp_add_header(evhttp_request_get_output_headers(source), "Allow", "GET, HEAD");
        http_send_text(source, CODE_METHOD_NOT_ALLOWED, "only GET and HEAD are allowed");
    } else if (is_health_probe) {
        http_send_text(source, CODE_OK, "ok");
    } else if (server->is_ready) {
        http_send_text(source, CODE_OK, "ready");
    } else {
        http_send_text(source, CODE_UNAVAILABLE, "not ready");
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
        server->is_on_loopback = loopback_has_address(each->ai_addr);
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
    *made = (HttpServer){.address = *address, .rest_lock = PTHREAD_RWLOCK_INITIALIZER};
    made->loop = event_base_new();
    made->stop_descriptor = eventfd(0, EFD_CLOEXEC);
    Arena arena = {0};
    Status status = made->loop != NULL && made->stop_descriptor >= 0
                        ? listen_on(made, address, &arena, error)
                        : error_from_errno(error, errno, "cannot start the HTTP server");
    arena_free(&arena);
    if (status == STATUS_OK) {
        status = exchanges_start(made->loop, answer_iceberg, made, &made->exchanges, error);
    }
    if (status != STATUS_OK) {
        if (made->listener != NULL) {
            evconnlistener_free(made->listener);
        }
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
    evhttp_set_allowed_methods(made->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
                                               EVHTTP_REQ_PUT | EVHTTP_REQ_PATCH |
                                               EVHTTP_REQ_DELETE);
    evhttp_set_max_headers_size(made->http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(made->http, MAX_BODY_BYTES);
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

void http_server_set_catalog(HttpServer *server, const IcebergRest *rest) {
    pthread_rwlock_wrlock(&server->rest_lock);
    server->rest = rest != NULL ? *rest : (IcebergRest){0};
    pthread_rwlock_unlock(&server->rest_lock);
}

void http_server_stop(HttpServer *server) {
    eventfd_write(server->stop_descriptor, 1);
    pthread_join(server->thread, NULL);
    exchanges_stop(server->exchanges);
    evhttp_free(server->http);
    event_free(server->stop_event);
    event_base_free(server->loop);
    exchanges_free(server->exchanges);
    close(server->stop_descriptor);
    free(server);
}
