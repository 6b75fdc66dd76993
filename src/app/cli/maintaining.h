/* What the commands that change a table's parts share. */
#pragma once

#include "app/cli/command.h"
#include "app/service/publishing.h"
#include "jobs/maintain/table_lease.h"

/* The store and the catalog, without the stream. */
MUST_CHECK Status maintaining_context(const Invocation *call, ArchiveContext *context,
                                      Error *error);
/* From here on an interrupt cancels the job that is given the result. */
Cancellation maintaining_cancellation(void);
