/* What the commands that run a query share. */
#pragma once

#include "app/cli/command.h"
#include "jobs/query/query.h"

/* The workspace's tables, if it has any. From here on an interrupt cancels the query. */
MUST_CHECK Status query_context_for(const Invocation *call, QueryContext *context, Error *error);
/* Prints every row. */
MUST_CHECK Status query_print(const Invocation *call, Query *query, Error *error);
