#include "app/service/metrics.h"

#include <stddef.h>

#include "base/counters.h"
#include "base/text.h"

typedef enum { GAUGE, COUNTER } Kind;

/* One int64_t member of a struct, which is negative where it is unknown. */
typedef struct {
    const char *name;
    Kind kind;
    const char *help;
    size_t offset;
} Member;

static const Member topic_members[] = {
    {"topic_records_in_total", COUNTER, "Records that the topic has been given.",
     offsetof(TopicReading, end_offsets)},
    {"topic_records", GAUGE, "Records in the topic.", offsetof(TopicReading, records)},
    {"topic_partitions", GAUGE, "Partitions of the topic.",
     offsetof(TopicReading, partition_count)},
    {"topic_size_bytes", GAUGE, "Size of one copy of the topic.",
     offsetof(TopicReading, size_bytes)},
    {"topic_held_bytes", GAUGE, "Bytes past the retention limits that a hold keeps.",
     offsetof(TopicReading, held_bytes)},
    {"topic_oldest_record_age_seconds", GAUGE, "Age of the oldest record.",
     offsetof(TopicReading, oldest_age_us)},
    {"topic_refusing_partitions", GAUGE, "Partitions that refuse producers.",
     offsetof(TopicReading, refusing_partitions)},
};

static const Member table_members[] = {
    {"table_rows", GAUGE, "Rows in live parts.", offsetof(TableHealth, totals.row_count)},
    {"table_parts", GAUGE, "Live parts.", offsetof(TableHealth, totals.part_count)},
    {"table_size_bytes", GAUGE, "Size of the live parts.",
     offsetof(TableHealth, totals.size_bytes)},
    {"table_archived_records_total", COUNTER, "Records that became rows.",
     offsetof(TableHealth, archived_records)},
    {"table_rejected_records_total", COUNTER, "Records that became rejects.",
     offsetof(TableHealth, rejected_records)},
    {"table_rejects", GAUGE, "Rejects that can still be replayed.", offsetof(TableHealth, rejects)},
    {"table_rejects_expiring", GAUGE, "Rejects that a vacuum will delete within 48 hours.",
     offsetof(TableHealth, rejects_expiring)},
    {"table_rescued_values_total", COUNTER, "Values that went to _rest.",
     offsetof(TableHealth, rescued_values)},
    {"table_gaps_total", COUNTER, "Ranges of offsets that left the topic unarchived.",
     offsetof(TableHealth, gaps)},
    {"table_gap_records_total", COUNTER, "Records in those ranges.",
     offsetof(TableHealth, gap_records)},
    {"table_lost_rows", GAUGE, "Rows that were lost from storage.",
     offsetof(TableHealth, lost_rows)},
    {"table_unpublished_commits", GAUGE, "Commits that are not yet in an Iceberg snapshot.",
     offsetof(TableHealth, unpublished_commits)},
    {"table_stalled", GAUGE, "1 while an error keeps the table from being archived.",
     offsetof(TableHealth, is_stalled)},
    {"table_lag_records", GAUGE, "Records in the topic that are not yet archived.",
     offsetof(TableHealth, lag)},
};

static const struct {
    const char *name;
    const char *label;
    const char *help;
} counters[COUNTER_COUNT] = {
    [COUNTER_PRODUCED_BYTES] = {"broker_received_bytes_total", "topic",
                                "Bytes that the embedded log took from producers."},
    [COUNTER_FETCHED_BYTES] = {"broker_sent_bytes_total", "topic",
                               "Bytes that the embedded log gave to consumers."},
    [COUNTER_PRODUCE_ERRORS] = {"broker_refused_batches_total", "error",
                                "Batches that the embedded log refused."},
    [COUNTER_FAILED_LOGINS] = {"failed_logins_total", "listener", "Wrong passwords and tokens."},
    [COUNTER_STORE_REQUESTS] = {"s3_requests_total", "operation", "Requests to S3, with retries."},
    [COUNTER_HTTP_RESPONSES] = {"http_responses_total", "status", "HTTP responses."},
    [COUNTER_LOGGED_PROBLEMS] = {"logged_problems_total", "level",
                                 "Warnings and errors in the log."},
    [COUNTER_VACUUM_FINDINGS] = {"vacuum_findings_total", "kind",
                                 "What this server's vacuums found."},
    [COUNTER_RELOADS] = {"reloads_total", "outcome", "Times that the settings were read again."},
};

static const struct {
    const char *name;
    const char *help;
} timers[TIMER_COUNT] = {
    [TIMER_LOG_SYNC] = {"log_sync_seconds", "Time for one sync of the embedded log."},
    [TIMER_FLUSH] = {"flush_seconds", "Time to write and commit one flush."},
};

static void describe(Buffer *text, const char *name, const char *type, const char *help) {
    buffer_append_format(text, "# HELP varve_%s %s\n# TYPE varve_%s %s\n", name, help, name, type);
}

static void append_label_value(Buffer *text, const char *value) {
    bool is_utf8 = utf8_is_valid(slice_of_string(value));
    for (const uint8_t *at = (const uint8_t *)value; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\') {
            buffer_append_byte(text, '\\');
        }
        buffer_append_byte(text, *at < ' ' || (*at > '~' && !is_utf8) ? '?' : *at);
    }
}

/* Seconds are given in microseconds. `label` may be NULL. */
static void append_sample(Buffer *text, const char *name, const char *label, const char *of,
                          int64_t value) {
    if (value < 0) {
        return;
    }
    buffer_append_format(text, "varve_%s", name);
    if (label != NULL) {
        buffer_append_format(text, "{%s=\"", label);
        append_label_value(text, of);
        buffer_append_string(text, "\"}");
    }
    if (strstr(name, "_seconds") != NULL) {
        buffer_append_format(text, " %.3f\n", (double)value / (double)US_PER_SECOND);
    } else {
        buffer_append_format(text, " %lld\n", (long long)value);
    }
}

static void describe_member(Buffer *text, const Member *member) {
    describe(text, member->name, member->kind == GAUGE ? "gauge" : "counter", member->help);
}

static int64_t member_of(const Member *member, const void *object) {
    int64_t value = 0;
    memcpy(&value, (const char *)object + member->offset, sizeof value);
    return value;
}

static void append_topics(Buffer *text, const Reading *reading) {
    for (const Member *each = topic_members; each < topic_members + COUNT_OF(topic_members);
         each++) {
        describe_member(text, each);
        for (size_t i = 0; i < reading->topic_count; i++) {
            const TopicReading *topic = &reading->topics[i];
            append_sample(text, each->name, "topic", topic->name, member_of(each, topic));
        }
    }
}

static void append_table_times(Buffer *text, const Health *health, const char *name,
                               const char *help, const int64_t *times_us) {
    describe(text, name, "gauge", help);
    for (size_t i = 0; i < health->table_count; i++) {
        append_sample(text, name, "table", health->tables[i].table->definition.name, times_us[i]);
    }
}

static void append_tables(Buffer *text, const Reading *reading) {
    const Health *health = &reading->health;
    for (const Member *each = table_members; each < table_members + COUNT_OF(table_members);
         each++) {
        describe_member(text, each);
        for (size_t i = 0; i < health->table_count; i++) {
            const TableHealth *table = &health->tables[i];
            append_sample(text, each->name, "table", table->table->definition.name,
                          member_of(each, table));
        }
    }
    append_table_times(text, health, "table_lag_seconds",
                       "How long the oldest unarchived record has waited.", reading->lag_us);
    append_table_times(text, health, "table_retention_left_seconds",
                       "Time until Kafka's retention reaches an unarchived record.",
                       reading->retention_left_us);
}

typedef struct {
    int64_t finished_us;
    int64_t duration_us;
    int64_t has_failed;
    int64_t next_us;
} RunFigures;

static void append_vacuums(Buffer *text, const Health *health) {
    static const Member members[] = {
        {"vacuum_last_run_timestamp_seconds", GAUGE, "When the last run ended.",
         offsetof(RunFigures, finished_us)},
        {"vacuum_last_run_duration_seconds", GAUGE, "How long the last run took.",
         offsetof(RunFigures, duration_us)},
        {"vacuum_last_run_failed", GAUGE, "1 if the last run failed.",
         offsetof(RunFigures, has_failed)},
        {"vacuum_next_run_timestamp_seconds", GAUGE, "When the next run is due.",
         offsetof(RunFigures, next_us)},
    };
    for (const Member *member = members; member < members + COUNT_OF(members); member++) {
        describe_member(text, member);
        for (size_t i = 0; i < SCHEDULE_COUNT; i++) {
            const ScheduleHealth *each = &health->schedules[i];
            RunFigures figures = {-1, -1, -1, each->next_us == CRON_NEVER ? -1 : each->next_us};
            if (each->last != NULL) {
                figures.finished_us = each->last->finished_us;
                figures.duration_us = each->last->finished_us - each->last->started_us;
                figures.has_failed = each->last->has_failed;
            }
            append_sample(text, member->name, "vacuum", each->schedule->job,
                          member_of(member, &figures));
        }
    }
}

void metrics_append_reading(Buffer *text, const Reading *reading, const Settings *settings) {
    describe(text, "reading_timestamp_seconds", "gauge",
             "When the topics and tables were looked at.");
    append_sample(text, "reading_timestamp_seconds", NULL, NULL, reading->time_us);
    describe(text, "backend_up", "gauge", "1 if the stream, catalog or storage answers.");
    append_sample(text, "backend_up", "backend", "stream", reading->is_stream_up);
    append_sample(text, "backend_up", "backend", "catalog", reading->is_catalog_up);
    if (reading->is_catalog_up) {
        append_sample(text, "backend_up", "backend", "storage", reading->health.is_storage_up);
        append_tables(text, reading);
        append_vacuums(text, &reading->health);
    }
    append_topics(text, reading);
    if (settings->allotment_bytes > 0) {
        describe(text, "allotment_bytes", "gauge", "The disk that the topics may take.");
        append_sample(text, "allotment_bytes", NULL, NULL, settings->allotment_bytes);
    }
}

static void append_timer(Buffer *text, Timer timer) {
    const char *name = timers[timer].name;
    TimerValues values = timer_read(timer);
    long long count = 0;
    describe(text, name, "histogram", timers[timer].help);
    for (size_t i = 0; i < TIMER_BOUND_COUNT; i++) {
        count += values.counts[i];
        buffer_append_format(text, "varve_%s_bucket{le=\"%g\"} %lld\n", name,
                             (double)timer_bounds_us[i] / (double)US_PER_SECOND, count);
    }
    count += values.counts[TIMER_BOUND_COUNT];
    buffer_append_format(text, "varve_%s_bucket{le=\"+Inf\"} %lld\n", name, count);
    buffer_append_format(text, "varve_%s_sum %.6f\nvarve_%s_count %lld\n", name,
                         (double)values.total_us / (double)US_PER_SECOND, name, count);
}

void metrics_append_process(Buffer *text) {
    describe(text, "build_info", "gauge", "The version of Varve.");
    append_sample(text, "build_info", "version", VARVE_VERSION, 1);
    Arena arena = {0};
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        CounterValues values = counter_read(counter, &arena);
        describe(text, counters[counter].name, "counter", counters[counter].help);
        for (size_t i = 0; i < values.count; i++) {
            append_sample(text, counters[counter].name, counters[counter].label,
                          values.items[i].label, values.items[i].value);
        }
    }
    arena_free(&arena);
    for (Timer timer = 0; timer < TIMER_COUNT; timer++) {
        append_timer(text, timer);
    }
}
