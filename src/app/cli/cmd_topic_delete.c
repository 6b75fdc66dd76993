#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/topic_guard.h"
#include "app/cli/topic_report.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/archive/topic_loss.h"

/* The tables that have not archived all of a topic. */
typedef struct {
    Catalog *catalog;
    TopicState topic;
    Table *tables;
    int64_t *record_counts;
    size_t count;
} Losers;

static Status find_losers(const Invocation *call, Stream *stream, Losers *losers, Error *error) {
    TableList all;
    *losers = (Losers){0};
    if (workspace_catalog(call->workspace, &losers->catalog, error) != STATUS_OK ||
        catalog_list_tables(losers->catalog, NULL, call->arena, &all, error) != STATUS_OK ||
        stream_topic_survey(stream, call->arguments[0], call->arena, &losers->topic, error) !=
            STATUS_OK) {
        return error->status;
    }
    losers->tables = arena_zeroed(call->arena, all.count, sizeof *losers->tables);
    losers->record_counts = arena_zeroed(call->arena, all.count, sizeof *losers->record_counts);
    for (size_t i = 0; i < all.count; i++) {
        int64_t count = 0;
        if (strcmp(all.items[i].definition.topic, losers->topic.name) == 0 &&
            topic_loss_count(losers->catalog, &all.items[i], &losers->topic, &count, error) !=
                STATUS_OK) {
            return error->status;
        }
        if (count > 0) {
            losers->tables[losers->count] = all.items[i];
            losers->record_counts[losers->count++] = count;
        }
    }
    return STATUS_OK;
}

static void warn_of_loss(const char *holder, int64_t record_count, const char *topic) {
    logging_write(LOG_LEVEL_WARNING, "topic",
                  "%s has not yet taken %s records of topic \"%s\", and they go with it", holder,
                  units_count_text(record_count).text, topic);
}

static void warn_of_losses(const Losers *losers, TopicTotals totals, Arena *arena) {
    const TopicState *topic = &losers->topic;
    for (size_t i = 0; i < losers->count; i++) {
        warn_of_loss(arena_format(arena, "table %s", losers->tables[i].definition.name),
                     losers->record_counts[i], topic->name);
    }
    if (totals.held_records > 0 &&
        (losers->count == 0 || strncmp(totals.holder, "table ", strlen("table ")) != 0)) {
        warn_of_loss(totals.holder, totals.held_records, topic->name);
    }
    for (int32_t p = 0; p < topic->partition_count; p++) {
        if (topic->partitions[p].is_stopped) {
            logging_write(LOG_LEVEL_WARNING, "topic",
                          "partition %d is stopped, so its records may go uncounted", p);
        }
    }
}

/* The losers are found afresh, as the question may have waited long for its answer. */
static Status delete_topic(const Invocation *call, Stream *stream, Error *error) {
    Losers losers;
    Store *store = NULL;
    if (find_losers(call, stream, &losers, error) != STATUS_OK ||
        (losers.count > 0 && workspace_store(call->workspace, &store, error) != STATUS_OK)) {
        return error->status;
    }
    if (stream_delete_topic(stream, losers.topic.name, error) != STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    for (size_t i = 0; i < losers.count; i++) {
        Error failure;
        if (topic_loss_record(store, losers.catalog, &losers.tables[i], &losers.topic, &failure) !=
            STATUS_OK) {
            *error = failure;
            status = failure.status;
        }
    }
    return status;
}

static Status run_delete(const Invocation *call, Error *error) {
    static const char *const columns[] = {"topic", "records", "bytes", "held_records", "holder"};
    const char *topic = call->arguments[0];
    Stream *stream;
    DescribeRetentionResponse retention;
    if (topic_open_for_change(call, &stream, error) != STATUS_OK ||
        stream_describe_retention(stream, topic, call->arena, &retention, error) != STATUS_OK) {
        return error->status;
    }
    TopicTotals totals = topic_totals(&retention);
    Losers losers;
    if (find_losers(call, stream, &losers, error) != STATUS_OK) {
        return error->status;
    }
    warn_of_losses(&losers, totals, call->arena);
    const char *question = arena_format(
        call->arena, "Delete topic \"%s\" with its %s records (%s)?", topic,
        units_count_text(totals.records).text, units_size_text(totals.size_bytes).text);
    if (!flag_is_set(call, "--dry-run") &&
        (terminal_confirm(question, flag_is_set(call, "--yes"), error) != STATUS_OK ||
         delete_topic(call, stream, error) != STATUS_OK)) {
        return error->status;
    }
    Printer *printer = printer_new(call->format, columns, COUNT_OF(columns));
    Cell cells[] = {cell_string(topic), cell_integer(totals.records), cell_size(totals.size_bytes),
                    cell_integer(totals.held_records), cell_string(totals.holder)};
    return printer_finish(printer, printer_row(printer, cells, error), error);
}

const Command topic_delete_command = {
    .name = "topic delete",
    .arguments = "TOPIC",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "delete a topic and its records",
    .details = "What its tables have archived stays. The rest is entered in their ledgers as lost.",
    .example = "varve topic delete clicks --dry-run",
    .flags =
        (const Flag[]){
            {.name = "--dry-run", .help = "only show what would go"},
            {.name = "--yes", .help = "do not ask"},
            {0},
        },
    .mode = WORKSPACE_CHANGE,
    .stores_definitions = true,
    .run = run_delete,
};
