/* A command is a declaration and a function. The framework parses the command line, prints help,
 * loads the settings, reports the error and picks the exit code. */
#pragma once

#include "app/cli/printer.h"
#include "app/service/workspace.h"

typedef struct {
    const char *name;  /* as typed: "--count", "-X" */
    const char *value; /* its placeholder in help, "N"; NULL for a switch */
    const char *help;
    bool is_repeatable;
    bool is_required;
} Flag;

typedef struct {
    const Flag *flag;
    const char *value; /* "" for a switch */
} GivenFlag;

typedef struct Command Command;

typedef struct {
    const Command *command;
    const char **arguments; /* what is not a flag, after the command's name */
    size_t argument_count;
    GivenFlag *flags; /* in the order typed */
    size_t flag_count;
    OutputFormat format;
    const Settings *settings;
    Workspace *workspace;
    Arena *arena; /* freed when the command ends */
} Invocation;

#define ANY_NUMBER SIZE_MAX

struct Command {
    const char *name;      /* "import", or two words: "topic list" */
    const char *arguments; /* for help: "TOPIC [FILE]"; or NULL */
    size_t min_arguments;
    size_t max_arguments;    /* or ANY_NUMBER */
    const char *summary;     /* one line, lower case, no full stop */
    const char *details;     /* more for its own help, already wrapped; or NULL */
    const char *example;     /* whole command lines, one to a line */
    const Flag *flags;       /* ends with a zeroed one; or NULL */
    WorkspaceMode mode;      /* WORKSPACE_READ unless set; WORKSPACE_LOOK in a dry run */
    bool stores_definitions; /* it changes tables: see workspace_store_definitions */
    bool runs_until_stopped; /* unless it is given --once */
    /* It runs without --env and without the file's variables: see SettingsFlags.is_survey. */
    bool surveys_settings;
    bool ignores_settings; /* it is given neither settings nor a workspace */
    /* Exit 0 for STATUS_OK, 2 for STATUS_USAGE and otherwise 1. After STATUS_CANCELLED the process
     * ends by the signal that interrupted it, or quietly with 0 if stdout's reader has left. */
    Status (*run)(const Invocation *call, Error *error);
};

/* `name` must be one of the command's flags, or a global one. */
bool flag_is_set(const Invocation *call, const char *name);
/* NULL if the flag was not given. */
const char *flag_value(const Invocation *call, const char *name);
/* --config, --env and --data-dir. */
SettingsFlags flag_settings(const Invocation *call);

typedef struct {
    const char **items;
    size_t count;
} FlagValues;

/* Every value of a repeatable flag, in the order typed. */
FlagValues flag_values(const Invocation *call, const char *name);

/* These leave the result as it is if the flag was not given, and name the flag in errors. */
MUST_CHECK Status flag_integer(const Invocation *call, const char *name, int64_t min, int64_t max,
                               int64_t *value, Error *error);
MUST_CHECK Status flag_duration(const Invocation *call, const char *name, int64_t *duration_us,
                                Error *error);
/* The value's position among `choices`. */
MUST_CHECK Status flag_choice(const Invocation *call, const char *name, const char *const *choices,
                              size_t choice_count, size_t *position, Error *error);
