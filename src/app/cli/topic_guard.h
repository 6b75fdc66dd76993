/* What stands between a `topic` command and a topic, which is the command's first argument. */
#pragma once

#include "app/cli/command.h"
#include "stream/client/admin.h"

/* STATUS_USAGE for a topic that is `managed: false`. */
MUST_CHECK Status topic_open_for_change(const Invocation *call, Stream **stream, Error *error);
/* Warns of what `edits` would delete from a topic with the settings `present`. At a terminal it
 * then asks, unless given --yes or --dry-run. */
MUST_CHECK Status topic_confirm_edits(const Invocation *call, Stream *stream,
                                      TopicSettingValues present, Properties edits, Error *error);
