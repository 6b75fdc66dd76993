/* From a request to the handler that answers it. */
#pragma once

#include "app/http/api_call.h"
#include "app/http/lanes.h"

typedef struct {
    HttpMethod method;
    const char *pattern;
    ApiHandler *handler;
    Lane lane;
    const char *parameters; /* separated by spaces; any other is refused */
    Access access;
    size_t max_body_bytes;
} ApiRoute;

typedef struct {
    const ApiRoute *route;
    const char *name; /* the one in the path, or NULL */
} ApiTarget;

/* False, with the reply to give, if there is no such route, the caller may not use it or the
 * address is not valid for it. It does not wait. */
bool api_find_target(const HttpRequest *request, Caller caller, Arena *arena, ApiTarget *target,
                     HttpReply *refusal);
/* `call` has what comes from the server. */
HttpReply api_answer(const ApiTarget *target, ApiCall *call);
