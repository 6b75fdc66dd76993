#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/topic_guard.h"
#include "app/cli/topic_report.h"

static Status print_topics(const Invocation *call, Printer *printer, Error *error) {
    Stream *stream;
    return workspace_stream(call->workspace, &stream, error) == STATUS_OK
               ? topic_rows_put(stream, printer_sink(printer), error)
               : error->status;
}

static Status run_list(const Invocation *call, Error *error) {
    Printer *printer = printer_for(call->format, topic_columns);
    return printer_finish(
        printer,
        workspace_has_no_topics(call->workspace) ? STATUS_OK : print_topics(call, printer, error),
        error);
}

static Status run_describe(const Invocation *call, Error *error) {
    Stream *stream;
    if (workspace_stream(call->workspace, &stream, error) != STATUS_OK) {
        return error->status;
    }
    return topic_report_print(stream, call->arguments[0], call->format, call->arena, error);
}

/* What --set asks for, in a broker's units, with room for `spare_count` more. */
static Status read_settings(const Invocation *call, size_t spare_count, Property **items,
                            size_t *count, Error *error) {
    FlagValues given = flag_values(call, "--set");
    PropertyList list = {0};
    for (size_t i = 0; i < given.count; i++) {
        Property written;
        Property translated;
        if (property_parse(given.items[i], call->arena, &written, error) != STATUS_OK ||
            topic_property_translate(written, call->arena, &translated, error) != STATUS_OK) {
            return error_prefix(error, "--set");
        }
        properties_set(&list, translated.name, translated.value, call->arena);
    }
    *items = arena_zeroed(call->arena, list.count + spare_count, sizeof **items);
    *count = list.count;
    for (size_t i = 0; i < list.count; i++) {
        (*items)[i] = list.items[i];
    }
    return STATUS_OK;
}

/* A topic that only a table names would otherwise be made first, with the defaults. */
static Status open_for_create(const Invocation *call, Stream **stream, Error *error) {
    return settings_find_topic(call->settings, call->arguments[0]) == NULL
               ? workspace_upkeep_stream(call->workspace, stream, error)
               : topic_open_for_change(call, stream, error);
}

static Status run_create(const Invocation *call, Error *error) {
    NewTopic topic = {.name = call->arguments[0]};
    int64_t partition_count = 0;
    int64_t replica_count = 0;
    Property *settings;
    Stream *stream;
    if (flag_integer(call, "--partitions", 1, INT32_MAX, &partition_count, error) != STATUS_OK ||
        flag_integer(call, "--replicas", 1, INT16_MAX, &replica_count, error) != STATUS_OK ||
        read_settings(call, 0, &settings, &topic.settings.count, error) != STATUS_OK ||
        open_for_create(call, &stream, error) != STATUS_OK) {
        return error->status;
    }
    topic.partition_count = (int32_t)partition_count;
    topic.replica_count = (int32_t)replica_count;
    topic.settings.items = settings;
    Status status = stream_create_topic(stream, &topic, error);
    if (status == STATUS_OK) {
        terminal_note("created topic \"%s\"", topic.name);
    }
    if (status != STATUS_EXISTS) {
        return status;
    }
    /* Opening the stream creates what the file names, so for those a bare create has done its job.
     */
    bool is_configured = settings_find_topic(call->settings, topic.name) != NULL;
    bool is_bare = partition_count == 0 && replica_count == 0 && topic.settings.count == 0;
    if (flag_is_set(call, "--if-not-exists") || (is_configured && is_bare)) {
        return STATUS_OK;
    }
    return error_hint(error, "`varve topic alter` changes it");
}

typedef struct {
    const char *topic;
    Properties changes;
    int64_t partition_count; /* 0 to leave it */
    TopicSettingValues old_settings;
    int64_t old_partition_count;
} Alteration;

static Status read_alteration(const Invocation *call, Alteration *alteration, Error *error) {
    FlagValues unset = flag_values(call, "--unset");
    Property *changes;
    size_t count;
    *alteration = (Alteration){.topic = call->arguments[0]};
    if (flag_integer(call, "--partitions", 1, INT32_MAX, &alteration->partition_count, error) !=
            STATUS_OK ||
        read_settings(call, unset.count, &changes, &count, error) != STATUS_OK) {
        return error->status;
    }
    size_t set_count = count;
    for (size_t i = 0; i < unset.count; i++) {
        const char *name =
            strcmp(unset.items[i], "retention.hours") == 0 ? "retention.ms" : unset.items[i];
        if (properties_find((Properties){changes, set_count}, name) != NULL) {
            return error_set(error, STATUS_USAGE, "%s cannot be both set and unset", name);
        }
        changes[count++].name = name;
    }
    alteration->changes = (Properties){changes, count};
    if (count > 0 || alteration->partition_count > 0) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "nothing to change in topic \"%s\"", alteration->topic);
    return error_hint(error, "give --set NAME=VALUE, --unset NAME or --partitions N");
}

static Status check_alteration(Stream *stream, Alteration *alteration, Arena *arena, Error *error) {
    DescribeRetentionResponse retention;
    if (stream_describe_topic(stream, alteration->topic, arena, &alteration->old_settings, error) !=
            STATUS_OK ||
        stream_describe_retention(stream, alteration->topic, arena, &retention, error) !=
            STATUS_OK) {
        return error->status;
    }
    alteration->old_partition_count = (int64_t)retention.partition_count;
    if (alteration->partition_count == alteration->old_partition_count) {
        alteration->partition_count = 0;
    }
    if (alteration->partition_count == 0 ||
        alteration->partition_count > alteration->old_partition_count) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_USAGE,
                     "topic \"%s\" has %" PRId64 " partitions, and partitions can only be added",
                     alteration->topic, alteration->old_partition_count);
}

static Status send_alteration(Stream *stream, const Alteration *alteration, AdminIntent intent,
                              Error *error) {
    if (alteration->changes.count > 0 &&
        stream_alter_topic(stream, alteration->topic, alteration->changes, intent, error) !=
            STATUS_OK) {
        return error->status;
    }
    return alteration->partition_count > 0
               ? stream_grow_topic(stream, alteration->topic, (int32_t)alteration->partition_count,
                                   intent, error)
               : STATUS_OK;
}

static Status print_alteration(const Alteration *alteration, OutputFormat format, Error *error) {
    static const char *const columns[] = {"setting", "old", "new"};
    Printer *printer = printer_new(format, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (size_t i = 0; i < alteration->changes.count && status == STATUS_OK; i++) {
        const Property *change = &alteration->changes.items[i];
        Cell cells[] = {cell_string(change->name),
                        setting_cell(topic_setting_value(alteration->old_settings, change->name)),
                        setting_cell(change->value != NULL ? change->value : "default")};
        status = printer_row(printer, cells, error);
    }
    if (status == STATUS_OK && alteration->partition_count > 0) {
        status = printer_row(printer,
                             (Cell[]){cell_string("partitions"),
                                      cell_integer(alteration->old_partition_count),
                                      cell_integer(alteration->partition_count)},
                             error);
    }
    return printer_finish(printer, status, error);
}

static Status run_alter(const Invocation *call, Error *error) {
    Alteration alteration;
    Stream *stream;
    if (read_alteration(call, &alteration, error) != STATUS_OK ||
        topic_open_for_change(call, &stream, error) != STATUS_OK ||
        check_alteration(stream, &alteration, call->arena, error) != STATUS_OK ||
        send_alteration(stream, &alteration, ADMIN_CHECK_ONLY, error) != STATUS_OK ||
        topic_confirm_edits(call, stream, alteration.old_settings, alteration.changes, error) !=
            STATUS_OK ||
        (!flag_is_set(call, "--dry-run") &&
         send_alteration(stream, &alteration, ADMIN_APPLY, error) != STATUS_OK)) {
        return error->status;
    }
    return print_alteration(&alteration, call->format, error);
}

const Command topic_list_command = {
    .name = "topic list",
    .summary = "list the topics, with their records and sizes",
    .example = "varve topic list",
    .run = run_list,
};

const Command topic_describe_command = {
    .name = "topic describe",
    .arguments = "TOPIC",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show a topic's settings, and what retention is doing to each partition",
    .example = "varve topic describe clicks",
    .run = run_describe,
};

const Command topic_create_command = {
    .name = "topic create",
    .arguments = "TOPIC",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "create a topic",
    .example = "varve topic create clicks --partitions 3 --set retention.hours=24 --set "
               "retention.bytes=2GiB",
    .flags =
        (const Flag[]){
            {.name = "--partitions", .value = "N", .help = "how many partitions"},
            {.name = "--replicas",
             .value = "N",
             .help = "copies of each; the embedded log keeps 1"},
            {.name = "--set",
             .value = "NAME=VALUE",
             .help = "a setting, under its Kafka name",
             .is_repeatable = true},
            {.name = "--if-not-exists", .help = "succeed, changing nothing, if the topic exists"},
            {0},
        },
    .mode = WORKSPACE_WRITE,
    .run = run_create,
};

const Command topic_alter_command = {
    .name = "topic alter",
    .arguments = "TOPIC",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "change a topic's settings, or add partitions",
    .details =
        "Other settings stay as they are. A lower retention deletes at once whatever is not held,\n"
        "read or not. It says how much, and asks first; a script gives --yes.",
    .example = "varve topic alter clicks --set retention.bytes=200MB --unset retention.ms",
    .flags =
        (const Flag[]){
            {.name = "--set",
             .value = "NAME=VALUE",
             .help = "a setting, under its Kafka name",
             .is_repeatable = true},
            {.name = "--unset",
             .value = "NAME",
             .help = "bring back a setting's default",
             .is_repeatable = true},
            {.name = "--partitions",
             .value = "N",
             .help = "add partitions until there are N; keys then land elsewhere"},
            {.name = "--dry-run", .help = "only show the changes"},
            {.name = "--yes", .help = "do not ask"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .run = run_alter,
};
