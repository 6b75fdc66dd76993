#include "app/cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/cli/terminal.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define QUIET_START_US (300 * US_PER_MS)
#define REDRAW_US (100 * US_PER_MS)
#define ERASE_LINE "\r\033[K"
enum { BAR_WIDTH = 20, DEFAULT_COLUMNS = 80 };

Progress progress_begin(const char *label, ProgressUnit unit) {
    const char *terminal = getenv("TERM");
    int64_t now_us = clock_steady_us();
    return (Progress){
        .label = label,
        .unit = unit,
        .is_enabled = isatty(STDERR_FILENO) && (terminal == NULL || strcmp(terminal, "dumb") != 0),
        .started_us = now_us,
        .next_draw_us = now_us + QUIET_START_US,
    };
}

static void describe(const Progress *progress, int64_t done, int64_t total, int64_t elapsed_us,
                     Buffer *line) {
    UnitText (*amount)(int64_t) =
        progress->unit == PROGRESS_BYTES ? units_size_text : units_count_text;
    const char *noun = progress->unit == PROGRESS_BYTES ? "" : " records";
    text_append_printable(line, slice_of_string(progress->label));
    if (total <= 0) {
        buffer_append_format(line, " %s%s", amount(done).text, noun);
        return;
    }
    double share = (double)MIN_OF(done, total) / (double)total;
    buffer_append_string(line, " [");
    for (int i = 0; i < BAR_WIDTH; i++) {
        buffer_append_byte(line, i < (int)(share * BAR_WIDTH) ? '#' : '-');
    }
    buffer_append_format(line, "] %3d%% of %s%s", (int)(share * 100), amount(total).text, noun);
    if (share >= 0.01 && share < 1) {
        int64_t seconds = (int64_t)((double)elapsed_us * (1 - share) / share) / US_PER_SECOND + 1;
        buffer_append_format(line, ", %lld:%02lld left", (long long)seconds / 60,
                             (long long)seconds % 60);
    }
}

void progress_update(Progress *progress, int64_t done, int64_t total) {
    int64_t now_us = progress->is_enabled ? clock_steady_us() : 0;
    if (!progress->is_enabled || now_us < progress->next_draw_us) {
        return;
    }
    progress->next_draw_us = now_us + REDRAW_US;
    progress->is_drawn = true;
    Buffer line = {0};
    describe(progress, done, total, now_us - progress->started_us, &line);
    /* A line that wraps could not be drawn over. */
    struct winsize window = {0};
    size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0
                         ? window.ws_col
                         : DEFAULT_COLUMNS;
    (void)fprintf(stderr, ERASE_LINE "%.*s\r", (int)MIN_OF(line.size, columns - 1),
                  (const char *)line.data);
    buffer_free(&line);
}

bool progress_report(void *progress, int64_t done, int64_t total) {
    progress_update(progress, done, total);
    return !terminal_is_interrupted();
}

void progress_end(Progress *progress) {
    if (progress->is_drawn) {
        (void)fputs(ERASE_LINE, stderr);
    }
    progress->is_drawn = false;
}
