/* What `serve` does by itself beside archiving: a thread each for merging and expiry, for the
 * vacuums, one at a time and on schedule, and for repartitions. Failures are logged and tried
 * again. */
#pragma once

#include "config/settings.h"
#include "jobs/archive/archiver.h"

typedef struct Background Background;

/* `settings` come from settings_share. `archiver` and what `context` points to must outlive the
 * result. */
MUST_CHECK Status background_start(const ArchiveContext *context, const Settings *settings,
                                   Archiver *archiver, Background **background, Error *error);
/* Takes over `zone`, which is that of their schedules. A vacuum under way keeps the earlier ones.
 */
void background_replace_settings(Background *background, const Settings *settings, TimeZone *zone);
/* Cancels the jobs under way, waits for them to notice, and frees it. */
void background_stop(Background *background);
