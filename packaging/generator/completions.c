/* The function _varve_describe, for each shell. A value's kind is "file", "directory", choices
 * such as "a|b", or "other". Names of tables and topics are not offered: listing them opens the
 * workspace, which creates what the settings declare, and a key press must not do that. */
#include "generator.h"

#define CHOICE_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789"

/* The choices of a help text that is nothing but a list, such as "a, b (why) or c"; or NULL. */
static const char *choices_in_help(const char *help, Arena *arena) {
    const char *choices = "";
    for (bool is_last = false;;) {
        size_t size = strspn(help, CHOICE_LETTERS);
        choices = arena_format(arena, "%s%.*s%s", choices, (int)size, help, is_last ? "" : "|");
        help += size;
        if (strncmp(help, " (", 2) == 0 && strchr(help, ')') != NULL) {
            help = strchr(help, ')') + 1;
        }
        if (is_last) {
            return *help == '\0' || *help == ';' || *help == ':' ? choices : NULL;
        }
        is_last = strncmp(help, " or ", 4) == 0;
        if (!is_last && strncmp(help, ", ", 2) != 0) {
            return NULL;
        }
        help += is_last ? 4 : 2;
    }
}

static const char *kind_of(const char *placeholder, const char *help, Arena *arena) {
    placeholder += *placeholder == '[';
    const char *bare = arena_copy(arena, slice_of(placeholder, strcspn(placeholder, "].")));
    if (strcmp(bare, "FILE") == 0 || strcmp(bare, "DIR") == 0) {
        return *bare == 'F' ? "file" : "directory";
    }
    if (strchr(bare, '|') != NULL && bare[strspn(bare, CHOICE_LETTERS "|")] == '\0') {
        return bare;
    }
    const char *choices = strchr(bare, '=') == NULL ? choices_in_help(help, arena) : NULL;
    return choices != NULL ? choices : "other";
}

static const char *first_word(const char *text, Arena *arena) {
    return arena_copy(arena, slice_of(text, strcspn(text, " ")));
}

/* The text after its first word; NULL if that was the last. */
static const char *later_words(const char *text) {
    const char *space = strchr(text, ' ');
    return space != NULL ? space + 1 : NULL;
}

/* With a backslash before each of `special`. */
static const char *escaped(const char *text, const char *special, Arena *arena) {
    char *copy = arena_zeroed(arena, 2 * strlen(text) + 1, 1);
    for (char *end = copy; *text != '\0'; text++) {
        if (strchr(special, *text) != NULL) {
            *end++ = '\\';
        }
        *end++ = *text;
    }
    return copy;
}

static void append_word(Buffer *out, const char *text, Arena *arena) {
    buffer_append_format(out, "\n            \"%s\"", escaped(text, "\\\"$`", arena));
}

/* How a shell wants each part. Each of the functions appends words, or text within one. */
typedef struct {
    const char *reset; /* up to the global flags */
    const char *next_opening;
    const char *next_closing;
    const char *flags_opening;
    const char *arguments_opening;
    void (*next)(Buffer *out, const char *word, const char *summary, Arena *arena);
    void (*flag)(Buffer *out, const Flag *flag, Arena *arena);
    void (*argument)(Buffer *out, const char *placeholder, Arena *arena);
    const char *no_more_arguments;
} Shell;

static void append_flags(Buffer *out, const Shell *shell, const Flag *flags, Arena *arena) {
    for (const Flag *flag = flags; flag != NULL && flag->name != NULL; flag++) {
        shell->flag(out, flag, arena);
    }
}

static bool is_first_of_its_word(const Command *const *command, Arena *arena) {
    const char *word = first_word((*command)->name, arena);
    const Command *const *first = all_commands;
    while (strcmp(first_word((*first)->name, arena), word) != 0) {
        first++;
    }
    return first == command;
}

/* The words that may follow `group`, which is "" at the start of the line. */
static void append_group(Buffer *out, const Shell *shell, const char *group, Arena *arena) {
    buffer_append_format(out, "    '%s')\n        %s", group, shell->next_opening);
    for (const Command *const *each = all_commands; *each != NULL; each++) {
        const Command *command = *each;
        const char *word = first_word(command->name, arena);
        if (command_in_group(command, group) != NULL) {
            shell->next(out, later_words(command->name), command->summary, arena);
        } else if (*group == '\0' && is_first_of_its_word(each, arena)) {
            bool is_group = later_words(command->name) != NULL;
            shell->next(out, word,
                        is_group ? arena_format(arena, "the %s commands", word) : command->summary,
                        arena);
        }
    }
    if (*group == '\0') {
        shell->next(out, "help", "show a command's flags and examples", arena);
    }
    buffer_append_format(out, "%s ;;\n", shell->next_closing);
}

static void append_command(Buffer *out, const Shell *shell, const Command *command, Arena *arena) {
    buffer_append_format(out, "    '%s')\n        %s", command->name, shell->flags_opening);
    append_flags(out, shell, command->flags, arena);
    buffer_append_format(out, ")\n        %s", shell->arguments_opening);
    for (const char *rest = command->arguments; rest != NULL; rest = later_words(rest)) {
        shell->argument(out, first_word(rest, arena), arena);
    }
    buffer_append_format(out, "%s) ;;\n",
                         command->max_arguments != ANY_NUMBER ? shell->no_more_arguments : "");
}

static void append_table(Buffer *out, const Shell *shell, Arena *arena) {
    buffer_append_format(out, "_varve_describe() {\n    %s", shell->reset);
    append_flags(out, shell, global_flags, arena);
    buffer_append_string(out, ")\n    case $1 in\n");
    append_group(out, shell, "", arena);
    for (const Command *const *each = all_commands; *each != NULL; each++) {
        if (later_words((*each)->name) != NULL && is_first_of_its_word(each, arena)) {
            append_group(out, shell, first_word((*each)->name, arena), arena);
        }
        append_command(out, shell, *each, arena);
    }
    buffer_append_string(out, "    esac\n}\n");
}

static void bash_next(Buffer *out, const char *word, const char *summary, Arena *arena) {
    (void)summary, (void)arena;
    buffer_append_format(out, "%s ", word);
}

static void bash_flag(Buffer *out, const Flag *flag, Arena *arena) {
    append_word(out,
                flag->value != NULL ? arena_format(arena, "%s=%s", flag->name,
                                                   kind_of(flag->value, flag->help, arena))
                                    : flag->name,
                arena);
}

static void bash_argument(Buffer *out, const char *placeholder, Arena *arena) {
    buffer_append_format(out, "'%s' ", kind_of(placeholder, "", arena));
}

void append_bash_table(Buffer *out, Arena *arena) {
    static const Shell bash = {
        .reset = "next='' arguments=() flags=(",
        .next_opening = "next='",
        .next_closing = "'",
        .flags_opening = "flags+=(",
        .arguments_opening = "arguments=(",
        .next = bash_next,
        .flag = bash_flag,
        .argument = bash_argument,
        .no_more_arguments = "other",
    };
    append_table(out, &bash, arena);
}

/* The ":MESSAGE:ACTION" of a spec for _arguments. */
static const char *zsh_value(const char *placeholder, const char *help, const char *fallback,
                             Arena *arena) {
    const char *kind = kind_of(placeholder, help, arena);
    const char *action = fallback;
    if (strchr(kind, '|') != NULL) {
        char *choices = arena_format(arena, "(%s)", kind);
        for (char *bar = strchr(choices, '|'); bar != NULL; bar = strchr(bar, '|')) {
            *bar = ' ';
        }
        action = choices;
    } else if (strcmp(kind, "file") == 0) {
        action = "_files";
    } else if (strcmp(kind, "directory") == 0) {
        action = "_files -/";
    }
    return arena_format(arena, ":%s:%s", escaped(placeholder, ":", arena), action);
}

static void zsh_next(Buffer *out, const char *word, const char *summary, Arena *arena) {
    append_word(out, arena_format(arena, "%s:%s", word, summary), arena);
}

static void zsh_flag(Buffer *out, const Flag *flag, Arena *arena) {
    const char *joint = flag->name[1] == '-' ? "=" : "+";
    append_word(
        out,
        arena_format(arena, "%s%s%s[%s]%s", flag->is_repeatable ? "*" : "", flag->name,
                     flag->value != NULL ? joint : "", escaped(flag->help, "\\[]", arena),
                     flag->value != NULL ? zsh_value(flag->value, flag->help, " ", arena) : ""),
        arena);
}

static void zsh_argument(Buffer *out, const char *placeholder, Arena *arena) {
    /* With a bare message in its place, zsh would list a flag but not insert it. */
    const char *no_flag =
        arena_format(arena, "_guard '^-*' '%s'", escaped(placeholder, ":", arena));
    append_word(out,
                arena_format(arena, "%s%s", strstr(placeholder, "...") != NULL ? "*" : "",
                             zsh_value(placeholder, "", no_flag, arena)),
                arena);
}

void append_zsh_table(Buffer *out, Arena *arena) {
    static const Shell zsh = {
        .reset = "subcommands=() specs=(",
        .next_opening = "subcommands=(",
        .next_closing = ")",
        .flags_opening = "specs+=(",
        .arguments_opening = "specs+=(",
        .next = zsh_next,
        .flag = zsh_flag,
        .argument = zsh_argument,
        .no_more_arguments = "",
    };
    append_table(out, &zsh, arena);
}
