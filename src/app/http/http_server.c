#include "app/http/http_server.h"

#include <stdlib.h>

#include "app/http/api_routes.h"
#include "app/http/connections.h"
#include "app/http/exchange.h"
#include "app/http/iceberg_rest.h"
#include "app/http/pages.h"
#include "app/service/metrics.h"
#include "config/shared_settings.h"

#define METRICS_PATIENCE_US (2 * US_PER_SECOND)

struct HttpServer {
    Address address;
    bool has_tls;
    Connections *connections;
    Lanes lanes;
    ProducerPool *producers;
    atomic_bool is_serving;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t is_unused;
    HttpGuard *guard;
    HttpService service;
    size_t user_count;
};

/* A request on its way through the server. */
typedef struct {
    HttpServer *server;
    Connection *connection;
    Exchange exchange;
    Caller caller;
    Lane lane;        /* LANE_COUNT until it has entered one */
    ApiTarget target; /* zeroed outside /v1 */
} Visit;

static HttpReply refuse(const Visit *visit, HttpCode code, const Error *error) {
    HttpReply reply = iceberg_rest_has_path(visit->exchange.request.path)
                          ? iceberg_rest_refusal(code, error)
                          : http_error_reply(code, error);
    if (code == CODE_UNAUTHORIZED) {
        buffer_append_string(&reply.headers, "WWW-Authenticate: Bearer realm=\"varve\"\r\n");
    } else if (code == CODE_UNAVAILABLE) {
        buffer_append_string(&reply.headers, "Retry-After: 1\r\n");
    }
    return reply;
}

static bool borrow_service(HttpServer *server, HttpService *service) {
    pthread_mutex_lock(&server->mutex);
    bool is_serving = server->is_serving;
    if (is_serving) {
        *service = server->service;
        settings_retain(service->settings);
        server->user_count++;
    }
    pthread_mutex_unlock(&server->mutex);
    return is_serving;
}

static void return_service(HttpServer *server, const HttpService *service) {
    settings_release(service->settings);
    pthread_mutex_lock(&server->mutex);
    server->user_count--;
    pthread_cond_broadcast(&server->is_unused);
    pthread_mutex_unlock(&server->mutex);
}

static HttpReply answer_from(const HttpService *service, Visit *visit, Slice body) {
    const HttpRequest *request = &visit->exchange.request;
    if (visit->target.route != NULL) {
        return api_answer(&visit->target, &(ApiCall){.service = service,
                                                     .producers = visit->server->producers,
                                                     .is_serving = &visit->server->is_serving,
                                                     .peer = visit->exchange.peer,
                                                     .caller = visit->caller,
                                                     .request = request,
                                                     .body = body,
                                                     .arena = &visit->exchange.arena});
    }
    if (visit->lane == LANE_METRICS) {
        HttpReply reply = {.code = CODE_OK, .content_type = METRICS_CONTENT_TYPE};
        monitor_append_metrics(service->monitor, METRICS_PATIENCE_US, &reply.body);
        return reply;
    }
    return iceberg_rest_answer(&(IcebergRest){service->context.store, service->context.catalog,
                                              service->settings->project},
                               request);
}

/* The body is read once the request has its place, and before it can hold up a shutdown. */
static HttpReply answer_in_lane(Visit *visit, Lane lane) {
    HttpServer *server = visit->server;
    const ApiRoute *route = visit->target.route;
    Error error;
    connection_set_at_work(visit->connection, true);
    if (!lanes_enter(&server->lanes, lane, visit->exchange.peer)) {
        connection_set_at_work(visit->connection, false);
        error_set(&error, STATUS_UNAVAILABLE, "too many requests of this kind are under way");
        return refuse(visit, CODE_UNAVAILABLE, &error);
    }
    visit->lane = lane;
    Buffer body = {0};
    HttpReply reply = {0};
    HttpService service;
    bool has_body =
        route == NULL || exchange_read_body(&visit->exchange, route->max_body_bytes, &body, &reply);
    if (has_body && borrow_service(server, &service)) {
        reply = answer_from(&service, visit, buffer_slice(&body));
        return_service(server, &service);
    } else if (has_body) {
        error_set(&error, STATUS_UNAVAILABLE, "Varve is starting or stopping");
        reply = refuse(visit, CODE_UNAVAILABLE, &error);
    }
    buffer_free(&body);
    return reply;
}

static bool only_reads(const HttpRequest *request) {
    return request->method == METHOD_GET || request->method == METHOD_HEAD;
}

/* What needs no token. The code is 0 for any other path. */
static HttpReply answer_openly(const HttpServer *server, const HttpRequest *request) {
    if (strcmp(request->path, "/healthz") == 0) {
        return http_text_reply(CODE_OK, "ok");
    }
    if (strcmp(request->path, "/readyz") == 0) {
        return server->is_serving ? http_text_reply(CODE_OK, "ready")
                                  : http_text_reply(CODE_UNAVAILABLE, "not ready");
    }
    return pages_answer(request->path);
}

static HttpReply answer_caller(Visit *visit) {
    const HttpRequest *request = &visit->exchange.request;
    if (iceberg_rest_has_path(request->path)) {
        return answer_in_lane(visit, LANE_LOOKUP);
    }
    if (strcmp(request->path, "/metrics") == 0) {
        return only_reads(request) ? answer_in_lane(visit, LANE_METRICS)
                                   : http_method_refusal("GET, HEAD");
    }
    HttpReply refusal = {0};
    return api_find_target(request, visit->caller, &visit->exchange.arena, &visit->target, &refusal)
               ? answer_in_lane(visit, visit->target.route->lane)
               : refusal;
}

static HttpReply answer(Visit *visit) {
    HttpServer *server = visit->server;
    const HttpRequest *request = &visit->exchange.request;
    HttpReply open = answer_openly(server, request);
    Error error;
    HttpCode code = CODE_OK;
    pthread_mutex_lock(&server->mutex);
    if (http_guard_check_site(server->guard, request, &error) != STATUS_OK) {
        code = CODE_FORBIDDEN;
    } else if (open.code == 0 && http_guard_identify(server->guard, request, &visit->exchange.arena,
                                                     &visit->caller, &error) != STATUS_OK) {
        code = CODE_UNAUTHORIZED;
    }
    pthread_mutex_unlock(&server->mutex);
    if (code == CODE_OK && open.code != 0 && only_reads(request)) {
        return open;
    }
    http_reply_free(&open);
    return code != CODE_OK  ? refuse(visit, code, &error)
           : open.code != 0 ? http_method_refusal("GET, HEAD")
                            : answer_caller(visit);
}

static bool serve_request(HttpServer *server, Connection *connection, Peer *peer) {
    Visit visit = {
        .server = server, .connection = connection, .exchange.peer = peer, .lane = LANE_COUNT};
    HttpReply reply = {0};
    if (!exchange_read_head(&visit.exchange, &reply)) {
        return false;
    }
    bool goes_on = exchange_finish(&visit.exchange, reply.code != 0 ? reply : answer(&visit));
    if (visit.lane != LANE_COUNT) {
        lanes_leave(&server->lanes, visit.lane);
        connection_set_at_work(connection, false);
    }
    return goes_on;
}

static void serve_connection(void *context, Connection *connection, int descriptor) {
    HttpServer *server = context;
    pthread_mutex_lock(&server->mutex);
    SSL *tls = server->has_tls ? memory_checked(SSL_new(http_guard_tls(server->guard))) : NULL;
    pthread_mutex_unlock(&server->mutex);
    Peer peer = {0};
    channel_open(&peer.channel, descriptor, tls);
    while (serve_request(server, connection, &peer)) {
    }
    peer_end(&peer);
}

Status http_server_prepare_guard(const HttpServer *server, const Settings *settings,
                                 HttpGuard **guard, Error *error) {
    ASSERT(server->has_tls == (settings->security.http.tls.certificate != NULL));
    return http_guard_new(&settings->security, &server->address,
                          connections_are_on_loopback(server->connections), guard, error);
}

void http_server_set_guard(HttpServer *server, HttpGuard *guard) {
    pthread_mutex_lock(&server->mutex);
    HttpGuard *earlier = server->guard;
    server->guard = guard;
    pthread_mutex_unlock(&server->mutex);
    http_guard_free(earlier);
}

Status http_server_start(const Settings *settings, HttpServer **server, Error *error) {
    Connections *connections = NULL;
    if (connections_bind(&settings->http, &connections, error) != STATUS_OK) {
        return error->status;
    }
    HttpServer *made = memory_zeroed(1, sizeof *made);
    *made = (HttpServer){.address = settings->http,
                         .has_tls = settings->security.http.tls.certificate != NULL,
                         .connections = connections,
                         .lanes = LANES_INITIALIZER,
                         .producers = producer_pool_new(),
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .is_unused = PTHREAD_COND_INITIALIZER};
    if (http_server_prepare_guard(made, settings, &made->guard, error) != STATUS_OK ||
        connections_start(connections, serve_connection, made, error) != STATUS_OK) {
        http_server_stop(made);
        return error->status;
    }
    *server = made;
    return STATUS_OK;
}

void http_server_offer(HttpServer *server, const HttpService *service) {
    settings_retain(service->settings);
    pthread_mutex_lock(&server->mutex);
    const Settings *earlier = server->service.settings;
    server->service = *service;
    server->is_serving = true;
    pthread_mutex_unlock(&server->mutex);
    settings_release(earlier);
}

void http_server_withdraw(HttpServer *server) {
    pthread_mutex_lock(&server->mutex);
    server->is_serving = false;
    while (server->user_count > 0) {
        pthread_cond_wait(&server->is_unused, &server->mutex);
    }
    settings_release(server->service.settings);
    server->service = (HttpService){0};
    pthread_mutex_unlock(&server->mutex);
    producer_pool_empty(server->producers);
}

void http_server_stop(HttpServer *server) {
    http_server_withdraw(server);
    connections_stop(server->connections);
    producer_pool_free(server->producers);
    http_guard_free(server->guard);
    free(server);
}
