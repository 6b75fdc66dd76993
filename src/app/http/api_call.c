#include "app/http/api_call.h"

#include "base/units.h"

#define LOOK_EVERY_US (20 * US_PER_MS)

bool api_is_out_of_time(const ApiCall *call) {
    return call->timeout_us > 0 && clock_steady_us() - call->started_us > call->timeout_us;
}

bool api_is_cancelled(void *call) {
    ApiCall *own = call;
    int64_t now_us = clock_steady_us();
    if (!own->has_client_left && now_us - own->looked_us >= LOOK_EVERY_US) {
        own->looked_us = now_us;
        own->has_client_left = peer_has_left(own->peer);
    }
    return own->has_client_left || !*own->is_serving || api_is_out_of_time(own);
}

Status api_check_cancelled(ApiCall *call, Error *error) {
    return api_is_cancelled(call) ? error_set(error, STATUS_CANCELLED, "the request was cancelled")
                                  : STATUS_OK;
}

const char *api_text(const ApiCall *call, const char *name) {
    HttpParameter parameter;
    for (const char *query = call->request->query;
         http_next_parameter(&query, call->arena, &parameter);) {
        if (slice_is(parameter.name, name)) {
            return (const char *)parameter.value.data;
        }
    }
    return NULL;
}

Status api_blame(Status status, const char *name, Error *error) {
    return status == STATUS_OK ? status : error_prefix(error, "parameter \"%s\"", name);
}

Status api_integer(const ApiCall *call, const char *name, int64_t min, int64_t max, int64_t *value,
                   Error *error) {
    const char *text = api_text(call, name);
    return text == NULL ? STATUS_OK
                        : api_blame(units_parse_integer(text, min, max, value, error), name, error);
}

Status api_bool(const ApiCall *call, const char *name, bool *value, Error *error) {
    const char *text = api_text(call, name);
    /* As with a flag, naming it is enough. */
    return text == NULL ? STATUS_OK
                        : api_blame(units_parse_bool(*text == '\0' ? "true" : text, value, error),
                                    name, error);
}

Status api_duration(const ApiCall *call, const char *name, int64_t min_us, int64_t max_us,
                    int64_t *duration_us, Error *error) {
    const char *text = api_text(call, name);
    if (text == NULL) {
        return STATUS_OK;
    }
    Status status = units_parse_duration(text, US_PER_SECOND, duration_us, error);
    if (status == STATUS_OK && (*duration_us < min_us || *duration_us > max_us)) {
        status = error_set(error, STATUS_USAGE, "it must be from %s to %s",
                           units_duration_text(min_us).text, units_duration_text(max_us).text);
    }
    return api_blame(status, name, error);
}

Status api_choice(const ApiCall *call, const char *name, const char *const *choices,
                  size_t choice_count, size_t *position, Error *error) {
    const char *text = api_text(call, name);
    return text == NULL
               ? STATUS_OK
               : api_blame(units_parse_choice(text, choices, choice_count, position, error), name,
                           error);
}

Status api_read_timeout(const ApiCall *call, int64_t *timeout_us, Error *error) {
    *timeout_us = API_DEFAULT_TIMEOUT_US;
    return api_duration(call, "timeout", US_PER_MS, 10 * US_PER_MINUTE, timeout_us, error);
}

Status api_limit_rows(ApiCall *call, int64_t usual_rows, Error *error) {
    call->answer.max_rows = usual_rows;
    return api_integer(call, "limit", 1, INT32_MAX, &call->answer.max_rows, error);
}

Status api_context(ApiCall *call, ArchiveContext *context, Error *error) {
    *context = call->service->context;
    return workspace_catalog(call->workspace, &context->catalog, error);
}

Status api_table(ApiCall *call, ArchiveContext *context, Table *table, Error *error) {
    return api_context(call, context, error) == STATUS_OK
               ? workspace_find_table(call->workspace, call->name, call->arena, table, error)
               : error->status;
}
