/* The settings of the brokers themselves, as opposed to a topic's. */
#pragma once

#include "stream/client/admin.h"

/* Those of one broker, which stands for all. */
MUST_CHECK Status broker_settings_read(Stream *stream, Arena *arena, TopicSettingValues *settings,
                                       Error *error);
