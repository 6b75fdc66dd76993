/* What `serve` does by itself beside archiving: merging and expiry on one thread, and the vacuums,
 * one at a time and on schedule, on another. Failures are logged and tried again. */
#pragma once

#include "config/settings.h"
#include "jobs/archive/archiver.h"

typedef struct Background Background;

/* `settings`, `archiver` and what `context` points to must outlive the result. */
MUST_CHECK Status background_start(const ArchiveContext *context, const Settings *settings,
                                   Archiver *archiver, Background **background, Error *error);
/* Cancels the jobs under way, waits for them to notice, and frees it. */
void background_stop(Background *background);
