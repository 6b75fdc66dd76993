/* What `serve` and `archive` share: running the archiver until told to stop. */
#pragma once

#include "app/service/workspace.h"

/* Returns once SIGINT or SIGTERM has been caught. Meanwhile it creates the tables whose topics
 * appear. */
void archiving_wait_for_stop(Workspace *workspace);
