#include "app/http/api_routes.h"

#include <stdlib.h>

#include "app/http/api_handlers.h"
#include "base/logging.h"
#include "base/text.h"
#include "base/units.h"

#define TOPIC "/v1/topics/{topic}"
#define TABLE "/v1/tables/{table}"

static ApiHandler get_server;

/* clang-format off */
#define GET(pattern, handler, lane, parameters) \
    {METHOD_GET, pattern, handler, lane, parameters, ACCESS_READ, 0}

static const ApiRoute routes[] = {
    GET("/v1",                   get_server,             LANE_LOOKUP, ""),
    GET("/v1/openapi.json",      api_get_openapi,        LANE_LOOKUP, ""),
    GET("/v1/status",            api_get_status,         LANE_LOOKUP, ""),
    GET("/v1/history",           api_get_history,        LANE_LOOKUP, ""),
    GET("/v1/plan",              api_get_plan,           LANE_LOOKUP, "changes"),
    GET("/v1/topics",            api_get_topics,         LANE_LOOKUP, ""),
    GET(TOPIC,                   api_get_topic,          LANE_LOOKUP, ""),
    GET(TOPIC "/segments",       api_get_segments,       LANE_LOOKUP, "partition limit"),
    GET(TOPIC "/records",        api_get_records,        LANE_QUERY,
        "partition from limit timeout"),
    GET(TOPIC "/what-if",        api_get_what_if,        LANE_LOOKUP,
        "hours bytes partitions rate span points"),
    GET("/v1/groups",            api_get_groups,         LANE_LOOKUP, ""),
    GET("/v1/groups/{group}",    api_get_group,          LANE_LOOKUP, ""),
    GET("/v1/tables",            api_get_tables,         LANE_LOOKUP, ""),
    GET(TABLE,                   api_get_table,          LANE_LOOKUP, ""),
    GET(TABLE "/parts",          api_get_parts,          LANE_LOOKUP, "limit"),
    GET(TABLE "/merges",         api_get_merges,         LANE_LOOKUP, "limit"),
    GET(TABLE "/index",          api_get_index,          LANE_QUERY,
        "where limit timeout format big_integers"),
    GET(TABLE "/windows",        api_get_windows,        LANE_QUERY,  "where step limit timeout"),
    GET(TABLE "/tiles",          api_get_tiles,          LANE_QUERY,
        "where attribute zoom limit timeout"),
    GET(TABLE "/rejects",        api_get_rejects,        LANE_QUERY,  "reason skip limit timeout"),
    GET(TABLE "/reject-reasons", api_get_reject_reasons, LANE_QUERY,  "timeout"),
    GET("/v1/vacuum/runs",       api_get_vacuum_runs,    LANE_LOOKUP, ""),
    {METHOD_POST, "/v1/query", api_post_query, LANE_QUERY,
     "live limit timeout format big_integers", ACCESS_READ, MIB},
    {METHOD_POST, TOPIC "/records", api_post_records, LANE_PRODUCE,
     "acks key input_format timeout", ACCESS_FULL, 32 * MIB},
    {METHOD_POST, TABLE "/flush", api_post_flush, LANE_FLUSH, "", ACCESS_FULL, 0},
    {METHOD_POST, TABLE "/merge", api_post_merge, LANE_JOB, "all dry_run", ACCESS_FULL, 0},
    {METHOD_POST, "/v1/vacuum", api_post_vacuum, LANE_JOB,
     "kind dry_run checksums", ACCESS_FULL, 0},
};
/* clang-format on */

static const char *access_name(Access access) {
    return access == ACCESS_FULL ? "full" : "read";
}

static Status get_server(ApiCall *call, Error *error) {
    static const char *const names[] = {"method", "path", "parameters", "access"};
    const Settings *settings = call->service->settings;
    Answer *answer = &call->answer;
    answer_add(answer, "version", cell_string(VARVE_VERSION));
    answer_add(answer, "time", cell_instant(clock_wall_us()));
    answer_add(answer, "project", cell_string(settings->project));
    answer_add(answer, "environment", cell_string(settings->environment));
    answer_add(answer, "token", cell_string(call->caller.token_name));
    answer_add(answer, "access", cell_string(access_name(call->caller.access)));
    RowSink sink = answer_list(answer, "routes", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (const ApiRoute *each = routes; each < routes + COUNT_OF(routes) && status == STATUS_OK;
         each++) {
        Cell cells[] = {cell_string(each->method == METHOD_GET ? "GET" : "POST"),
                        cell_string(each->pattern), cell_string(each->parameters),
                        cell_string(access_name(each->access))};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}

static bool has_nul(Slice text) {
    return memchr(text.data, '\0', text.size) != NULL;
}

/* A misspelled dry_run must not be passed over. */
static Status check_parameters(const ApiRoute *route, const char *query, Arena *arena,
                               Error *error) {
    const char *known = arena_format(arena, " %s ", route->parameters);
    const char *seen = " ";
    HttpParameter given;
    while (http_next_parameter(&query, arena, &given)) {
        const char *word = arena_format(arena, " %s ", (const char *)given.name.data);
        Excerpt name = text_excerpt(given.name);
        if (given.name.size == 0 || strcspn(word + 1, " ") != given.name.size ||
            strstr(known, word) == NULL) {
            error_set(error, STATUS_USAGE, "%s has no parameter \"%s\"", route->pattern, name.text);
            return error_hint(error, "it takes: %s",
                              *route->parameters != '\0' ? route->parameters : "none");
        }
        if (strstr(seen, word) != NULL || has_nul(given.value)) {
            return error_set(error, STATUS_USAGE, "parameter \"%s\" %s", name.text,
                             has_nul(given.value) ? "holds a NUL" : "is given twice");
        }
        seen = arena_format(arena, "%s%s", seen, word);
    }
    return STATUS_OK;
}

/* A table's or group's name is only ever looked up. A topic's can become a folder's. */
static Status check_name(const ApiRoute *route, Slice name, Error *error) {
    if (name.data != NULL && (name.size == 0 || has_nul(name))) {
        return error_set(error, STATUS_USAGE, "\"%s\" is not a name", text_excerpt(name).text);
    }
    return name.data != NULL && strncmp(route->pattern, TOPIC, strlen(TOPIC)) == 0
               ? topic_name_check((const char *)name.data, error)
               : STATUS_OK;
}

static HttpReply refuse_path(const HttpRequest *request, bool has_get, bool has_post) {
    if (has_get || has_post) {
        return http_method_refusal(!has_post ? "GET, HEAD" : has_get ? "GET, HEAD, POST" : "POST");
    }
    Error error;
    error_set(&error, STATUS_NOT_FOUND, "there is nothing at %s",
              text_excerpt(slice_of_string(request->path)).text);
    error_hint(&error,
               "GET /v1 lists the routes; there are also /iceberg, /metrics, /healthz and /readyz");
    return http_error_reply(CODE_NOT_FOUND, &error);
}

bool api_find_target(const HttpRequest *request, Caller caller, Arena *arena, ApiTarget *target,
                     HttpReply *refusal) {
    HttpMethod method = request->method == METHOD_HEAD ? METHOD_GET : request->method;
    const ApiRoute *by_method[METHOD_OTHER + 1] = {0};
    Slice names[PATH_MAX_NAMES] = {0};
    for (const ApiRoute *each = routes; each < routes + COUNT_OF(routes); each++) {
        if (http_path_matches(each->pattern, request->path, arena, names)) {
            by_method[each->method] = each;
        }
    }
    const ApiRoute *route = by_method[method];
    Error error;
    if (route == NULL) {
        *refusal =
            refuse_path(request, by_method[METHOD_GET] != NULL, by_method[METHOD_POST] != NULL);
    } else if (route->access == ACCESS_FULL && caller.access != ACCESS_FULL) {
        error_set(&error, STATUS_USAGE, "the token \"%s\" is read-only", caller.token_name);
        *refusal = http_error_reply(CODE_FORBIDDEN, &error);
    } else if (check_name(route, names[0], &error) != STATUS_OK ||
               check_parameters(route, request->query, arena, &error) != STATUS_OK) {
        *refusal = http_error_reply(CODE_BAD_REQUEST, &error);
    } else {
        *target = (ApiTarget){route, (const char *)names[0].data};
        return true;
    }
    return false;
}

static HttpCode explain_cancellation(const ApiCall *call, Error *error) {
    if (api_is_out_of_time(call)) {
        error_set(error, STATUS_CANCELLED, "the request took longer than its time limit of %s",
                  units_duration_text(call->timeout_us).text);
        error_hint(error, "the parameter \"timeout\" raises it");
        return CODE_OUT_OF_TIME;
    }
    if (call->has_client_left) {
        logging_write(LOG_LEVEL_INFO, "http", "cancelled %s: its client has left",
                      text_excerpt(slice_of_string(call->request->path)).text);
    }
    error_set(error, STATUS_CANCELLED,
              call->has_client_left
                  ? "the request was cancelled, as its client closed its side of the connection"
                  : "the request was cancelled, as Varve is stopping");
    return CODE_UNAVAILABLE;
}

static HttpCode code_of_failure(const ApiCall *call, Error *error) {
    switch (error->status) {
    case STATUS_USAGE:
    case STATUS_INVALID:
        return CODE_BAD_REQUEST;
    case STATUS_NOT_FOUND:
        return CODE_NOT_FOUND;
    case STATUS_EXISTS:
    case STATUS_CONFLICT:
        return CODE_CONFLICT;
    case STATUS_END:
    case STATUS_LIMIT:
        return CODE_UNPROCESSABLE;
    case STATUS_UNAVAILABLE:
        return CODE_UNAVAILABLE;
    case STATUS_CANCELLED:
        return explain_cancellation(call, error);
    default:
        logging_write_error(LOG_LEVEL_ERROR, "http", error);
        return CODE_INTERNAL_ERROR;
    }
}

HttpReply api_answer(const ApiTarget *target, ApiCall *call) {
    call->name = target->name;
    call->workspace = workspace_branch(call->service->settings, &call->service->context);
    call->started_us = call->looked_us = clock_steady_us();
    Error error;
    Status status = target->route->handler(call, &error);
    workspace_close(call->workspace);
    HttpCode code = call->code != 0       ? call->code
                    : status == STATUS_OK ? CODE_OK
                                          : code_of_failure(call, &error);
    return answer_finish(&call->answer, code, status == STATUS_OK ? NULL : &error);
}
