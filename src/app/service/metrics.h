/* The metrics in Prometheus's text format. docs/monitoring.md lists them. */
#pragma once

#include "app/service/reading.h"
#include "base/buffer.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* What the catalog and the stream say, which is the same on every worker. */
void metrics_append_reading(Buffer *text, const Reading *reading, const Settings *settings);
/* This process's counters. */
void metrics_append_process(Buffer *text);
