/* A progress bar on stderr, drawn only on a terminal and only once the work has taken a moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { PROGRESS_RECORDS, PROGRESS_BYTES } ProgressUnit;

typedef struct {
    const char *label; /* borrowed */
    ProgressUnit unit;
    bool is_enabled;
    bool is_drawn;
    int64_t started_us;
    int64_t next_draw_us;
} Progress;

Progress progress_begin(const char *label, ProgressUnit unit);
/* Cheap enough to call for every batch. `total` is 0 if unknown. */
void progress_update(Progress *progress, int64_t done, int64_t total);
/* The same in the shape of a job's callback: false once the command has been interrupted. */
bool progress_report(void *progress, int64_t done, int64_t total);
/* Erases the bar. A later update draws it again. */
void progress_end(Progress *progress);
