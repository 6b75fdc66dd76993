/* Looks at the topics and tables every few seconds, on a thread of its own, and keeps the metrics
 * and the history. Any thread may read them. */
#pragma once

#include "app/service/history.h"
#include "app/service/workspace.h"
#include "base/buffer.h"

typedef struct Monitor Monitor;

/* What `context` points to must outlive the monitor, and `settings` until they are replaced. */
Monitor *monitor_start(const ArchiveContext *context, const Settings *settings);
/* Returns once the earlier settings are out of use. */
void monitor_replace_settings(Monitor *monitor, const Settings *settings);
void monitor_stop(Monitor *monitor);

/* Has a fresh look taken, and waits for it up to `patience_us`. With a back end that hangs, it
 * gives the last look's figures. */
void monitor_append_metrics(Monitor *monitor, int64_t patience_us, Buffer *text);
HistorySamples monitor_history(Monitor *monitor, Arena *arena);
