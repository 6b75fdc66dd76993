/* A broker's settings, which it gives as text, as numbers. */
#pragma once

#include <stdlib.h>

#include "stream/client/admin.h"

static inline int64_t number_or(const char *text, int64_t otherwise) {
    return text == NULL || text[0] == '\0' ? otherwise : strtoll(text, NULL, 10);
}

static inline int64_t setting_number(TopicSettingValues settings, const char *name,
                                     int64_t otherwise) {
    return number_or(topic_setting_value(settings, name), otherwise);
}
