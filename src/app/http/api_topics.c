#include "app/http/api_handlers.h"
#include "app/service/group_rows.h"
#include "app/service/topic_rows.h"
#include "stream/client/segment_list.h"

enum { USUAL_SEGMENTS = 10000 };

Status api_get_topics(ApiCall *call, Error *error) {
    return topic_rows_put(call->service->context.stream,
                          answer_list(&call->answer, "topics", topic_columns), error);
}

static Status put_settings(Answer *answer, TopicSettingValues settings, Error *error) {
    static const char *const names[] = {"setting", "value", "source"};
    RowSink sink = answer_list(answer, "settings", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t i = 0; i < settings.count && status == STATUS_OK; i++) {
        const TopicSettingValue *each = &settings.items[i];
        Cell cells[] = {cell_string(each->name), cell_string(each->value),
                        cell_string(each->is_default ? "default" : "topic")};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}

static Status put_partitions(ApiCall *call, const DescribeRetentionResponse *retention,
                             Error *error) {
    RowSink sink = answer_list(&call->answer, "partitions", partition_columns);
    Status status = STATUS_OK;
    for (size_t p = 0; p < retention->partition_count && status == STATUS_OK; p++) {
        Cell cells[PARTITION_COLUMN_COUNT];
        partition_row_fill(call->name, &retention->partitions[p], cells);
        status = row_sink_put(sink, cells, error);
    }
    return status;
}

static Status put_tables(ApiCall *call, TableList tables, Error *error) {
    static const char *const names[] = {"table"};
    RowSink sink = answer_list(&call->answer, "tables", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t i = 0; i < tables.count && status == STATUS_OK; i++) {
        if (strcmp(tables.items[i].definition.topic, call->name) == 0) {
            status =
                row_sink_put(sink, (Cell[]){cell_string(tables.items[i].definition.name)}, error);
        }
    }
    return status;
}

Status api_get_topic(ApiCall *call, Error *error) {
    ArchiveContext context;
    TopicSettingValues settings;
    DescribeRetentionResponse retention;
    TableList tables;
    if (api_context(call, &context, error) != STATUS_OK ||
        stream_describe_topic(context.stream, call->name, call->arena, &settings, error) !=
            STATUS_OK ||
        stream_describe_retention(context.stream, call->name, call->arena, &retention, error) !=
            STATUS_OK ||
        catalog_list_tables(context.catalog, call->service->settings->project, call->arena, &tables,
                            error) != STATUS_OK) {
        return error->status;
    }
    Answer *answer = &call->answer;
    TopicTotals totals = topic_totals(&retention);
    answer_add(answer, "topic", cell_string(call->name));
    answer_add(answer, "time", cell_instant(clock_wall_us()));
    answer_add(answer, "records", cell_integer(totals.records));
    answer_add(answer, "bytes", cell_size(totals.size_bytes));
    if (put_settings(answer, settings, error) != STATUS_OK ||
        put_partitions(call, &retention, error) != STATUS_OK ||
        put_tables(call, tables, error) != STATUS_OK) {
        return error->status;
    }
    return group_position_rows_put(context.stream, call->name,
                                   answer_list(answer, "groups", group_partition_columns), error);
}

static Status put_segments(ApiCall *call, const RetentionPartition *partition, RowSink sink,
                           Error *error) {
    int64_t offset = partition->start_offset;
    int64_t after_ms = partition->oldest_arrival_ms;
    Status status = STATUS_OK;
    SegmentListing listing = {0};
    do {
        status = stream_list_segments(call->service->context.stream, call->name, partition->index,
                                      offset, call->arena, &listing, error);
        int64_t now_ms = clock_wall_us() / US_PER_MS;
        for (size_t i = 0; i < listing.count && status == STATUS_OK; i++) {
            const SegmentFacts *segment = &listing.items[i];
            int64_t last_ms = MAX_OF(now_ms - segment->age_ms, after_ms);
            Cell cells[] = {cell_integer(partition->index),
                            cell_integer(offset),
                            cell_integer(segment->next_offset),
                            cell_size(segment->size_bytes),
                            cell_timestamp(after_ms),
                            cell_timestamp(last_ms),
                            cell_timestamp(segment->max_timestamp_ms)};
            status = row_sink_put(sink, cells, error);
            offset = segment->next_offset;
            after_ms = last_ms;
        }
    } while (status == STATUS_OK && listing.count > 0 && offset < partition->end_offset);
    return status;
}

Status api_get_segments(ApiCall *call, Error *error) {
    static const char *const names[] = {"partition",     "first_offset", "next_offset",  "bytes",
                                        "arrived_after", "last_arrival", "max_timestamp"};
    DescribeRetentionResponse retention;
    int64_t chosen = -1;
    if (api_limit_rows(call, USUAL_SEGMENTS, error) != STATUS_OK ||
        stream_describe_retention(call->service->context.stream, call->name, call->arena,
                                  &retention, error) != STATUS_OK ||
        api_integer(call, "partition", 0, (int64_t)retention.partition_count - 1, &chosen, error) !=
            STATUS_OK) {
        return error->status;
    }
    RowSink sink = answer_list(&call->answer, "segments", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t p = 0; p < retention.partition_count && status == STATUS_OK; p++) {
        const RetentionPartition *partition = &retention.partitions[p];
        if (partition->segment_count > 0 && (chosen < 0 || chosen == partition->index)) {
            status = put_segments(call, partition, sink, error);
        }
    }
    return answer_end_list(&call->answer, status);
}

Status api_get_groups(ApiCall *call, Error *error) {
    return group_rows_put(call->service->context.stream,
                          answer_list(&call->answer, "groups", group_columns), error);
}

Status api_get_group(ApiCall *call, Error *error) {
    GroupView view;
    if (group_view(call->service->context.stream, call->name, call->arena, &view, error) !=
            STATUS_OK ||
        group_row_put(call->name, &view, answer_members(&call->answer, group_columns), error) !=
            STATUS_OK) {
        return error->status;
    }
    return group_partition_rows_put(
        call->name, &view, NULL, answer_list(&call->answer, "partitions", group_partition_columns),
        error);
}
