#include "app/cli/topic_report.h"

#include "app/cli/terminal.h"
#include "base/clock.h"
#include "base/logging.h"
#include "base/units.h"

Cell setting_cell(const char *value) {
    int64_t number;
    Error error;
    return value != NULL &&
                   units_parse_integer(value, INT64_MIN, INT64_MAX, &number, &error) == STATUS_OK
               ? cell_integer(number)
               : cell_string(value);
}

static bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* The value as people say it, where its name gives the unit. */
static const char *spoken_value(const TopicSettingValue *setting, Arena *arena) {
    Cell cell = setting_cell(setting->value);
    bool is_size = ends_with(setting->name, ".bytes");
    if (cell.kind != CELL_INTEGER || !(is_size || ends_with(setting->name, ".ms"))) {
        return "";
    }
    if (cell.integer < 0 || cell.integer > INT64_MAX / US_PER_MS) {
        return "no limit";
    }
    return arena_string(arena, (is_size ? units_size_text(cell.integer)
                                        : units_duration_text(cell.integer * US_PER_MS))
                                   .text);
}

static Status print_settings(TopicSettingValues settings, Arena *arena, Error *error) {
    static const char *const columns[] = {"setting", "value", "meaning", "source"};
    Printer *printer = printer_new(OUTPUT_TABLE, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (size_t i = 0; i < settings.count && status == STATUS_OK; i++) {
        const TopicSettingValue *setting = &settings.items[i];
        Cell cells[] = {cell_string(setting->name), cell_string(setting->value),
                        cell_string(spoken_value(setting, arena)),
                        cell_string(setting->is_default ? "default" : "topic")};
        status = printer_row(printer, cells, error);
    }
    return printer_finish(printer, status, error) == STATUS_OK
               ? terminal_write(slice_of_string("\n"), error)
               : error->status;
}

static Cell spoken_age(Cell seconds, Arena *arena) {
    if (seconds.kind == CELL_NULL) {
        return seconds;
    }
    int64_t age_us = seconds.integer * US_PER_SECOND;
    int64_t unit_us = age_us >= 2 * US_PER_DAY      ? US_PER_DAY
                      : age_us >= 2 * US_PER_HOUR   ? US_PER_HOUR
                      : age_us >= 2 * US_PER_MINUTE ? US_PER_MINUTE
                                                    : US_PER_SECOND;
    return cell_string(arena_string(arena, units_duration_text(age_us - age_us % unit_us).text));
}

static Status print_partitions(const char *topic, const DescribeRetentionResponse *retention,
                               TopicSettingValues settings, OutputFormat format, Arena *arena,
                               Error *error) {
    size_t count = format == OUTPUT_TABLE ? PARTITION_COLUMN_COUNT - 1
                                          : PARTITION_COLUMN_COUNT + settings.count;
    const char **columns =
        arena_zeroed(arena, PARTITION_COLUMN_COUNT + settings.count, sizeof(char *));
    Cell *row = arena_zeroed(arena, PARTITION_COLUMN_COUNT + settings.count, sizeof *row);
    memcpy(columns, partition_columns.names, PARTITION_COLUMN_COUNT * sizeof *columns);
    if (format == OUTPUT_TABLE) {
        columns[PARTITION_AGE_COLUMN] = "oldest_age";
    }
    for (size_t i = 0; i < settings.count; i++) {
        columns[PARTITION_COLUMN_COUNT + i] = settings.items[i].name;
        row[PARTITION_COLUMN_COUNT + i] = setting_cell(settings.items[i].value);
    }
    Printer *printer = printer_new(format, columns, count);
    Status status = STATUS_OK;
    for (size_t p = 0; p < retention->partition_count && status == STATUS_OK; p++) {
        const RetentionPartition *partition = &retention->partitions[p];
        partition_row_fill(topic, partition, row);
        if (format == OUTPUT_TABLE) {
            row[PARTITION_AGE_COLUMN] = spoken_age(row[PARTITION_AGE_COLUMN], arena);
        }
        status = printer_row(printer, row, error);
        /* A hold or a full disk gives every partition the same problem. */
        if (partition->problem[0] != '\0' &&
            (p == 0 || strcmp(partition->problem, retention->partitions[p - 1].problem) != 0)) {
            logging_write(LOG_LEVEL_WARNING, "topic", "producers are refused: %s",
                          partition->problem);
        }
    }
    return printer_finish(printer, status, error);
}

Status topic_report_print(Stream *stream, const char *topic, OutputFormat format, Arena *arena,
                          Error *error) {
    TopicSettingValues settings;
    DescribeRetentionResponse retention;
    if (stream_describe_topic(stream, topic, arena, &settings, error) != STATUS_OK ||
        stream_describe_retention(stream, topic, arena, &retention, error) != STATUS_OK ||
        (format == OUTPUT_TABLE && print_settings(settings, arena, error) != STATUS_OK)) {
        return error->status;
    }
    return print_partitions(topic, &retention, settings, format, arena, error);
}
