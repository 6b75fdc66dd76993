/* What requests are answered from. */
#pragma once

#include "app/service/monitor.h"

typedef struct {
    const Settings *settings; /* from settings_share */
    ArchiveContext context;
    Archiver *archiver;
    Monitor *monitor;
} HttpService;
