/* The command table. Each command is defined in the cmd_*.c file of its first word. */
#pragma once

#include "app/cli/command.h"

/* In the order of `varve help`, ending with NULL. */
extern const Command *const all_commands[];

/* Running */

/* Events in */

/* Topics and groups */

/* Queries */

/* Tables */
