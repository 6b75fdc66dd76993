/* What the commands that change a table's parts share. */
#pragma once

#include "app/cli/command.h"
#include "jobs/maintain/table_lease.h"

/* The store and the catalog, without the stream. */
MUST_CHECK Status maintaining_context(const Invocation *call, ArchiveContext *context,
                                      Error *error);
/* Publishes whatever the job committed, even if it then failed with `status`, which comes first. */
MUST_CHECK Status maintaining_publish(const ArchiveContext *context, const Table *table,
                                      Status status, Error *error);
/* From here on an interrupt cancels the job that is given the result. */
Cancellation maintaining_cancellation(void);
