#include <inttypes.h>
#include <strings.h>

#include "app/cli/commands.h"
#include "app/cli/input_flags.h"
#include "app/cli/progress.h"
#include "app/cli/terminal.h"
#include "app/service/topic_use.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/archive/import_sample.h"
#include "jobs/archive/import_send.h"
#include "jobs/archive/known_fields.h"

enum { PROGRESS_EVERY_RECORDS = 256 };

typedef struct {
    const char *topic;
    InputFile file;
    InputOptions options;
    FieldPath key; /* no steps if there is none */
    Buffer key_text;
    ImportSender sender;
    bool has_unflushed;
    int64_t broken;
    int64_t keyless;
} Production;

static Status read_settings(const Invocation *call, const char *topic_name, Properties *settings,
                            Error *error) {
    FlagValues given = flag_values(call, "-X");
    Property *extra = arena_zeroed(call->arena, given.count + 1, sizeof *extra);
    size_t acks = ACKS_CHOICE_COUNT;
    if (flag_choice(call, "--acks", acks_choices, ACKS_CHOICE_COUNT, &acks, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < given.count; i++) {
        if (property_parse(given.items[i], call->arena, &extra[i], error) != STATUS_OK) {
            return error_prefix(error, "-X");
        }
    }
    *settings =
        producer_settings_for(call->settings, topic_name, extra, given.count, acks, call->arena);
    return STATUS_OK;
}

/* The fields of the topic's tables, and the key. */
static Status learn_fields(const Invocation *call, Production *production, Error *error) {
    KnownFields known = {.arena = call->arena};
    Catalog *catalog;
    TableList tables;
    if (workspace_catalog(call->workspace, &catalog, error) != STATUS_OK ||
        catalog_list_tables(catalog, NULL, call->arena, &tables, error) != STATUS_OK) {
        return error->status;
    }
    for (const Table *table = tables.items; table < tables.items + tables.count; table++) {
        if (strcmp(table->definition.topic, production->topic) != 0) {
            continue;
        }
        if (table->definition.format == RECORD_FORMAT_AVRO) {
            logging_write(LOG_LEVEL_WARNING, "produce",
                          "table \"%s\" has format avro, and rejects records that are not Avro",
                          table->definition.name);
        }
        if (table->definition.format == RECORD_FORMAT_JSON &&
            known_fields_add_table(&known, catalog, table, error) != STATUS_OK) {
            return error->status;
        }
    }
    const char *key = flag_value(call, "--key");
    for (size_t i = 0; key != NULL && i < known.count; i++) {
        if (strcasecmp(known.names[i], key) == 0) {
            key = known.names[i];
            break;
        }
    }
    known_fields_add(&known, key, INPUT_KIND_UNKNOWN);
    known_fields_tell(&known, &production->options);
    return key != NULL ? field_path_parse(key, call->arena, &production->key, error) : STATUS_OK;
}

/* A file can be looked through for a misspelled key before anything is sent. A pipe cannot. */
static Status check_key(Production *production, Arena *arena, Error *error) {
    if (production->key.step_count == 0 || !production->file.can_rewind) {
        return STATUS_OK;
    }
    ImportSample sample = {.arena = arena};
    const SampledField *field;
    Input *input = NULL;
    Status status = input_open(production->file.descriptor, production->file.name,
                               &production->options, &input, error);
    if (status == STATUS_OK) {
        status = import_sample_read(&sample, input, (NameList){&production->key.text, 1}, error);
    }
    if (status == STATUS_OK && sample.objects > 0) {
        status = import_sample_require(&sample, "--key", production->key.text, &field, error);
    }
    input_close(input);
    import_sample_free(&sample);
    input_file_rewind(&production->file);
    return status;
}

static Slice key_of(Production *production, const InputRecord *record) {
    const FieldPath *path = &production->key;
    Slice key = import_record_key(record, path, &production->key_text);
    if (key.data == NULL && path->step_count > 0 && record->problem == NULL &&
        production->keyless++ == 0) {
        logging_write(LOG_LEVEL_WARNING, "produce",
                      "%s:%" PRId64 ": no field \"%s\"; such records are sent without a key",
                      production->file.name, record->line, path->text);
    }
    return key;
}

/* While the input is silent, learn what became of the records so far. */
static bool keep_waiting(void *context) {
    Production *production = context;
    ProducerTotals totals;
    Error told_later;
    bool has_failed =
        production->has_unflushed &&
        stream_producer_flush(production->sender.producer, &totals, &told_later) != STATUS_OK;
    production->has_unflushed = false;
    return !has_failed && !terminal_is_interrupted();
}

static Status send_all(Production *production, Input *input, Error *error) {
    Progress progress = progress_begin("producing", PROGRESS_BYTES);
    InputRecord record;
    Status status;
    for (size_t count = 0; (status = input_next(input, &record, error)) == STATUS_OK; count++) {
        if (count % PROGRESS_EVERY_RECORDS == 0) {
            progress_update(&progress, (int64_t)input_bytes_read(input),
                            production->file.size_bytes);
        }
        if (count == 0) {
            input_tell_guesses(input, production->file.name);
        }
        if (record.problem != NULL && record.value.data != NULL && production->broken++ == 0) {
            logging_write(LOG_LEVEL_WARNING, "produce",
                          "%s; such lines are sent as they are, and become rejects",
                          record.problem);
        }
        production->has_unflushed = true;
        if (import_send(&production->sender, &record,
                        (OutgoingRecord){.key = key_of(production, &record)}, error) != STATUS_OK ||
            terminal_check_interrupt(error) != STATUS_OK) {
            status = error->status;
            break;
        }
    }
    progress_end(&progress);
    input_tell_guesses(input, production->file.name);
    return status == STATUS_END ? STATUS_OK : status;
}

static Status print_totals(const Invocation *call, const Production *production,
                           ProducerTotals totals, Error *error) {
    if (call->format == OUTPUT_TABLE) {
        const char *line = arena_format(
            call->arena, "topic %s: %s acknowledged, %s failed, %s unconfirmed\n",
            production->topic, units_count_text(totals.acknowledged).text,
            units_count_text(totals.failed).text, units_count_text(totals.unconfirmed).text);
        return terminal_write(slice_of_string(line), error) != STATUS_OK ? error->status
                                                                         : terminal_flush(error);
    }
    static const char *const COLUMNS[] = {"topic", "acknowledged", "failed", "unconfirmed"};
    Cell cells[] = {cell_string(production->topic), cell_integer(totals.acknowledged),
                    cell_integer(totals.failed), cell_integer(totals.unconfirmed)};
    Printer *printer = printer_new(call->format, COLUMNS, COUNT_OF(COLUMNS));
    return printer_finish(printer, printer_row(printer, cells, error), error);
}

static Status produce_input(const Invocation *call, Production *production, Properties settings,
                            Input *input, Error *error) {
    Stream *stream;
    ProducerOptions options = {.topic = production->topic,
                               .settings = settings,
                               .is_cancelled = terminal_is_interrupted,
                               .is_bulk = production->file.can_rewind};
    if (workspace_check_takes_records(call->workspace, production->topic, error) != STATUS_OK ||
        workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        workspace_ensure_topic(call->workspace, production->topic, NULL, error) != STATUS_OK ||
        stream_producer_open(stream, &options, &production->sender.producer, error) != STATUS_OK) {
        return error->status;
    }
    terminal_catch_interrupts();
    Status status = send_all(production, input, error);
    ProducerTotals totals;
    Error later;
    if (stream_producer_flush(production->sender.producer, &totals, &later) != STATUS_OK) {
        *error = later;
        status = error->status;
    }
    stream_producer_close(production->sender.producer);
    totals.failed += production->sender.skipped;
    if (print_totals(call, production, totals, &later) != STATUS_OK && status == STATUS_OK) {
        *error = later;
        status = error->status;
    }
    return status != STATUS_OK ? status : import_check_skipped(production->sender.skipped, error);
}

static Status run_produce(const Invocation *call, Error *error) {
    Production production = {.topic = call->arguments[0]};
    Properties settings = {0};
    if (topic_name_check(production.topic, error) != STATUS_OK ||
        read_settings(call, production.topic, &settings, error) != STATUS_OK ||
        input_flags_read(call, &production.options, error) != STATUS_OK) {
        return error->status;
    }
    if (flag_is_set(call, "--raw")) {
        if (flag_is_set(call, "--input-format")) {
            return error_set(error, STATUS_USAGE, "--raw and --input-format exclude each other");
        }
        production.options.format = INPUT_FORMAT_RAW;
    }
    production.options.keep_waiting = keep_waiting;
    production.options.context = &production;
    if (input_file_open(call->argument_count > 1 ? call->arguments[1] : "-", &production.file,
                        error) != STATUS_OK) {
        return error->status;
    }
    production.sender.file_name = production.file.name;
    Input *input = NULL;
    bool is_done = learn_fields(call, &production, error) == STATUS_OK &&
                   check_key(&production, call->arena, error) == STATUS_OK &&
                   input_open(production.file.descriptor, production.file.name, &production.options,
                              &input, error) == STATUS_OK &&
                   produce_input(call, &production, settings, input, error) == STATUS_OK;
    input_close(input);
    input_file_close(&production.file);
    buffer_free(&production.key_text);
    return is_done ? STATUS_OK : error->status;
}

const Command produce_command = {
    .name = "produce",
    .arguments = "TOPIC [FILE]",
    .min_arguments = 1,
    .max_arguments = 2,
    .summary = "send a file or stdin to a topic",
    .details =
        "Reads JSON Lines, JSON, GeoJSON, CSV and TSV, also compressed, and sends each record as\n"
        "JSON. Creates the topic if need be. To load a file exactly once, use `varve import`.",
    .example = "varve produce clicks clicks.csv --key user\n"
               "tail -f app.log | varve produce logs --raw",
    .flags =
        (const Flag[]){
            {.name = "--key",
             .value = "FIELD",
             .help = "the field whose value is the record's key"},
            {.name = "--acks", .value = "0|1|all", .help = "what to wait for; default: all"},
            {.name = "--raw", .help = "send each line as it is"},
            {.name = "-X",
             .value = "NAME=VALUE",
             .help = "a librdkafka producer setting",
             .is_repeatable = true},
            INPUT_FLAGS,
            {0},
        },
    .mode = WORKSPACE_WRITE,
    .run = run_produce,
};
