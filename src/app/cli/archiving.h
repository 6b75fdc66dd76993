/* What `serve` and `archive` share: running the archiver until told to stop. */
#pragma once

#include "app/service/workspace.h"

typedef enum { ARCHIVING_STOP, ARCHIVING_HANGUP } ArchivingSignal;

/* Returns once a signal has been caught. Meanwhile it creates the tables whose topics appear. */
ArchivingSignal archiving_wait(Workspace *workspace);
