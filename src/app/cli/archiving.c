#include "app/cli/archiving.h"

#include "app/cli/terminal.h"
#include "base/logging.h"

ArchivingSignal archiving_wait(Workspace *workspace) {
    int64_t pause_us = US_PER_SECOND;
    while (!terminal_wait_for_interrupt(pause_us)) {
        if (terminal_take_hangup()) {
            return ARCHIVING_HANGUP;
        }
        Error error;
        pause_us = US_PER_SECOND;
        if (workspace_catch_up(workspace, &error) != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "config", &error);
            pause_us = US_PER_MINUTE;
        }
    }
    logging_write(LOG_LEVEL_INFO, "varve", "stopping after a last flush");
    return ARCHIVING_STOP;
}
