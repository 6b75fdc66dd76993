/* The Iceberg REST catalog, read-only, under /iceberg. A namespace is a project. A name from a URL
 * is only ever looked up in the catalog: every path in storage comes from there. */
#pragma once

#include "app/http/message.h"
#include "table/catalog/catalog.h"
#include "table/store/store.h"

typedef struct {
    Store *store;
    const Catalog *catalog; /* each request makes its own connection to it */
    const char *project;    /* a namespace even while it has no table */
} IcebergRest;

bool iceberg_rest_has_path(const char *path);

/* Answers in JSON. It waits for the catalog and for storage; any thread may call it. */
HttpReply iceberg_rest_answer(const IcebergRest *rest, const HttpRequest *request);

/* A 401, 403 or 503 in the form that Iceberg's clients read. */
HttpReply iceberg_rest_refusal(HttpCode code, const Error *error);
