#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/service/log_reader.h"
#include "base/instant_parse.h"
#include "base/text.h"
#include "base/units.h"

#define POLL_US (250 * US_PER_MS)

static const char *const columns[] = {"time",    "level", "component", "message", "hint",
                                      "command", "user",  "host",      "pid"};

/* Messages are too long for a table's cell, so people get lines like those of `serve`. */
static Status print_for_people(void *context, const LogLine *line, Error *error) {
    (void)context;
    const LogEntry *entry = &line->entry;
    Buffer raw = {0};
    buffer_append_format(&raw, "%s %s %s: %s%s%s", instant_text(entry->time_us).text,
                         log_level_names[entry->level], entry->component, entry->message,
                         entry->hint[0] != '\0' ? "; hint: " : "", entry->hint);
    if (entry->level == LOG_LEVEL_AUDIT) {
        buffer_append_format(&raw, " [varve %s, by %s]", line->origin.command, line->origin.user);
    }
    Buffer text = {0};
    text_append_printable(&text, buffer_slice(&raw));
    buffer_append_byte(&text, '\n');
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&raw);
    buffer_free(&text);
    return status;
}

static Status print_row(void *printer, const LogLine *line, Error *error) {
    const LogEntry *entry = &line->entry;
    Cell cells[] = {cell_instant(entry->time_us),
                    cell_string(log_level_names[entry->level]),
                    cell_string(entry->component),
                    cell_string(entry->message),
                    cell_string(entry->hint[0] != '\0' ? entry->hint : NULL),
                    cell_string(line->origin.command),
                    cell_string(line->origin.user),
                    cell_string(line->origin.host),
                    cell_integer(line->origin.pid)};
    return printer_row(printer, cells, error);
}

static Status flag_time(const Invocation *call, const char *name, int64_t *time_us, Error *error) {
    const char *text = flag_value(call, name);
    int64_t age_us = 0;
    if (text == NULL) {
        return STATUS_OK;
    }
    if (units_parse_duration(text, 0, &age_us, error) == STATUS_OK) {
        *time_us = clock_wall_us() - age_us;
    } else if (!instant_is_valid(instant_parse(NULL, slice_of_string(text), time_us))) {
        error_set(error, STATUS_USAGE, "%s: \"%s\" is neither a time nor an age", name,
                  text_excerpt(slice_of_string(text)).text);
        return error_hint(error, "write a time such as 2025-01-15T10:00:00Z, or an age such as 2h");
    }
    return STATUS_OK;
}

static Status read_filter(const Invocation *call, LogFilter *filter, Error *error) {
    size_t level = LOG_LEVEL_INFO;
    *filter = (LogFilter){.since_us = INSTANT_MIN_US,
                          .until_us = INSTANT_MAX_US,
                          .component = flag_value(call, "--component"),
                          .text = flag_value(call, "--grep")};
    if (flag_time(call, "--since", &filter->since_us, error) != STATUS_OK ||
        flag_time(call, "--until", &filter->until_us, error) != STATUS_OK ||
        flag_choice(call, "--level", log_level_names, LOG_LEVEL_COUNT, &level, error) !=
            STATUS_OK) {
        return error->status;
    }
    filter->min_level = (LogLevel)level;
    filter->max_level = level == LOG_LEVEL_AUDIT ? LOG_LEVEL_AUDIT : LOG_LEVEL_ERROR;
    return STATUS_OK;
}

static Status show_new_lines(Workspace *workspace, LogReader *reader, Printer *printer,
                             Error *error) {
    if (workspace_has_no_catalog(workspace)) {
        return STATUS_OK;
    }
    if (workspace_store(workspace, &reader->store, error) != STATUS_OK ||
        log_reader_read(reader, error) != STATUS_OK) {
        return error->status;
    }
    return printer != NULL ? printer_flush(printer, error) : terminal_flush(error);
}

static Status run_logs(const Invocation *call, Error *error) {
    LogReader reader = {0};
    if (read_filter(call, &reader.filter, error) != STATUS_OK) {
        return error->status;
    }
    Printer *printer =
        call->format == OUTPUT_TABLE ? NULL : printer_new(call->format, columns, COUNT_OF(columns));
    reader.visit = printer == NULL ? print_for_people : print_row;
    reader.context = printer;
    Status status = show_new_lines(call->workspace, &reader, printer, error);
    if (flag_is_set(call, "--follow")) {
        terminal_catch_interrupts();
        while (status == STATUS_OK && !terminal_wait_for_interrupt(POLL_US)) {
            status = show_new_lines(call->workspace, &reader, printer, error);
        }
    }
    log_reader_free(&reader);
    return printer != NULL ? printer_finish(printer, status, error) : status;
}

const Command logs_command = {
    .name = "logs",
    .summary = "show Varve's own log, and who changed or deleted what",
    .details = "Reads the logs in storage, oldest first. A server's audit lines get there within "
               "about a\nsecond, and its other lines within 15.",
    .example = "varve logs --since 1h --level warning\nvarve logs --level audit --grep "
               "telemetry\nvarve logs --since 10m --follow",
    .flags =
        (const Flag[]){
            {.name = "--since", .value = "TIME|AGE", .help = "leave out earlier lines"},
            {.name = "--until", .value = "TIME|AGE", .help = "leave out later lines"},
            {.name = "--level",
             .value = "LEVEL",
             .help = "info (all), warning (and errors), error or audit"},
            {.name = "--component",
             .value = "NAME",
             .help = "such as archiver, broker, merge or vacuum"},
            {.name = "--grep",
             .value = "TEXT",
             .help = "only messages that contain it, in any letter case"},
            {.name = "--follow", .help = "go on showing new lines until stopped"},
            {0},
        },
    .mode = WORKSPACE_LOOK,
    .run = run_logs,
};
