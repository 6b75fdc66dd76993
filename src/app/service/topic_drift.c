#include "app/service/topic_drift.h"

#include "base/logging.h"
#include "jobs/plan/changes.h"

static void warn_of(const TopicChange *topic) {
    const DifferenceList *list = &topic->change.differences;
    for (size_t i = 0; topic->change.kind == CHANGE_ALTER && i < list->count; i++) {
        const Difference *difference = &list->items[i];
        logging_write(LOG_LEVEL_WARNING, "config",
                      "topic \"%s\" keeps %s=%s, not %s (%s); \"varve apply\" changes a topic that "
                      "exists",
                      topic->change.name, difference->name,
                      difference->live != NULL ? difference->live : "its default",
                      difference->wanted != NULL ? difference->wanted : "its default",
                      topic->definition->origin);
    }
}

void topic_drift_warn(Stream *stream, const Settings *settings) {
    Arena arena = {0};
    ChangeSet changes;
    Error error;
    if (changes_compare_topics(&(LiveState){.stream = stream}, settings, &arena, &changes,
                               &error) == STATUS_OK) {
        for (size_t i = 0; i < changes.topic_count; i++) {
            warn_of(&changes.topics[i]);
        }
    } else {
        error_prefix(&error, "cannot compare the topics with %s", settings->file);
        logging_write_error(LOG_LEVEL_WARNING, "config", &error);
    }
    arena_free(&arena);
}
