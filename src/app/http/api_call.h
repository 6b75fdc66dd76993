/* One request to /v1, as its handler sees it. */
#pragma once

#include <stdatomic.h>

#include "app/http/answer.h"
#include "app/http/guard.h"
#include "app/http/peer.h"
#include "app/http/producer_pool.h"
#include "app/http/service.h"

#define API_DEFAULT_TIMEOUT_US (30 * US_PER_SECOND)

typedef struct {
    /* From the server. */
    const HttpService *service;
    ProducerPool *producers;
    const atomic_bool *is_serving;
    const Peer *peer;
    Caller caller;
    const HttpRequest *request;
    Slice body;
    Arena *arena;

    const char *name; /* of the topic, table or group in the path */
    Workspace *workspace;
    Answer answer;
    HttpCode code;      /* 0 for the one that follows from the handler's status */
    int64_t timeout_us; /* 0 for none */
    int64_t started_us;
    int64_t looked_us; /* whether the client is still there */
    bool has_client_left;
} ApiCall;

typedef Status ApiHandler(ApiCall *call, Error *error);

/* Whether the client has left, the time is up or the server is stopping. Cheap enough to ask for
 * each row. */
bool api_is_cancelled(void *call);
/* STATUS_CANCELLED if so. */
MUST_CHECK Status api_check_cancelled(ApiCall *call, Error *error);
bool api_is_out_of_time(const ApiCall *call);

/* NULL if the parameter was not given. */
const char *api_text(const ApiCall *call, const char *name);
/* Has a failure name the parameter. */
MUST_CHECK Status api_blame(Status status, const char *name, Error *error);
/* These leave the result as it is if the parameter was not given, and name it in errors. */
MUST_CHECK Status api_integer(const ApiCall *call, const char *name, int64_t min, int64_t max,
                              int64_t *value, Error *error);
MUST_CHECK Status api_bool(const ApiCall *call, const char *name, bool *value, Error *error);
MUST_CHECK Status api_duration(const ApiCall *call, const char *name, int64_t min_us,
                               int64_t max_us, int64_t *duration_us, Error *error);
MUST_CHECK Status api_choice(const ApiCall *call, const char *name, const char *const *choices,
                             size_t choice_count, size_t *position, Error *error);

/* `timeout`, or the default. */
MUST_CHECK Status api_read_timeout(const ApiCall *call, int64_t *timeout_us, Error *error);
/* Has `limit`, or else `usual_rows`, bound the answer's list. */
MUST_CHECK Status api_limit_rows(ApiCall *call, int64_t usual_rows, Error *error);

/* The service's stream and store, with this thread's connection to the catalog. */
MUST_CHECK Status api_context(ApiCall *call, ArchiveContext *context, Error *error);
/* The same, and the table in the path. */
MUST_CHECK Status api_table(ApiCall *call, ArchiveContext *context, Table *table, Error *error);
