/* The parts of a multipart upload whose writer died take room in a bucket, and show in no listing.
 */
#pragma once

#include "jobs/maintain/vacuum_job.h"

/* Removes those that have stood still for the grace period, in the folders of these tables and of
 * logs and rejects. A writer that is alive after all fails, and starts over. */
MUST_CHECK Status unfinished_uploads_remove(VacuumJob *job, TableList tables, TableList former,
                                            Error *error);
