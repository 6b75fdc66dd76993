#include "app/cli/commands.h"
#include "app/cli/page.h"
#include "app/service/status_report.h"

static Status run_status(const Invocation *call, Error *error) {
    Report report;
    if (status_report(call->workspace, call->arena, &report, error) != STATUS_OK) {
        return error->status;
    }
    return page_print(&report.page, call->format, report.sections, report.section_count, error);
}

const Command status_command = {
    .name = "status",
    .summary = "show the tables' health and the vacuums' runs on one screen",
    .details =
        "Works while storage is down, and exits with 0 whenever it can report. For a "
        "script,\n--format json gives one object, with \"healthy\" false if there are problems.",
    .example = "varve status\nvarve status --format json",
    .mode = WORKSPACE_LOOK,
    .run = run_status,
};
