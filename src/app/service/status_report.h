/* What `status` says. */
#pragma once

#include "app/service/report.h"
#include "app/service/workspace.h"

MUST_CHECK Status status_report(Workspace *workspace, Arena *arena, Report *report, Error *error);
