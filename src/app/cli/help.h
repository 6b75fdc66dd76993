/* Help, made from the command table. */
#pragma once

#include "app/cli/command.h"
#include "base/buffer.h"

/* Every command, or with a `group` those whose first word that is. */
void help_append_overview(Buffer *out, const Command *const *commands, const char *group);
void help_append_command(Buffer *out, const Command *command);
