/* The command table as a part of each file that is installed for people and their shells. */
#pragma once

#include "app/cli/command_line.h"
#include "app/cli/commands.h"

typedef void Generator(Buffer *out, Arena *arena);

Generator append_man_page, append_bash_table, append_zsh_table;
