/* What follows every job that changes a table's parts. */
#pragma once

#include "jobs/archive/archiver.h"

/* Publishes whatever the job committed, even if it then failed with `status`, which comes first. */
MUST_CHECK Status publish_after_job(const ArchiveContext *context, const Table *table,
                                    Status status, Error *error);
