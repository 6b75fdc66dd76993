/* A page of a topic's records. It joins no group and commits nothing. */
#include "app/http/api_handlers.h"
#include "app/service/topic_rows.h"
#include "app/service/topic_use.h"

enum { USUAL_RECORDS = 50 };
#define READ_WAIT_US (100 * US_PER_MS)

typedef struct {
    TopicState topic;
    int64_t *offsets; /* where each partition goes on; negative if it is left out */
} Browsing;

static bool has_more(const Browsing *browsing, int32_t partition) {
    return browsing->offsets[partition] >= 0 &&
           browsing->offsets[partition] < browsing->topic.partitions[partition].end_offset;
}

static bool any_has_more(const Browsing *browsing) {
    bool is_found = false;
    for (int32_t p = 0; p < browsing->topic.partition_count; p++) {
        is_found |= has_more(browsing, p);
    }
    return is_found;
}

static int64_t unread_count(const Browsing *browsing, int32_t partition) {
    return has_more(browsing, partition)
               ? browsing->topic.partitions[partition].end_offset - browsing->offsets[partition]
               : 0;
}

static int64_t count_up_to(const Browsing *browsing, int64_t share) {
    int64_t count = 0;
    for (int32_t p = 0; p < browsing->topic.partition_count; p++) {
        count += MIN_OF(unread_count(browsing, p), share);
    }
    return count;
}

/* Moves the offsets on until `count` are left, shared as evenly as the partitions allow. */
static void skip_to_last(Browsing *browsing, int64_t count) {
    int64_t share = 0;
    for (int64_t step = INT64_C(1) << 30; step > 0; step /= 2) {
        share += count_up_to(browsing, share + step) <= count ? step : 0;
    }
    int64_t spare = count - count_up_to(browsing, share);
    for (int32_t p = 0; p < browsing->topic.partition_count; p++) {
        int64_t excess = unread_count(browsing, p) - share;
        if (excess > 0) {
            browsing->offsets[p] += excess - (spare-- > 0);
        }
    }
}

static Status find_start(ApiCall *call, Browsing *browsing, Error *error) {
    Stream *stream = call->service->context.stream;
    TopicState *topic = &browsing->topic;
    const char *from = api_text(call, "from");
    StreamPosition position = {0};
    int64_t partition = -1;
    if (from != NULL && position_parse(from, &position, error) != STATUS_OK) {
        return error_prefix(error, "parameter \"from\"");
    }
    if (stream_topic_state(stream, call->name, call->arena, topic, error) != STATUS_OK ||
        api_integer(call, "partition", 0, topic->partition_count - 1, &partition, error) !=
            STATUS_OK) {
        return error->status;
    }
    browsing->offsets = arena_zeroed(call->arena, (size_t)topic->partition_count, sizeof(int64_t));
    if (stream_resolve_position(stream, topic, position, browsing->offsets, error) != STATUS_OK) {
        return error->status;
    }
    for (int32_t p = 0; p < topic->partition_count; p++) {
        browsing->offsets[p] = partition < 0 || partition == p ? browsing->offsets[p] : -1;
    }
    if (from == NULL) {
        skip_to_last(browsing, call->answer.max_rows);
    }
    return STATUS_OK;
}

/* Leaves out what has arrived since the request began. */
static Status put_chunk(Answer *answer, Browsing *browsing, StreamChunk chunk, RowSink sink,
                        Error *error) {
    int64_t end_offset = browsing->topic.partitions[chunk.partition].end_offset;
    while (chunk.record_count > 0 && chunk.records[chunk.record_count - 1].offset >= end_offset) {
        chunk.record_count--;
    }
    int64_t count_before = answer->row_count;
    Status status = record_rows_put(&chunk, sink, error);
    browsing->offsets[chunk.partition] =
        status == STATUS_END ? chunk.records[answer->row_count - count_before].offset
                             : MIN_OF(chunk.next_offset, end_offset);
    return status;
}

static Status put_records(ApiCall *call, Browsing *browsing, Error *error) {
    RowSink sink = answer_list(&call->answer, "records", record_columns);
    StreamReader *reader = NULL;
    if (!any_has_more(browsing)) {
        return STATUS_OK;
    }
    if (stream_reader_open(call->service->context.stream, &browsing->topic, browsing->offsets,
                           &reader, error) != STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    while (status == STATUS_OK && any_has_more(browsing)) {
        StreamChunk chunk;
        status = stream_reader_next(reader, READ_WAIT_US, &chunk, error);
        if (status == STATUS_OK) {
            status = put_chunk(&call->answer, browsing, chunk, sink, error);
        } else if (status == STATUS_END) {
            status = STATUS_OK;
        }
        status = status == STATUS_OK ? api_check_cancelled(call, error) : status;
    }
    stream_reader_close(reader);
    return status;
}

Status api_get_records(ApiCall *call, Error *error) {
    static const char *const names[] = {"partition", "start_offset", "end_offset", "next_offset"};
    Browsing browsing;
    if (api_read_timeout(call, &call->timeout_us, error) != STATUS_OK ||
        api_limit_rows(call, USUAL_RECORDS, error) != STATUS_OK) {
        return error->status;
    }
    Status status = find_start(call, &browsing, error);
    status = status == STATUS_OK
                 ? answer_end_list(&call->answer, put_records(call, &browsing, error))
                 : status;
    if (status != STATUS_OK) {
        return status;
    }
    Section places = {.columns = names, .column_count = COUNT_OF(names)};
    for (int32_t p = 0; p < browsing.topic.partition_count; p++) {
        const PartitionRange *range = &browsing.topic.partitions[p];
        if (browsing.offsets[p] >= 0) {
            section_add_row(&places,
                            (Cell[]){cell_integer(p), cell_integer(range->start_offset),
                                     cell_integer(range->end_offset),
                                     cell_integer(browsing.offsets[p])},
                            call->arena);
        }
    }
    answer_add(&call->answer, "partitions", section_json(&places, call->arena));
    return STATUS_OK;
}
