#include "app/cli/command_line.h"

#include "base/text.h"

enum { MAX_CANDIDATES = 128 };

const Flag global_flags[] = {
    {.name = "--config",
     .value = "FILE",
     .help = "the settings file (VARVE_CONFIG; default ./varve.yaml, if any)"},
    {.name = "--env", .value = "NAME", .help = "one of its environments (VARVE_ENV)"},
    {.name = "--data-dir",
     .value = "DIR",
     .help = "where data is kept (VARVE_DATA_DIR; default ./varve-data)"},
    {.name = "--format", .value = "FORMAT", .help = "table, json (an object on each line) or csv"},
    {.name = "--help", .help = "show help and examples"},
    {.name = "--version", .help = "show the version"},
    {0},
};

typedef struct {
    const Command *const *commands;
    const char *const *words;
    size_t word_count;
    size_t next;
    CommandLine *line;
    Error *error;
} Parser;

const char *command_in_group(const Command *command, const char *group) {
    size_t size = strlen(group);
    return strncmp(command->name, group, size) == 0 && command->name[size] == ' '
               ? command->name + size + 1
               : NULL;
}

const char *command_usage(const Command *command, Arena *arena) {
    const char *usage = arena_format(arena, "varve %s", command->name);
    if (command->arguments != NULL) {
        usage = arena_format(arena, "%s %s", usage, command->arguments);
    }
    bool has_optional = false;
    for (const Flag *flag = command->flags; flag != NULL && flag->name != NULL; flag++) {
        if (flag->is_required) {
            usage = arena_format(arena, "%s %s %s", usage, flag->name, flag->value);
        }
        has_optional |= !flag->is_required;
    }
    return has_optional ? arena_format(arena, "%s [flags]", usage) : usage;
}

static Status hint_usage(const Parser *parser) {
    const Invocation *call = &parser->line->call;
    if (call->command == NULL) {
        return error_hint(parser->error,
                          "\"varve help\" lists the commands; a command's own flags go after it");
    }
    return error_hint(parser->error, "usage: %s; \"varve help %s\" has more",
                      command_usage(call->command, call->arena), call->command->name);
}

/* Takes `word` as the first or second word of a command's name. */
static Status take_name(const Parser *parser, const char *word) {
    CommandLine *line = parser->line;
    const char *candidates[MAX_CANDIDATES];
    size_t count = 0;
    for (const Command *const *command = parser->commands; *command != NULL; command++) {
        const char *rest =
            line->group != NULL ? command_in_group(*command, line->group) : (*command)->name;
        if (rest == NULL) {
            continue;
        }
        ASSERT(count < MAX_CANDIDATES);
        candidates[count] = arena_copy(line->call.arena, slice_of(rest, strcspn(rest, " ")));
        if (strcmp(rest, word) == 0) {
            line->call.command = *command;
            return STATUS_OK;
        }
        if (strcmp(candidates[count++], word) == 0) {
            line->group = word;
            return STATUS_OK;
        }
    }
    const char *prefix =
        line->group != NULL ? arena_format(line->call.arena, "%s ", line->group) : "";
    const char *nearest = text_nearest(word, candidates, count);
    error_set(parser->error, STATUS_USAGE, "unknown command \"%s%s\"", prefix,
              text_excerpt(slice_of_string(word)).text);
    if (nearest != NULL) {
        return error_hint(parser->error, "did you mean \"%s%s\"?", prefix, nearest);
    }
    return error_hint(parser->error, "\"varve %s--help\" lists the commands", prefix);
}

static Status take_word(const Parser *parser, const char *word) {
    CommandLine *line = parser->line;
    if (line->call.command != NULL) {
        line->call.arguments[line->call.argument_count++] = word;
    } else if (strcmp(word, "help") == 0) {
        line->wants_help = true;
    } else if (strcmp(word, "version") == 0 && line->group == NULL) {
        line->wants_version = true;
    } else {
        return take_name(parser, word);
    }
    return STATUS_OK;
}

/* Not "-" for stdin, a negative number, or SQL that opens with a comment. */
static bool looks_like_flag(const char *word) {
    size_t name_size = strcspn(word, "=");
    return word[0] == '-' && word[1] != '\0' && !is_digit((uint8_t)word[1]) &&
           strcspn(word, " \n") >= name_size;
}

static Status find_flag(const Parser *parser, const char *name, const Flag **found,
                        bool *is_global) {
    const Command *command = parser->line->call.command;
    const Flag *const lists[] = {command != NULL ? command->flags : NULL, global_flags};
    const char *candidates[MAX_CANDIDATES];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        *is_global = lists[i] == global_flags;
        for (*found = lists[i]; *found != NULL && (*found)->name != NULL; (*found)++) {
            if (strcmp((*found)->name, name) == 0) {
                return STATUS_OK;
            }
            ASSERT(count < MAX_CANDIDATES);
            candidates[count++] = (*found)->name;
        }
    }
    const char *nearest = text_nearest(name, candidates, count);
    error_set(parser->error, STATUS_USAGE, "unknown flag %s",
              text_excerpt(slice_of_string(name)).text);
    return nearest != NULL ? error_hint(parser->error, "did you mean %s?", nearest)
                           : hint_usage(parser);
}

static Status take_flag(Parser *parser, const char *word) {
    Invocation *call = &parser->line->call;
    /* -Xname=value runs on without an equals sign. */
    bool is_short = word[1] == 'X';
    size_t name_size = is_short ? 2 : strcspn(word, "=");
    const char *name =
        strcmp(word, "-h") == 0 ? "--help" : arena_copy(call->arena, slice_of(word, name_size));
    const char *value =
        word[name_size] == '\0' ? NULL : word + name_size + (word[name_size] == '=');
    const Flag *flag = NULL;
    bool is_global = false;
    if (find_flag(parser, name, &flag, &is_global) != STATUS_OK) {
        return STATUS_USAGE;
    }
    if (flag->value == NULL && value != NULL) {
        return error_set(parser->error, STATUS_USAGE, "%s takes no value", name);
    }
    if (flag->value != NULL && value == NULL && parser->next < parser->word_count) {
        const char *next = parser->words[parser->next++];
        value = strncmp(next, "--", 2) == 0 && looks_like_flag(next) ? NULL : next;
    }
    /* An empty --data-dir is most likely a script's unset variable. */
    if (flag->value != NULL && (value == NULL || (is_global && value[0] == '\0'))) {
        error_set(parser->error, STATUS_USAGE, "%s needs a value", name);
        return error_hint(parser->error, "%s %s: %s", name, flag->value, flag->help);
    }
    if (!is_global && !flag->is_repeatable && flag->value != NULL && flag_is_set(call, name)) {
        return error_set(parser->error, STATUS_USAGE, "%s is given twice", name);
    }
    call->flags[call->flag_count++] = (GivenFlag){flag, value != NULL ? value : ""};
    return STATUS_OK;
}

static Status check_call(const Parser *parser) {
    static const char *const formats[] = {
        [OUTPUT_TABLE] = "table", [OUTPUT_JSON] = "json", [OUTPUT_CSV] = "csv"};
    Invocation *call = &parser->line->call;
    const Command *command = call->command;
    if (call->argument_count < command->min_arguments) {
        error_set(parser->error, STATUS_USAGE, "\"%s\" needs %s", command->name,
                  command->arguments);
        return hint_usage(parser);
    }
    if (call->argument_count > command->max_arguments) {
        error_set(parser->error, STATUS_USAGE, "unexpected argument \"%s\"",
                  text_excerpt(slice_of_string(call->arguments[command->max_arguments])).text);
        if (command->arguments != NULL && strcmp(command->arguments, "SQL") == 0) {
            return error_hint(parser->error,
                              "put the whole statement in quotes: varve %s \"SELECT ...\"",
                              command->name);
        }
        return hint_usage(parser);
    }
    for (const Flag *flag = command->flags; flag != NULL && flag->name != NULL; flag++) {
        if (flag->is_required && !flag_is_set(call, flag->name)) {
            error_set(parser->error, STATUS_USAGE, "\"%s\" needs %s %s", command->name, flag->name,
                      flag->value);
            return hint_usage(parser);
        }
    }
    size_t format = OUTPUT_TABLE;
    Status status =
        flag_choice(call, "--format", formats, COUNT_OF(formats), &format, parser->error);
    call->format = (OutputFormat)format;
    return status;
}

Status command_line_parse(const Command *const *commands, const char *const *words,
                          size_t word_count, Arena *arena, CommandLine *line, Error *error) {
    *line = (CommandLine){
        .call = {
            .arguments = arena_zeroed(arena, word_count + 1, sizeof *line->call.arguments),
            .flags = arena_zeroed(arena, word_count + 1, sizeof *line->call.flags),
            .arena = arena,
        }};
    Parser parser = {commands, words, word_count, 0, line, error};
    bool flags_have_ended = false;
    while (parser.next < word_count) {
        const char *word = words[parser.next++];
        if (!flags_have_ended && strcmp(word, "--") == 0) {
            flags_have_ended = true;
        } else if ((!flags_have_ended && looks_like_flag(word)
                        ? take_flag(&parser, word)
                        : take_word(&parser, word)) != STATUS_OK) {
            return STATUS_USAGE;
        }
    }
    line->wants_help |= flag_is_set(&line->call, "--help");
    line->wants_version |= flag_is_set(&line->call, "--version");
    return line->call.command == NULL || line->wants_help || line->wants_version
               ? STATUS_OK
               : check_call(&parser);
}
