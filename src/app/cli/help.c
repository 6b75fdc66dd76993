#include "app/cli/help.h"

#include "app/cli/command_line.h"

enum { LINE_WIDTH = 100, NAME_WIDTH = 24 };

/* A name, and beside it a description wrapped at spaces. */
static void append_entry(Buffer *out, const char *name, const char *description) {
    buffer_append_format(out, "  %-*s", NAME_WIDTH, name);
    if (strlen(name) > NAME_WIDTH) {
        buffer_append_format(out, "\n  %*s", NAME_WIDTH, "");
    }
    size_t room = LINE_WIDTH - NAME_WIDTH - 4;
    while (strlen(description) > room && memrchr(description, ' ', room) != NULL) {
        const char *space = memrchr(description, ' ', room);
        buffer_append_format(out, "  %.*s\n  %*s", (int)(space - description), description,
                             NAME_WIDTH, "");
        description = space + 1;
    }
    buffer_append_format(out, "  %s\n", description);
}

static void append_flags(Buffer *out, const char *heading, const Flag *flags) {
    Arena arena = {0};
    buffer_append_format(out, "\n%s:\n", heading);
    for (const Flag *flag = flags; flag->name != NULL; flag++) {
        const char *name = flag->value != NULL
                               ? arena_format(&arena, "%s %s", flag->name, flag->value)
                               : flag->name;
        append_entry(
            out, name,
            arena_format(&arena, "%s%s", flag->help, flag->is_repeatable ? " (repeatable)" : ""));
    }
    arena_free(&arena);
}

static void append_indented(Buffer *out, const char *lines) {
    while (*lines != '\0') {
        size_t size = strcspn(lines, "\n");
        buffer_append_format(out, "  %.*s\n", (int)size, lines);
        lines += size + (lines[size] == '\n');
    }
}

void help_append_overview(Buffer *out, const Command *const *commands, const char *group) {
    if (group == NULL) {
        buffer_append_string(out, "Varve carries events from a stream into indexed Parquet "
                                  "tables.\n\nUsage: varve COMMAND [flags]\n");
    } else {
        buffer_append_format(out, "Usage: varve %s COMMAND [flags]\n", group);
    }
    buffer_append_string(out, "\nCommands:\n");
    Buffer examples = {0};
    for (const Command *const *command = commands; *command != NULL; command++) {
        if (group == NULL || command_in_group(*command, group) != NULL) {
            append_entry(out, (*command)->name, (*command)->summary);
            append_indented(&examples, (*command)->example);
        }
    }
    append_flags(out, "Global flags", global_flags);
    buffer_append_string(out, "\nExamples:\n");
    buffer_append_string(out, group != NULL ? buffer_string(&examples)
                                            : "  varve import events.jsonl --table events\n  varve "
                                              "query \"SELECT count(*) FROM events\"\n");
    buffer_append_string(out, "\n\"varve help COMMAND\" shows a command's flags and examples.\n");
    buffer_free(&examples);
}

void help_append_command(Buffer *out, const Command *command) {
    Arena arena = {0};
    buffer_append_format(out, "varve %s: %s\n\nUsage: %s\n", command->name, command->summary,
                         command_usage(command, &arena));
    arena_free(&arena);
    if (command->details != NULL) {
        buffer_append_format(out, "\n%s", command->details);
        if (out->data[out->size - 1] != '\n') {
            buffer_append_byte(out, '\n');
        }
    }
    if (command->flags != NULL) {
        append_flags(out, "Flags", command->flags);
    }
    append_flags(out, "Global flags", global_flags);
    buffer_append_string(out, "\nExamples:\n");
    append_indented(out, command->example);
}
