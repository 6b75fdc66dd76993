#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/query_output.h"
#include "app/cli/terminal.h"

static Status run_query(const Invocation *call, Error *error) {
    QueryContext context;
    Query *query = NULL;
    bool is_live = flag_is_set(call, "--live") && !workspace_has_no_catalog(call->workspace);
    if (query_context_for(call, &context, error) != STATUS_OK ||
        (is_live && workspace_stream(call->workspace, &context.stream, error) != STATUS_OK) ||
        query_open(&context, call->arguments[0], &query, error) != STATUS_OK) {
        return error->status;
    }
    Status status = query_print(call, query, error);
    if (status == STATUS_OK && flag_is_set(call, "--stats")) {
        QueryStats stats = query_stats(query);
        terminal_note("{\"parts_read\":%" PRId64 ",\"parts_total\":%" PRId64
                      ",\"bytes_read\":%" PRIu64 ",\"bytes_total\":%" PRIu64 "}",
                      stats.parts_read, stats.parts_total, stats.bytes_read, stats.bytes_total);
    }
    query_close(query);
    return status;
}

static const Flag query_flags[] = {
    {.name = "--live", .help = "add the records that are not archived yet"},
    {.name = "--stats", .help = "say on stderr, as JSON, how many parts and bytes were read"},
    {0},
};

const Command query_command = {
    .name = "query",
    .arguments = "SQL",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "run read-only SQL over the tables",
    .details =
        "The dialect is SQLite's, with timewindow(t, '10m'), heretile(lat, lon, zoom) and\n"
        "in_box(tileId, south, west, north, east). A nested field is the column \"diag.temp\".\n"
        "Times compare as instants, however they are spelled.",
    .example = "varve query \"SELECT eventType, count(*) FROM telemetry GROUP BY 1\"\n"
               "varve query \"SELECT * FROM telemetry WHERE eventTime >= '2025-01-15 10:00' LIMIT "
               "5\" --stats",
    .flags = query_flags,
    .run = run_query,
};
