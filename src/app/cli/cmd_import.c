#include "app/cli/commands.h"
#include "app/cli/import_summary.h"
#include "app/cli/input_flags.h"
#include "app/cli/progress.h"
#include "app/cli/terminal.h"
#include "base/logging.h"
#include "base/text.h"
#include "base/units.h"
#include "format/input/content_hash.h"
#include "jobs/archive/catch_up.h"
#include "jobs/archive/import.h"
#include "jobs/archive/import_plan.h"
#include "jobs/archive/import_time.h"

typedef struct {
    const char *path;
    InputFile file; /* open only while it is read, unless it is the copy of a pipe */
    bool is_spooled;
    bool is_repeat;          /* of an earlier argument's content */
    ContentHashing *hashing; /* while that is under way */
    size_t known_count;      /* of the fields that were known before this file */
    ImportFile import;
} Argument;

typedef struct {
    const Invocation *call;
    ImportWishes wishes;
    InputOptions options;
    KnownFields known;
    TableDefinition definition;
    bool is_defined; /* by the catalog or varve.yaml */
    Argument *arguments;
    Progress progress;
    int64_t progress_total;
} Import;

static Status read_wishes(const Invocation *call, ImportWishes *wishes, Error *error) {
    Attribute *time = &wishes->time;
    size_t unit = 0;
    if (flag_duration(call, "--timewindow", &time->duration_us, error) != STATUS_OK ||
        flag_choice(call, "--time-unit", time_unit_names + TIME_UNIT_S, TIME_UNIT_NS, &unit,
                    error) != STATUS_OK) {
        return error->status;
    }
    if (flag_is_set(call, "--timewindow") && time->duration_us == 0) {
        return error_set(error, STATUS_USAGE, "--timewindow must be longer than 0s");
    }
    time->spelling = (TimeSpelling){.format = flag_value(call, "--time-format"),
                                    .zone = flag_value(call, "--zone")};
    if (flag_is_set(call, "--time-unit")) {
        time->spelling.unit = (TimeUnit)(TIME_UNIT_S + unit);
    }
    if (flag_is_set(call, "--time")) {
        import_wish_field(flag_value(call, "--time"), call->arena, time);
    }
    wishes->others = arena_zeroed(call->arena, call->flag_count, sizeof *wishes->others);
    for (const GivenFlag *given = call->flags; given < call->flags + call->flag_count; given++) {
        if (strcmp(given->flag->name, "--index") == 0) {
            import_wish_field(given->value, call->arena, &wishes->others[wishes->other_count++]);
        } else if (strcmp(given->flag->name, "--tile") == 0 &&
                   import_wish_tile(given->value, call->arena,
                                    &wishes->others[wishes->other_count++], error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

/* Through a workspace that only reads, so that a refused import leaves no data directory. */
static Status find_definition(Import *import, Error *error) {
    const Invocation *call = import->call;
    const char *name = flag_value(call, "--table");
    if (plain_name_check("table", name, error) != STATUS_OK) {
        return error->status;
    }
    Workspace *reader = workspace_new(call->settings, WORKSPACE_READ);
    Catalog *catalog;
    Table table;
    Status status = workspace_find_table(reader, name, call->arena, &table, error);
    import->is_defined = status == STATUS_OK;
    if (import->is_defined &&
        (workspace_catalog(reader, &catalog, error) != STATUS_OK ||
         known_fields_add_table(&import->known, catalog, &table, error) != STATUS_OK)) {
        status = error->status;
    }
    workspace_close(reader);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    if (!import->is_defined) {
        import->definition = table_definition_default(call->arena, call->settings->project, name);
        return STATUS_OK;
    }
    const TableDefinition *configured = settings_find_table(call->settings, name);
    import->definition = configured != NULL ? *configured : table.definition;
    if (import->definition.format == RECORD_FORMAT_AVRO) {
        error_set(error, STATUS_USAGE, "table \"%s\" has format avro, and import sends JSON", name);
        return error_hint(error, "import into another table");
    }
    if (import->definition.format == RECORD_FORMAT_RAW &&
        import->options.format == INPUT_FORMAT_GUESS) {
        import->options.format = INPUT_FORMAT_RAW;
    }
    return import_check_wishes(&import->wishes, &import->definition, call->arena, error);
}

static Status open_argument(Argument *argument, Error *error) {
    if (argument->is_spooled) {
        input_file_rewind(&argument->file);
        return STATUS_OK;
    }
    if (input_file_open(argument->path, &argument->file, error) != STATUS_OK) {
        return error->status;
    }
    argument->is_spooled = !argument->file.can_rewind || strcmp(argument->path, "-") == 0;
    return argument->is_spooled ? input_file_spool(&argument->file, error) : STATUS_OK;
}

static void release_argument(Argument *argument) {
    if (!argument->is_spooled) {
        input_file_close(&argument->file);
    }
}

static InputKind kind_of(const SampledField *field) {
    if (field->values == 0) {
        return INPUT_KIND_UNKNOWN;
    }
    if (field->integers + field->fractions == field->values) {
        return INPUT_KIND_NUMBER;
    }
    return field->strings == field->values ? INPUT_KIND_TEXT : INPUT_KIND_OTHER;
}

/* `guesses` gets what was guessed about the first file. */
static Status sample_files(Import *import, ImportSample *sample, const char **guesses,
                           Error *error) {
    Arena *arena = import->call->arena;
    KnownFields wanted = {.arena = arena};
    if (!import->is_defined) {
        import_wishes_list_fields(&import->wishes, &wanted);
    }
    import_wishes_list_fields(&import->wishes, &import->known);
    Status status = STATUS_OK;
    for (size_t i = 0; i < import->call->argument_count && status == STATUS_OK; i++) {
        Argument *argument = &import->arguments[i];
        Input *input = NULL;
        size_t first_new = sample->field_count;
        known_fields_tell(&import->known, &import->options);
        argument->known_count = import->known.count;
        if (open_argument(argument, error) != STATUS_OK ||
            input_open(argument->file.descriptor, argument->file.name, &import->options, &input,
                       error) != STATUS_OK) {
            status = error->status;
        } else if (import->options.format != INPUT_FORMAT_RAW) {
            status = import_sample_read(sample, input, known_fields_list(&wanted), error);
            *guesses = i == 0 ? arena_string(arena, input_take_guesses(input)) : *guesses;
        }
        input_close(input);
        release_argument(argument);
        /* A field's first spelling and kind hold for the rest, as for a later import. */
        for (size_t f = first_new; f < sample->field_count; f++) {
            known_fields_add(&import->known, sample->fields[f]->path, kind_of(sample->fields[f]));
        }
    }
    known_fields_tell(&import->known, &import->options);
    return status;
}

/* Otherwise a word in the first row would make the table's column text after all. */
static void declare_number_columns(Import *import, const ImportSample *sample) {
    NameList names = import->options.number_columns;
    DeclaredColumn *columns = arena_zeroed(import->call->arena, names.count + 1, sizeof *columns);
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++) {
        const SampledField *field = import_sample_find(sample, names.items[i]);
        if (field != NULL && field->numbers < field->values) {
            columns[count++] = (DeclaredColumn){
                field->path, field->integers == field->numbers ? COLUMN_LONG : COLUMN_DOUBLE};
        }
    }
    import->definition.columns = columns;
    import->definition.column_count = count;
}

static Status judge_sample(Import *import, const ImportSample *sample, Error *error) {
    const Attribute *time = &import->definition.index.attributes[0];
    if (import->is_defined) {
        const SampledField *field = import_sample_find(sample, time->field);
        if (field != NULL && import_time_check_unit(field, &time->spelling, error) != STATUS_OK) {
            return error_hint(error,
                              "if they do count from 1970, give the timewindow of table \"%s\" a "
                              "`unit` in varve.yaml",
                              import->definition.name);
        }
        if (field == NULL || import_time_check_order(field, error) == STATUS_OK) {
            return STATUS_OK;
        }
        return error_hint(error,
                          "give the timewindow of table \"%s\" a `format` in varve.yaml, or import "
                          "into a new table with --time-format",
                          import->definition.name);
    }
    const char *files =
        import->call->argument_count == 1 ? import->arguments[0].file.name : "the input";
    if (sample->records == 0) {
        return error_set(error, STATUS_INVALID, "%s has no records to make a table from", files);
    }
    if (sample->objects == 0) {
        error_set(error, STATUS_INVALID, "%s has no record that can be read (%s)", files,
                  sample->first_problem);
        return error_hint(
            error, "events are JSON objects or CSV rows; `varve produce --raw` sends other lines");
    }
    declare_number_columns(import, sample);
    if (import_plan_table(&import->wishes, sample, &import->definition, error) != STATUS_OK) {
        return error->status;
    }
    if (import->wishes.time.field == NULL) {
        terminal_note("the event time is \"%s\" (--time)",
                      text_excerpt(slice_of_string(time->field)).text);
    }
    return STATUS_OK;
}

static Status plan(Import *import, Error *error) {
    InstantParser *parser;
    const TimeSpelling *spelling = import->is_defined
                                       ? &import->definition.index.attributes[0].spelling
                                       : &import->wishes.time.spelling;
    if (instant_parser_new(spelling, &parser, error) != STATUS_OK) {
        return error->status;
    }
    ImportSample sample = {.arena = import->call->arena,
                           .time_parser = parser,
                           .has_time_format = spelling->format != NULL};
    const char *guesses = NULL;
    Status status = sample_files(import, &sample, &guesses, error);
    status = status == STATUS_OK ? judge_sample(import, &sample, error) : status;
    /* A wrong guess may be the cause. */
    if (status != STATUS_OK && guesses != NULL) {
        terminal_note("%s: guessed %s", import->arguments[0].file.name, guesses);
    }
    import_sample_free(&sample);
    instant_parser_free(parser);
    return status;
}

static bool report_bytes(void *context, int64_t done, int64_t unknown_total) {
    (void)unknown_total;
    Import *import = context;
    return progress_report(&import->progress, done, import->progress_total);
}

static Status begin_hashing(Argument *argument, Error *error) {
    if (open_argument(argument, error) != STATUS_OK) {
        return error->status;
    }
    argument->hashing = content_hashing_start(argument->file.descriptor, argument->file.name);
    return STATUS_OK;
}

static Status produce_file(Import *import, const ImportJob *job, Argument *argument, Error *error) {
    const InputFile *file = &argument->file;
    ImportFile *state = &argument->import;
    state->name = file->name;
    Status status = content_hashing_finish(argument->hashing, &state->content_hash, error);
    argument->hashing = NULL;
    if (status != STATUS_OK) {
        return status;
    }
    for (const Argument *earlier = import->arguments; earlier < argument; earlier++) {
        if (earlier->import.content_hash == state->content_hash) {
            terminal_note("%s: left out, as it has the same content as %s", file->name,
                          earlier->file.name);
            argument->is_repeat = true;
            return STATUS_OK;
        }
    }
    input_file_rewind(file);
    import->options.known_kind_count = argument->known_count;
    if (input_open(file->descriptor, file->name, &import->options, &state->input, error) !=
        STATUS_OK) {
        return error->status;
    }
    import->progress = progress_begin(file->name, PROGRESS_BYTES);
    import->progress_total = file->size_bytes;
    status = import_produce(job, state, error);
    progress_end(&import->progress);
    if (state->was_imported_before) {
        bool was_read_alike = state->record.reading_hash == (int64_t)job->reading_hash;
        terminal_note("%s: this content is already imported%s; --again adds it once more",
                      file->name, was_read_alike ? "" : ", with other input flags");
    } else {
        input_tell_guesses(state->input, file->name);
    }
    if (state->records_resumed > 0) {
        terminal_note("%s: resumed after record %s", file->name,
                      units_count_text(state->records_resumed).text);
    }
    input_close(state->input);
    return status;
}

static Status produce_files(Import *import, const ImportJob *job, Error *error) {
    for (size_t i = 0; i < import->call->argument_count; i++) {
        Argument *argument = &import->arguments[i];
        if ((argument->hashing == NULL && begin_hashing(argument, error) != STATUS_OK) ||
            produce_file(import, job, argument, error) != STATUS_OK) {
            return error->status;
        }
        release_argument(argument);
    }
    return STATUS_OK;
}

static Status archive_and_finish(Import *import, const ImportJob *job, ImportSummary *summary,
                                 Error *error) {
    Progress progress = progress_begin("archiving", PROGRESS_RECORDS);
    Status status = import_archiving_finish(job->archiving,
                                            (ArchiveProgress){progress_report, &progress}, error);
    progress_end(&progress);
    for (size_t i = 0; i < import->call->argument_count && status == STATUS_OK; i++) {
        if (!import->arguments[i].is_repeat) {
            ImportFile *file = &import->arguments[i].import;
            status = import_finish(job, file, error);
            summary->rows += file->rows;
            summary->rejects += file->rejects;
        }
    }
    if (status == STATUS_OK) {
        table_catch_up_or_warn(&job->context, job->context.catalog, job->table);
    }
    return status;
}

/* What could be read has been imported, but the exit code must tell that this was not all. */
static Status check_complete(const Import *import, Error *error) {
    int64_t skipped = 0;
    int64_t damaged = 0;
    for (size_t i = 0; i < import->call->argument_count; i++) {
        const ImportFile *file = &import->arguments[i].import;
        skipped += file->records_skipped;
        if (file->damage.status == STATUS_OK) {
            continue;
        }
        if (damaged++ > 0) {
            logging_write_error(LOG_LEVEL_ERROR, "import", error);
        }
        *error = file->damage;
        error_hint(
            error,
            "the records before that point were imported; a whole copy would add them again");
    }
    return damaged > 0 ? error->status : import_check_skipped(skipped, error);
}

static Status carry_out(Import *import, Error *error) {
    const Invocation *call = import->call;
    Table table;
    ImportSummary summary = {0};
    ImportJob job = {.table = &table,
                     .reading_hash = input_flags_hash(call),
                     .again = flag_is_set(call, "--again"),
                     .progress = {report_bytes, import},
                     .is_cancelled = terminal_is_interrupted};
    /* The first file is hashed while the table is being made. */
    if (begin_hashing(&import->arguments[0], error) != STATUS_OK ||
        workspace_ensure_table(call->workspace, &import->definition, call->arena, &table, error) !=
            STATUS_OK ||
        workspace_check_takes_records(call->workspace, table.definition.topic, error) !=
            STATUS_OK ||
        workspace_archive_context(call->workspace, &job.context, error) != STATUS_OK ||
        import_prepare_topic(&job, error) != STATUS_OK ||
        table_counts_load(job.context.catalog, &table, call->arena, &summary.before, error) !=
            STATUS_OK) {
        return error->status;
    }
    job.archiving = import_archiving_new(&job.context, &table);
    bool is_in_table = produce_files(import, &job, error) == STATUS_OK &&
                       archive_and_finish(import, &job, &summary, error) == STATUS_OK;
    import_archiving_free(job.archiving);
    if (!is_in_table ||
        table_counts_load(job.context.catalog, &table, call->arena, &summary.after, error) !=
            STATUS_OK ||
        import_summary_print(call, table.definition.name, &summary, error) != STATUS_OK) {
        return error->status;
    }
    return check_complete(import, error);
}

static Status run_import(const Invocation *call, Error *error) {
    Import import = {.call = call, .known.arena = call->arena};
    import.arguments = arena_zeroed(call->arena, call->argument_count, sizeof *import.arguments);
    for (size_t i = 0; i < call->argument_count; i++) {
        import.arguments[i].path = call->arguments[i];
        import.arguments[i].file.descriptor = -1;
    }
    bool is_done = read_wishes(call, &import.wishes, error) == STATUS_OK &&
                   input_flags_read(call, &import.options, error) == STATUS_OK &&
                   find_definition(&import, error) == STATUS_OK &&
                   plan(&import, error) == STATUS_OK && carry_out(&import, error) == STATUS_OK;
    for (size_t i = 0; i < call->argument_count; i++) {
        if (import.arguments[i].hashing != NULL) {
            content_hashing_abandon(import.arguments[i].hashing);
        }
        input_file_close(&import.arguments[i].file);
    }
    return is_done ? STATUS_OK : error->status;
}

const Command import_command = {
    .name = "import",
    .arguments = "FILE...",
    .min_arguments = 1,
    .max_arguments = ANY_NUMBER,
    .summary = "load files of events into a table, exactly once",
    .details =
        "Reads JSON Lines, JSON, GeoJSON, CSV and TSV, also compressed; - is stdin. Creates the\n"
        "table and its topic if need be; one that exists needs no flags but --table. Run it\n"
        "again to resume. Content that has been imported is left out.",
    .example =
        "varve import requests.csv --table requests\n"
        "varve import buses.csv.gz --table buses --index route_id --tile latitude,longitude,12",
    .flags =
        (const Flag[]){
            {.name = "--table", .value = "TABLE", .help = "the table to fill", .is_required = true},
            {.name = "--time",
             .value = "[NAME=]FIELD",
             .help = "the event time; default: the one field that clearly is"},
            {.name = "--timewindow",
             .value = "DURATION",
             .help = "the index's window; default: 10m"},
            {.name = "--index",
             .value = "[NAME=]FIELD",
             .help = "an attribute to index",
             .is_repeatable = true},
            {.name = "--tile", .value = "LAT,LON,ZOOM", .help = "index the position, as tileId"},
            {.name = "--time-format",
             .value = "FORMAT",
             .help = "how times are written: '%d/%m/%Y %H:%M'"},
            {.name = "--time-unit",
             .value = "UNIT",
             .help = "s, ms, us or ns; default: by magnitude"},
            {.name = "--zone", .value = "ZONE", .help = "for times without one; default: UTC"},
            {.name = "--again", .help = "add content even if it has been imported"},
            INPUT_FLAGS,
            {0},
        },
    .mode = WORKSPACE_WRITE,
    .stores_definitions = true,
    .run = run_import,
};
