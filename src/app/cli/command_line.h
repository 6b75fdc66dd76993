/* From the words typed to a command, its arguments and its flags. */
#pragma once

#include "app/cli/command.h"

/* Ends with a zeroed one. They may stand anywhere on the line, and of two the later wins. */
extern const Flag global_flags[];

typedef struct {
    Invocation call;   /* its command is NULL if none was named in full */
    const char *group; /* the first word of two-word commands, if that was given; or NULL */
    bool wants_help;
    bool wants_version;
} CommandLine;

/* `commands` ends with NULL, and `words` excludes the program's name. Fills in the command,
 * arguments, flags, format and arena of the call. Any failure is STATUS_USAGE. */
MUST_CHECK Status command_line_parse(const Command *const *commands, const char *const *words,
                                     size_t word_count, Arena *arena, CommandLine *line,
                                     Error *error);

/* The second word of the command's name, if its first is `group`; or NULL. */
const char *command_in_group(const Command *command, const char *group);
/* "varve import FILE... --table T [flags]" */
const char *command_usage(const Command *command, Arena *arena);
