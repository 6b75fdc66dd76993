#include "stream/log/holds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/logging.h"

struct LogHolds {
    Arena arena;
    PartitionHolds *partitions;
    int32_t partition_count;
    bool has_failed;
};

void holds_free(LogHolds *holds) {
    if (holds != NULL) {
        arena_free(&holds->arena);
    }
    free(holds);
}

static void lower(Hold *hold, const char *holder, int64_t offset) {
    offset = MAX_OF(offset, 0);
    if (offset < hold->offset) {
        *hold = (Hold){holder, offset};
    }
}

void log_holds_add(LogHolds *holds, int32_t partition, const char *holder, int64_t offset) {
    const char *name = arena_format(&holds->arena, "table %s", holder);
    int64_t end = partition == LOG_EVERY_PARTITION
                      ? holds->partition_count
                      : MIN_OF((int64_t)partition + 1, holds->partition_count);
    for (int64_t i = MAX_OF(partition, 0); i < end; i++) {
        lower(&holds->partitions[i].table, name, offset);
    }
}

void log_holds_add_archived(LogHolds *holds, int32_t partition, int64_t offset) {
    if (partition < holds->partition_count) {
        int64_t *furthest = &holds->partitions[partition].archived_offset;
        *furthest = MAX_OF(*furthest, offset);
    }
}

static Status collect_tables(const LogTopic *topic, LogHolds *holds, Error *error) {
    TableHoldSource source = topic->log->options.table_holds;
    if (source.collect == NULL ||
        source.collect(source.context, topic, holds, error) == STATUS_OK) {
        return STATUS_OK;
    }
    for (int32_t i = 0; i < holds->partition_count; i++) {
        holds->partitions[i].table = (Hold){"an unreadable catalog", 0};
    }
    return error->status;
}

static Status collect_group(const LogTopic *topic, const char *group, LogHolds *holds,
                            Error *error) {
    GroupHoldSource source = topic->log->group_holds;
    size_t count = (size_t)holds->partition_count;
    int64_t *offsets = memory_zeroed(count, sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = -1;
    }
    Status status = source.collect == NULL ? STATUS_OK
                                           : source.collect(source.context, topic, group, offsets,
                                                            holds->partition_count, error);
    const char *holder = arena_format(&holds->arena, "group %s", group);
    for (size_t i = 0; i < count; i++) {
        lower(&holds->partitions[i].group, holder, status == STATUS_OK ? offsets[i] : -1);
    }
    free(offsets);
    return status;
}

static char *without_spaces(char *text) {
    text += strspn(text, " ");
    for (size_t size = strlen(text); size > 0 && text[size - 1] == ' '; size--) {
        text[size - 1] = '\0';
    }
    return text;
}

/* Tables read only what is durable, so this takes an older copy of the files, or damage that was
 * set aside. */
void holds_check_end(Partition *partition) {
    pthread_mutex_lock(&partition->topic->mutex);
    int64_t archived_offset = holds_of(partition).archived_offset;
    int64_t end_offset = partition->end_offset;
    pthread_mutex_unlock(&partition->topic->mutex);
    if (end_offset < archived_offset) {
        Error cause;
        error_set(&cause, STATUS_CORRUPT,
                  "it ends at offset %" PRId64 ", but a table has archived it up to offset %" PRId64
                  " and would pass over new records",
                  end_offset, archived_offset);
        partition_stop(partition, &cause);
    }
}

static void check_ends(LogTopic *topic, int32_t partition_count) {
    for (int32_t i = 0; i < partition_count; i++) {
        Partition *partition = topic_partition(topic, i);
        pthread_mutex_lock(&topic->mutex);
        bool is_running = partition->stop == NULL;
        pthread_mutex_unlock(&topic->mutex);
        /* Any other may have more than is known, and is checked when it resumes. */
        if (is_running) {
            holds_check_end(partition);
        }
    }
}

/* Needs the log's holds_mutex. */
static void collect(LogTopic *topic) {
    LogHolds *holds = memory_zeroed(1, sizeof *holds);
    holds->partition_count = topic->partition_count;
    holds->partitions =
        arena_zeroed(&holds->arena, (size_t)holds->partition_count, sizeof *holds->partitions);
    for (int32_t i = 0; i < holds->partition_count; i++) {
        holds->partitions[i] =
            (PartitionHolds){.table.offset = INT64_MAX, .group.offset = INT64_MAX};
    }
    Error error;
    holds->has_failed = collect_tables(topic, holds, &error) != STATUS_OK;
    const char *groups =
        properties_value(log_topic_settings(topic, &holds->arena), "retention.hold.groups");
    for (char *rest = arena_string(&holds->arena, groups); rest != NULL;) {
        const char *group = without_spaces(strsep(&rest, ","));
        if (*group != '\0' && collect_group(topic, group, holds, &error) != STATUS_OK) {
            holds->has_failed = true;
        }
    }

    pthread_mutex_lock(&topic->mutex);
    LogHolds *previous = topic->holds;
    topic->holds = holds;
    pthread_mutex_unlock(&topic->mutex);
    if (holds->has_failed && (previous == NULL || !previous->has_failed)) {
        error_prefix(&error, "all of topic \"%s\" is kept until its holds can be read",
                     topic->name);
        logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, &error);
    }
    holds_free(previous);
    check_ends(topic, holds->partition_count);
    topic->has_collected_holds = true;
}

void holds_collect(LogTopic *topic) {
    pthread_mutex_lock(&topic->log->holds_mutex);
    collect(topic);
    pthread_mutex_unlock(&topic->log->holds_mutex);
}

void holds_collect_once(LogTopic *topic) {
    if (topic->has_collected_holds) {
        return;
    }
    pthread_mutex_lock(&topic->log->holds_mutex);
    if (!topic->has_collected_holds) {
        collect(topic);
    }
    pthread_mutex_unlock(&topic->log->holds_mutex);
}

PartitionHolds holds_of(const Partition *partition) {
    const LogHolds *holds = partition->topic->holds;
    if (holds == NULL || partition->index >= holds->partition_count) {
        return (PartitionHolds){0};
    }
    return holds->partitions[partition->index];
}

Status log_check_archived(LogTopic *topic, Error *error) {
    holds_collect(topic);
    Status status = STATUS_OK;
    pthread_mutex_lock(&topic->mutex);
    for (int32_t i = 0; i < topic->partition_count && status == STATUS_OK; i++) {
        const Partition *partition = topic->partitions[i];
        Hold hold = holds_of(partition).table;
        int64_t offset = MAX_OF(hold.offset, partition->start_offset);
        if (hold.holder != NULL && (offset < partition->end_offset || partition->is_end_unknown)) {
            status = error_set(error, STATUS_CONFLICT,
                               "%s holds partition %d of topic \"%s\" from offset %" PRId64,
                               hold.holder, i, topic->name, offset);
        }
    }
    pthread_mutex_unlock(&topic->mutex);
    return status;
}

void log_set_group_holds(Log *log, GroupHoldSource source) {
    pthread_mutex_lock(&log->holds_mutex);
    log->group_holds = source;
    pthread_mutex_unlock(&log->holds_mutex);
}
