#include "jobs/archive/restore.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/record_json.h"
#include "jobs/archive/restore_topic.h"
#include "jobs/archive/row_json.h"
#include "jobs/query/query.h"
#include "jobs/rows/framed_reader.h"

enum { RECORDS_PER_REPORT = 1024 };

/* A row is sorted as this, followed by its key, headers and value. The first three are big-endian,
 * so that byte order is the order of sending. */
typedef struct {
    uint64_t incarnation_rank;
    uint64_t offset;
    uint64_t partition;
    int64_t timestamp_ms;
    int64_t key_bytes; /* -1 for null */
    uint64_t headers_bytes;
} Prefix;

struct Restore {
    const ArchiveContext *context;
    const Table *table;
    RestoreOptions options;
    Query *query;
    bool has_row;
    RestorePlan plan;
    int64_t began_ms;

    Uuid *incarnations; /* oldest first */
    size_t incarnation_count;
    size_t incarnation_capacity;
    RowJson *json; /* made at the first row, as are these positions */
    struct {
        int32_t partition, offset, timestamp, key, headers, value;
    } fields;
    RecordHeader *headers; /* of the record in hand */
    size_t header_capacity;
    Arena arena;
};

/* One that is not known yet has been archived since the ledger was read, and so is the newest. */
static size_t rank_of(Restore *restore, Uuid incarnation) {
    for (size_t i = 0; i < restore->incarnation_count; i++) {
        if (uuid_equal(restore->incarnations[i], incarnation)) {
            return i;
        }
    }
    restore->incarnations =
        arena_grow(&restore->arena, restore->incarnations, &restore->incarnation_capacity,
                   restore->incarnation_count + 1, sizeof incarnation);
    restore->incarnations[restore->incarnation_count] = incarnation;
    return restore->incarnation_count++;
}

static Status meet_schema(Restore *restore, const Schema *schema, Error *error) {
    restore->fields.partition = schema_find_path(schema, COLUMN_NAME_PARTITION);
    restore->fields.offset = schema_find_path(schema, COLUMN_NAME_OFFSET);
    restore->fields.timestamp = schema_find_path(schema, COLUMN_NAME_TIMESTAMP);
    restore->fields.key = schema_find_path(schema, COLUMN_NAME_KEY);
    restore->fields.headers = schema_find_path(schema, COLUMN_NAME_HEADERS);
    restore->fields.value = schema_find_path(schema, COLUMN_NAME_VALUE);
    return row_json_new(&restore->table->definition, schema, &restore->json, error);
}

/* Valid until the next call, and while `encoded` is. */
static OutgoingRecord decode(Restore *restore, Slice encoded) {
    Prefix prefix;
    memcpy(&prefix, encoded.data, sizeof prefix);
    const uint8_t *key = encoded.data + sizeof prefix;
    Slice headers = slice_of(key + MAX_OF(prefix.key_bytes, 0), prefix.headers_bytes);
    OutgoingRecord record = {
        .key = prefix.key_bytes < 0 ? (Slice){0} : slice_between(key, headers.data),
        .value = slice_between(headers.data + headers.size, encoded.data + encoded.size),
        .timestamp_ms = prefix.timestamp_ms,
        .has_partition = true,
        .partition = (int32_t)be64toh(prefix.partition)};
    for (RecordHeader header; record_next_header(&headers, &header);) {
        /* It would tell readers that the JSON is Avro. */
        if (restore->options.as_json && slice_is(header.key, HEADER_SCHEMA_ID)) {
            continue;
        }
        restore->headers = memory_grow(restore->headers, &restore->header_capacity,
                                       record.header_count + 1, sizeof header);
        restore->headers[record.header_count++] = header;
    }
    record.headers = restore->headers;
    return record;
}

static bool has_cell(const Batch *batch, int32_t field, size_t row) {
    return field != FIELD_NONE && batch->columns[field].present[row];
}

static Status append_contents(Restore *restore, const Batch *batch, size_t row, Prefix *prefix,
                              Buffer *out, Error *error) {
    const Column *columns = batch->columns;
    if (has_cell(batch, restore->fields.key, row)) {
        Slice key = column_bytes(&columns[restore->fields.key], row);
        prefix->key_bytes = (int64_t)key.size;
        buffer_append_slice(out, key);
    }
    size_t size_before = out->size;
    JsonValue headers;
    if (has_cell(batch, restore->fields.headers, row) &&
        (json_validate(column_bytes(&columns[restore->fields.headers], row), &headers, error) !=
             STATUS_OK ||
         !record_json_read_headers(&headers, out))) {
        return error_set(error, STATUS_CORRUPT,
                         "its " COLUMN_NAME_HEADERS " are not a list of headers");
    }
    prefix->headers_bytes = out->size - size_before;
    bool as_json = restore->options.as_json;
    if (!as_json && has_cell(batch, restore->fields.value, row)) {
        buffer_append_slice(out, column_bytes(&columns[restore->fields.value], row));
        return STATUS_OK;
    }
    if (!as_json && restore->table->definition.format == RECORD_FORMAT_AVRO) {
        error_set(error, STATUS_USAGE,
                  "it was archived without keep_raw, and Avro cannot be rebuilt from columns");
        return error_hint(error, "--json sends the values as JSON, and --where "
                                 "\"_value IS NOT NULL\" restores rows archived under keep_raw");
    }
    return row_json_append(restore->json, batch, row, out, error);
}

static Status encode(void *context, const Part *part, const Batch *batch, size_t row, Buffer *out,
                     Error *error) {
    Restore *restore = context;
    if (restore->json == NULL && meet_schema(restore, &batch->schema, error) != STATUS_OK) {
        return error->status;
    }
    int64_t partition = batch->columns[restore->fields.partition].integers[row];
    int64_t offset = batch->columns[restore->fields.offset].integers[row];
    Prefix prefix = {.incarnation_rank = htobe64(rank_of(restore, part->sources[0].incarnation)),
                     .offset = htobe64((uint64_t)offset),
                     .partition = htobe64((uint64_t)partition),
                     .timestamp_ms = -1,
                     .key_bytes = -1};
    if (has_cell(batch, restore->fields.timestamp, row)) {
        /* To a producer 0 means now. */
        prefix.timestamp_ms =
            MAX_OF(batch->columns[restore->fields.timestamp].integers[row] / US_PER_MS, 1);
    }
    buffer_append(out, &prefix, sizeof prefix);
    if (append_contents(restore, batch, row, &prefix, out, error) != STATUS_OK) {
        return error_prefix(error,
                            "the row of partition %" PRId64 " at offset %" PRId64 " in part %s",
                            partition, offset, part->path);
    }
    memcpy(out->data, &prefix, sizeof prefix);

    OutgoingRecord record = decode(restore, buffer_slice(out));
    RestorePlan *plan = &restore->plan;
    plan->record_count++;
    plan->partition_count = MAX_OF(plan->partition_count, record.partition + 1);
    if (record.timestamp_ms > 0) {
        plan->greatest_age_ms =
            MAX_OF(plan->greatest_age_ms, restore->began_ms - record.timestamp_ms);
    }
    plan->largest_bytes = MAX_OF(plan->largest_bytes, stream_producer_record_bytes(&record));
    return STATUS_OK;
}

static bool should_stop(void *context) {
    const Restore *restore = context;
    return restore->options.is_cancelled != NULL && restore->options.is_cancelled();
}

static Status advance(Restore *restore, Error *error) {
    Status status = query_next(restore->query, error);
    restore->has_row = status == STATUS_OK;
    return status == STATUS_END ? STATUS_OK : status;
}

static Status read_and_sort(Restore *restore, Error *error) {
    const ArchiveContext *context = restore->context;
    LedgerSpanList spans;
    if (catalog_load_ledger(context->catalog, restore->table->id, &restore->arena, &spans, error) !=
        STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < spans.count; i++) {
        rank_of(restore, spans.items[i].incarnation);
    }
    QueryContext tables = {.catalog = context->catalog,
                           .store = context->store,
                           .project = restore->table->definition.project,
                           .is_cancelled = should_stop,
                           .argument = restore};
    if (query_open_encoded(&tables, restore->table, restore->options.where,
                           (RowEncoder){encode, restore}, &restore->query, error) != STATUS_OK) {
        return error->status;
    }
    return advance(restore, error);
}

Status restore_open(const ArchiveContext *context, const Table *table, RestoreOptions options,
                    Restore **restore, Error *error) {
    if (options.as_json && table->definition.format == RECORD_FORMAT_RAW) {
        return error_set(error, STATUS_USAGE,
                         "table \"%s\" has format raw, so it has no columns to make JSON of",
                         table->definition.name);
    }
    Restore *opened = memory_zeroed(1, sizeof *opened);
    *opened = (Restore){.context = context,
                        .table = table,
                        .options = options,
                        .began_ms = clock_wall_us() / US_PER_MS};
    if (read_and_sort(opened, error) != STATUS_OK) {
        restore_close(opened);
        return error->status;
    }
    *restore = opened;
    return STATUS_OK;
}

void restore_close(Restore *restore) {
    if (restore == NULL) {
        return;
    }
    query_close(restore->query);
    row_json_free(restore->json);
    free(restore->headers);
    arena_free(&restore->arena);
    free(restore);
}

RestorePlan restore_plan(const Restore *restore) {
    return restore->plan;
}

Status restore_create_topic(Restore *restore, const char *topic, bool *was_created, Error *error) {
    RestoreTopic target = {restore->context->stream, topic, &restore->plan, &restore->arena};
    return restore_topic_create(&target, restore->table->definition.topic, was_created, error);
}

static Status send_all(Restore *restore, StreamProducer *producer, ArchiveProgress progress,
                       Error *error) {
    for (int64_t sent = 0; restore->has_row; sent++) {
        if (sent % RECORDS_PER_REPORT == 0 && progress.report != NULL &&
            !progress.report(progress.context, sent, restore->plan.record_count)) {
            return error_set(error, STATUS_CANCELLED, "interrupted");
        }
        OutgoingRecord record = decode(restore, query_values(restore->query)[0].bytes);
        if (fault_check("restore.record", restore->table->definition.name, error) != STATUS_OK ||
            stream_producer_send(producer, &record, error) != STATUS_OK ||
            advance(restore, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

Status restore_send(Restore *restore, const char *topic, ArchiveProgress progress,
                    ProducerTotals *totals, Error *error) {
    *totals = (ProducerTotals){0};
    ProducerOptions options = {
        .topic = topic, .is_gapless = true, .is_cancelled = restore->options.is_cancelled};
    StreamProducer *producer = NULL;
    RestoreTopic target = {restore->context->stream, topic, &restore->plan, &restore->arena};
    if (restore_topic_check(&target, error) != STATUS_OK ||
        stream_producer_open(restore->context->stream, &options, &producer, error) != STATUS_OK) {
        return error->status;
    }
    Status status = send_all(restore, producer, progress, error);
    Error later;
    Status flushed = stream_producer_flush(producer, totals, status == STATUS_OK ? error : &later);
    stream_producer_close(producer);
    if (totals->acknowledged + totals->unconfirmed > 0) {
        logging_audit("restore",
                      "restored %" PRId64 " of %" PRId64 " rows of table \"%s\" to topic \"%s\"",
                      totals->acknowledged, restore->plan.record_count,
                      restore->table->definition.name, topic);
    }
    return status != STATUS_OK ? status : flushed;
}
