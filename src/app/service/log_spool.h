/* Carries the process's log to storage, on a thread of its own, so that no caller waits or fails
 * for its sake. There is one for the process.
 *
 * Nothing is stored unless the process has logged an audit line or has called log_spool_keep, so a
 * command that only reads leaves no file. */
#pragma once

#include "config/settings.h"

/* Copies what it needs of both. */
void log_spool_start(const Settings *settings, const char *command);
/* Has the lines stored, the earlier ones too. Does nothing unless the spool has started. */
void log_spool_keep(void);
/* Stores what is left, waiting a few seconds at most. `failure`, which may be NULL, is the
 * command's; it is added to other lines, but makes no file alone. */
void log_spool_stop(const Error *failure);
