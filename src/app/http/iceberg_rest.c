#include "app/http/iceberg_rest.h"

#include <stdlib.h>

#include "base/logging.h"
#include "base/text.h"
#include "table/iceberg/publish.h"

#define ROOT "/iceberg"
#define NAMESPACE "/namespaces/{namespace}"

typedef struct {
    const IcebergRest *rest;
    const HttpRequest *request;
    Arena arena;
    Catalog *catalog;
    Slice namespace; /* decoded, so these two may hold any bytes */
    Slice table;
    Buffer body;
} Lookup;

typedef struct {
    HttpMethod method;
    const char *pattern; /* after /v1 */
    Status (*answer)(Lookup *lookup, Error *error);
} Route;

static HttpReply refusal(HttpCode code, const char *type, const char *message) {
    HttpReply reply = {.code = code};
    buffer_append_string(&reply.body, "{\"error\":{\"message\":");
    text_append_json(&reply.body, slice_of_string(message));
    buffer_append_format(&reply.body, ",\"type\":\"%s\",\"code\":%d}}", type, code);
    return reply;
}

HttpReply iceberg_rest_refusal(HttpCode code, const Error *error) {
    return refusal(code,
                   code == CODE_UNAUTHORIZED ? "NotAuthorizedException"
                   : code == CODE_FORBIDDEN  ? "ForbiddenException"
                                             : "ServiceUnavailableException",
                   error->message);
}

/* Empty if the query has no such parameter. */
static Slice query_value(const char *query, const char *name, Arena *arena) {
    HttpParameter parameter;
    while (http_next_parameter(&query, arena, &parameter)) {
        if (slice_is(parameter.name, name)) {
            return parameter.value;
        }
    }
    return slice_of_string("");
}

static Status load_namespace_tables(Lookup *lookup, TableList *tables, Error *error) {
    *tables = (TableList){0};
    const char *project = arena_copy(&lookup->arena, lookup->namespace);
    if (slice_is(lookup->namespace, project) &&
        catalog_list_tables(lookup->catalog, project, &lookup->arena, tables, error) != STATUS_OK) {
        return error->status;
    }
    if (tables->count == 0 && !slice_is(lookup->namespace, lookup->rest->project)) {
        return error_set(error, STATUS_NOT_FOUND, "no project \"%s\"",
                         text_excerpt(lookup->namespace).text);
    }
    return STATUS_OK;
}

static Status find_table(Lookup *lookup, Table *table, Error *error) {
    const char *project = arena_copy(&lookup->arena, lookup->namespace);
    const char *name = arena_copy(&lookup->arena, lookup->table);
    Status status =
        slice_is(lookup->namespace, project) && slice_is(lookup->table, name)
            ? catalog_find_table(lookup->catalog, project, name, &lookup->arena, table, error)
            : STATUS_NOT_FOUND;
    if (status == STATUS_NOT_FOUND) {
        error_set(error, status, "no table \"%s\" in project \"%s\"",
                  text_excerpt(lookup->table).text, text_excerpt(lookup->namespace).text);
    }
    return status;
}

static void append_namespace(Buffer *body, const char *project) {
    buffer_append_byte(body, '[');
    text_append_json(body, slice_of_string(project));
    buffer_append_byte(body, ']');
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Status list_namespaces(Lookup *lookup, Error *error) {
    TableList tables;
    lookup->namespace = query_value(lookup->request->query, "parent", &lookup->arena);
    if (lookup->namespace.size > 0) {
        buffer_append_string(&lookup->body, "{\"namespaces\":[]}");
        return load_namespace_tables(lookup, &tables, error);
    }
    if (catalog_list_tables(lookup->catalog, NULL, &lookup->arena, &tables, error) != STATUS_OK) {
        return error->status;
    }
    const char **projects = arena_zeroed(&lookup->arena, tables.count + 1, sizeof *projects);
    for (size_t i = 0; i < tables.count; i++) {
        projects[i] = tables.items[i].definition.project;
    }
    projects[tables.count] = lookup->rest->project;
    qsort(projects, tables.count + 1, sizeof *projects, compare_names);
    buffer_append_string(&lookup->body, "{\"namespaces\":[");
    for (size_t i = 0; i <= tables.count; i++) {
        if (i == 0 || strcmp(projects[i - 1], projects[i]) != 0) {
            buffer_append_string(&lookup->body, i > 0 ? "," : "");
            append_namespace(&lookup->body, projects[i]);
        }
    }
    buffer_append_string(&lookup->body, "]}");
    return STATUS_OK;
}

static Status load_namespace(Lookup *lookup, Error *error) {
    TableList tables;
    buffer_append_string(&lookup->body, "{\"namespace\":[");
    text_append_json(&lookup->body, lookup->namespace);
    buffer_append_string(&lookup->body, "],\"properties\":{}}");
    return load_namespace_tables(lookup, &tables, error);
}

static Status list_tables(Lookup *lookup, Error *error) {
    TableList tables;
    if (load_namespace_tables(lookup, &tables, error) != STATUS_OK) {
        return error->status;
    }
    buffer_append_string(&lookup->body, "{\"identifiers\":[");
    for (size_t i = 0; i < tables.count; i++) {
        buffer_append_format(&lookup->body, "%s{\"namespace\":", i > 0 ? "," : "");
        append_namespace(&lookup->body, tables.items[i].definition.project);
        buffer_append_string(&lookup->body, ",\"name\":");
        text_append_json(&lookup->body, slice_of_string(tables.items[i].definition.name));
        buffer_append_byte(&lookup->body, '}');
    }
    buffer_append_string(&lookup->body, "]}");
    return STATUS_OK;
}

static Status check_table(Lookup *lookup, Error *error) {
    Table table;
    return find_table(lookup, &table, error);
}

static Status load_table(Lookup *lookup, Error *error) {
    Table table;
    IcebergMetadata metadata;
    Status status = find_table(lookup, &table, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (iceberg_load_metadata(lookup->rest->store, lookup->catalog, &table, &lookup->arena,
                              &metadata, error) != STATUS_OK) {
        return error->status;
    }
    buffer_append_string(&lookup->body, "{\"metadata-location\":");
    text_append_json(&lookup->body, slice_of_string(metadata.location));
    buffer_append_string(&lookup->body, ",\"config\":{");
    PropertyList config = store_reader_properties(lookup->rest->store, &lookup->arena);
    for (size_t i = 0; i < config.count; i++) {
        buffer_append_format(&lookup->body, "%s\"%s\":", i > 0 ? "," : "", config.items[i].name);
        text_append_json(&lookup->body, slice_of_string(config.items[i].value));
    }
    buffer_append_string(&lookup->body, "},\"metadata\":");
    buffer_append_slice(&lookup->body, metadata.json);
    buffer_append_byte(&lookup->body, '}');
    return STATUS_OK;
}

static const Route routes[] = {
    {METHOD_GET, "/namespaces", list_namespaces},
    {METHOD_GET, NAMESPACE, load_namespace},
    {METHOD_HEAD, NAMESPACE, load_namespace},
    {METHOD_GET, NAMESPACE "/tables", list_tables},
    {METHOD_GET, NAMESPACE "/tables/{table}", load_table},
    {METHOD_HEAD, NAMESPACE "/tables/{table}", check_table},
};

/* Without `endpoints` a client assumes that it may write, and posts a report after each scan. */
static HttpReply describe_catalog(void) {
    HttpReply reply = {.code = CODE_OK};
    buffer_append_string(&reply.body, "{\"defaults\":{},\"overrides\":{},\"endpoints\":[");
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        buffer_append_format(&reply.body, "%s\"%s /v1/{prefix}%s\"", i > 0 ? "," : "",
                             routes[i].method == METHOD_HEAD ? "HEAD" : "GET", routes[i].pattern);
    }
    buffer_append_string(&reply.body, "]}");
    return reply;
}

static const Route *find_route(Lookup *lookup) {
    static const char start[] = ROOT "/v1";
    const HttpRequest *request = lookup->request;
    if (strncmp(request->path, start, strlen(start)) != 0) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        Slice names[PATH_MAX_NAMES];
        if (routes[i].method == request->method &&
            http_path_matches(routes[i].pattern, request->path + strlen(start), &lookup->arena,
                              names)) {
            lookup->namespace = names[0];
            lookup->table = names[1];
            return &routes[i];
        }
    }
    return NULL;
}

static HttpReply server_failure(const Error *error) {
    if (error->status == STATUS_UNAVAILABLE) {
        return iceberg_rest_refusal(CODE_UNAVAILABLE, error);
    }
    logging_write_error(LOG_LEVEL_ERROR, "http", error);
    return refusal(CODE_INTERNAL_ERROR, "InternalServerError", error->message);
}

static HttpReply follow_route(const Route *route, Lookup *lookup) {
    Error error;
    if (catalog_connect_again(lookup->rest->catalog, &lookup->catalog, &error) != STATUS_OK) {
        return server_failure(&error);
    }
    Status status = route->answer(lookup, &error);
    catalog_close(lookup->catalog);
    if (status == STATUS_OK) {
        return (HttpReply){.code = route->method == METHOD_HEAD ? CODE_NO_CONTENT : CODE_OK,
                           .body = lookup->body};
    }
    buffer_free(&lookup->body);
    if (status != STATUS_NOT_FOUND) {
        return server_failure(&error);
    }
    /* Java asks for default.events.snapshots as a table of the namespace default.events, and goes
     * on to the metadata table only if it is the table that was not found. */
    return refusal(CODE_NOT_FOUND,
                   lookup->table.data != NULL ? "NoSuchTableException" : "NoSuchNamespaceException",
                   error.message);
}

bool iceberg_rest_has_path(const char *path) {
    return strcmp(path, ROOT) == 0 || strncmp(path, ROOT "/", strlen(ROOT "/")) == 0;
}

HttpReply iceberg_rest_answer(const IcebergRest *rest, const HttpRequest *request) {
    if (request->method != METHOD_GET && request->method != METHOD_HEAD) {
        return refusal(CODE_NOT_ACCEPTABLE, "UnsupportedOperationException",
                       "this catalog is read-only: Varve alone writes its tables");
    }
    if (strcmp(request->path, ROOT "/v1/config") == 0) {
        return describe_catalog();
    }
    Lookup lookup = {.rest = rest, .request = request};
    const Route *route = find_route(&lookup);
    HttpReply reply = route != NULL ? follow_route(route, &lookup)
                                    : refusal(CODE_NOT_FOUND, "NotFoundException",
                                              "no such route; " ROOT "/v1/config lists them");
    arena_free(&lookup.arena);
    return reply;
}
