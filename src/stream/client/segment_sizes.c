#include "stream/client/segment_sizes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "stream/log/topic_settings.h"

/* What is set on the topic itself. */
static Properties own_settings(TopicSettingValues present, Arena *arena) {
    Property *items = arena_zeroed(arena, present.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < present.count; i++) {
        if (!present.items[i].is_default) {
            items[count++] = (Property){present.items[i].name, present.items[i].value};
        }
    }
    return (Properties){items, count};
}

/* Once `changes` are made; -1 if it is not set then. */
static int64_t number_after(Properties own, Properties changes, const char *name) {
    const Property *setting = properties_find(changes, name);
    if (setting == NULL) {
        setting = properties_find(own, name);
    }
    return setting != NULL && setting->value != NULL ? strtoll(setting->value, NULL, 10) : -1;
}

/* These two give -1 where there is no limit, and so the broker's default will do. Kafka refuses a
 * batch that is larger than a segment. */
static int64_t bytes_after(Properties own, Properties changes) {
    int64_t limit = number_after(own, changes, "retention.bytes");
    int64_t batch_bytes = number_after(own, changes, "max.message.bytes");
    return limit < 0 ? -1
                     : MAX_OF(topic_segment_bytes_for(limit),
                              batch_bytes < 0 ? TOPIC_DEFAULT_MAX_MESSAGE_BYTES : batch_bytes);
}

static int64_t ms_after(Properties own, Properties changes) {
    int64_t limit = number_after(own, changes, "retention.ms");
    return limit < 0 ? -1 : topic_segment_ms_for(limit);
}

Properties segment_sizes_add(Properties changes, TopicSettingValues present, Arena *arena) {
    static const struct {
        const char *name;
        int64_t (*derive)(Properties own, Properties changes);
    } sizes[] = {{"segment.bytes", bytes_after}, {"segment.ms", ms_after}};
    const Properties none = {0};
    Properties own = own_settings(present, arena);
    Property *items = arena_zeroed(arena, changes.count + COUNT_OF(sizes), sizeof *items);
    size_t count = 0;
    for (; count < changes.count; count++) {
        items[count] = changes.items[count];
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const Property *given = properties_find(changes, sizes[i].name);
        int64_t had = number_after(own, none, sizes[i].name);
        int64_t before = sizes[i].derive(own, none);
        int64_t after = sizes[i].derive(own, changes);
        const char *value = after < 0 ? NULL : arena_format(arena, "%" PRId64, after);
        if (given != NULL && given->value == NULL) {
            items[given - changes.items].value = value;
        } else if (given == NULL && after != before && (had < 0 || had == before)) {
            items[count++] = (Property){sizes[i].name, value};
        }
    }
    return (Properties){items, count};
}
