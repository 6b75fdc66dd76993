#include "jobs/rows/row_builder.h"

#include <stdlib.h>

#include "base/map.h"
#include "jobs/rows/attributes.h"
#include "jobs/rows/framed_reader.h"
#include "jobs/rows/record_limits.h"
#include "jobs/rows/table_schema.h"
#include "jobs/sql/rules.h"
#include "table/part/sorted_rows.h"

enum {
    LEAST_ROW_GROWTH = 64,
    DOUBLING_ROWS = 8192, /* past this, small steps let the rows fill the budget */
    BYTES_PER_DAY = 1024, /* each becomes a part, which its flush keeps notes on */
    LEAST_RUN_RECORDS = 4,
    LONGEST_RUN_PAUSE = 255, /* in records */
};

/* The positions of the columns that every table has. */
typedef struct {
    int32_t partition;
    int32_t offset;
    int32_t timestamp;
    int32_t key;
    int32_t headers;
    int32_t rest;
    int32_t value; /* FIELD_NONE if values are not kept */
} RecordFields;

struct RowBuilder {
    const TableDefinition *definition;
    Batch batch;
    RecordFields fields;
    FramedReader framed;
    TypedJson json; /* the value of the record in hand */
    JsonDecoder *decoder;
    AttributeReader *attributes;
    RuleSet *rules;     /* NULL if there are none */
    size_t bound_count; /* of fields, when the rules were last bound; 0 if they have changed */
    Buffer headers_json;
    int32_t field_to_widen;
    size_t run_length;
    size_t run_pause;
    size_t run_pause_left;

    Map days;
    int64_t *day_list; /* as many as `days` has */
    size_t day_capacity;
    int64_t last_day_start_us;
    size_t allowance_bytes;
    size_t spare_bytes; /* an underestimate, so that memory is measured only now and then */
    size_t wanted_bytes;
};

static RecordFields find_record_fields(const Schema *schema, const TableDefinition *definition) {
    return (RecordFields){
        .partition = schema_find_path(schema, COLUMN_NAME_PARTITION),
        .offset = schema_find_path(schema, COLUMN_NAME_OFFSET),
        .timestamp = schema_find_path(schema, COLUMN_NAME_TIMESTAMP),
        .key = schema_find_path(schema, COLUMN_NAME_KEY),
        .headers = schema_find_path(schema, COLUMN_NAME_HEADERS),
        .rest = schema_find_path(schema, COLUMN_NAME_REST),
        .value = table_keeps_values(definition) ? schema_find_path(schema, COLUMN_NAME_VALUE)
                                                : FIELD_NONE,
    };
}

Status row_builder_new(const TableDefinition *definition, const Schema *schema,
                       RowBuilder **builder, Error *error) {
    Schema complete = schema_copy(schema);
    if (table_schema_complete(&complete, definition, error) != STATUS_OK) {
        schema_free(&complete);
        return error->status;
    }
    RowBuilder *made = memory_zeroed(1, sizeof *made);
    made->definition = definition;
    made->run_length = LEAST_RUN_RECORDS;
    made->batch = batch_new(&complete);
    made->fields = find_record_fields(&complete, definition);
    made->decoder = json_decoder_new(&made->batch, definition->infer);
    for (size_t i = 0; i < definition->column_count; i++) {
        json_decoder_keep_type(made->decoder,
                               schema_find_path(&complete, definition->columns[i].path));
    }
    schema_free(&complete);
    Status status = attribute_reader_new(&definition->index, &made->batch, made->decoder,
                                         &made->attributes, error);
    if (status == STATUS_OK && definition->reject_rule_count > 0) {
        status = rule_set_new(definition, &made->rules, error);
    }
    if (status != STATUS_OK) {
        row_builder_free(made);
        return status;
    }
    *builder = made;
    return STATUS_OK;
}

void row_builder_free(RowBuilder *builder) {
    if (builder == NULL) {
        return;
    }
    if (builder->rules != NULL) {
        rule_set_free(builder->rules);
    }
    attribute_reader_free(builder->attributes);
    json_decoder_free(builder->decoder);
    framed_reader_free(&builder->framed);
    batch_free(&builder->batch);
    buffer_free(&builder->headers_json);
    map_free(&builder->days);
    free(builder->day_list);
    free(builder);
}

size_t row_builder_used_bytes(const RowBuilder *builder) {
    const Batch *batch = &builder->batch;
    return batch_memory_bytes(batch) + batch->row_capacity * SORT_BYTES_PER_ROW +
           builder->days.count * BYTES_PER_DAY;
}

/* About the most that a record adds to the strings: a short value's bookkeeping can outweigh its
 * text, and a kept value is there twice. */
static size_t string_bytes_for(const Record *record, Slice text) {
    return 2 * text.size + MAX_OF(text.size, record->value.size) + 2 * record->key.size +
           RECORD_HEADERS_JSON_GROWTH * record->headers.size;
}

static RowOutcome ask_for_room(RowBuilder *builder, size_t needed_bytes) {
    builder->wanted_bytes = needed_bytes + MAX_OF(needed_bytes / 8, 64 * KIB);
    return ROW_NEEDS_ROOM;
}

static size_t row_growth(const RowBuilder *builder) {
    size_t capacity = builder->batch.row_capacity;
    return MAX_OF(capacity < DOUBLING_ROWS ? capacity : capacity / 8, LEAST_ROW_GROWTH);
}

/* Measures the memory in use, and adds room for rows if there is none. */
static bool make_room(RowBuilder *builder, size_t string_bytes) {
    Batch *batch = &builder->batch;
    size_t added_rows = batch->row_count < batch->row_capacity ? 0 : row_growth(builder);
    size_t taken_bytes = row_builder_used_bytes(builder) +
                         added_rows * (batch_row_bytes(batch) + SORT_BYTES_PER_ROW);
    if (taken_bytes + string_bytes > builder->allowance_bytes) {
        ask_for_room(builder, taken_bytes + string_bytes);
        return false;
    }
    batch_reserve(batch, batch->row_capacity + added_rows);
    builder->spare_bytes = builder->allowance_bytes - taken_bytes;
    return true;
}

static Status refuse_size(const char *subject, size_t size_bytes, size_t limit_bytes,
                          Error *error) {
    return error_set(error, STATUS_INVALID, "%s %zu bytes, and the limit is %zu", subject,
                     size_bytes, limit_bytes);
}

static inline Status check_record(const Record *record, Error *error) {
    RecordHeader header;
    for (Slice headers = record->headers;
         headers.size > 0 && record_next_header(&headers, &header);) {
        if (slice_is(header.key, HEADER_INPUT_ERROR) && header.value.size > 0) {
            return error_set(error, STATUS_INVALID, "%.*s", SLICE_PRINTF(header.value));
        }
    }
    if (UNLIKELY(record->value.size > ARCHIVE_MAX_RECORD_BYTES)) {
        return refuse_size("the record has", record->value.size, ARCHIVE_MAX_RECORD_BYTES, error);
    }
    if (UNLIKELY(record->key.size > ARCHIVE_MAX_RECORD_BYTES)) {
        return refuse_size("the key has", record->key.size, ARCHIVE_MAX_RECORD_BYTES, error);
    }
    if (UNLIKELY(record->headers.size > ARCHIVE_MAX_HEADERS_BYTES)) {
        return refuse_size("the headers have", record->headers.size, ARCHIVE_MAX_HEADERS_BYTES,
                           error);
    }
    return STATUS_OK;
}

/* For the rows after the batch's last. */
static void fill_record_columns(RowBuilder *builder, int32_t partition, const Record *records,
                                size_t count) {
    Column *columns = builder->batch.columns;
    size_t first_row = builder->batch.row_count;
    const RecordFields *fields = &builder->fields;
    RunMask all = run_mask_below(count);
    run_set_present(all, &columns[fields->partition], first_row);
    run_set_present(all, &columns[fields->offset], first_row);
    int64_t *partitions = columns[fields->partition].integers;
    int64_t *offsets = columns[fields->offset].integers;
    int64_t *timestamps = columns[fields->timestamp].integers;
    uint8_t *has_timestamps = columns[fields->timestamp].present;
    bool keeps_values = fields->value != FIELD_NONE;
    for (size_t row = first_row; row < first_row + count; row++) {
        const Record *record = &records[row - first_row];
        partitions[row] = partition;
        offsets[row] = record->offset;
        has_timestamps[row] = record_time(record, &timestamps[row]);
        if (record->key.data != NULL) {
            column_set_bytes(&columns[fields->key], row, record->key);
        }
        if (record->headers.size > 0) {
            builder->headers_json.size = 0;
            record_append_headers_json(&builder->headers_json, record->headers);
            column_set_bytes(&columns[fields->headers], row, buffer_slice(&builder->headers_json));
        }
        if (keeps_values) {
            column_set_bytes(&columns[fields->value], row, record->value);
        }
    }
}

/* The reason to reject this row, or NULL. */
static inline const char *match_rules(RowBuilder *builder, size_t row, Slice text) {
    const Batch *batch = &builder->batch;
    if (builder->rules == NULL) {
        return NULL;
    }
    if (builder->bound_count != batch->schema.count) {
        rule_set_bind(builder->rules, &batch->schema);
        builder->bound_count = batch->schema.count;
    }
    return rule_set_match(builder->rules, batch, row, text);
}

static void add_day(RowBuilder *builder, int64_t day) {
    builder->last_day_start_us = day * US_PER_DAY;
    if (map_get(&builder->days, slice_of(&day, sizeof day)) != NULL) {
        return;
    }
    builder->day_list =
        memory_grow(builder->day_list, &builder->day_capacity, builder->days.count + 1, sizeof day);
    builder->day_list[builder->days.count] = day;
    map_put(&builder->days, slice_of(&day, sizeof day), builder);
    builder->spare_bytes -= MIN_OF(builder->spare_bytes, BYTES_PER_DAY);
}

static inline void note_day(RowBuilder *builder, int64_t time_us) {
    if (UNLIKELY((uint64_t)(time_us - builder->last_day_start_us) >= US_PER_DAY ||
                 builder->days.count == 0)) {
        add_day(builder, instant_day(time_us));
    }
}

static RowOutcome fill_row(RowBuilder *builder, int32_t partition, const Record *record,
                           Error *error) {
    if (builder->definition->format != RECORD_FORMAT_RAW) {
        DecodeOutcome outcome =
            json_decoder_decode(builder->decoder, &builder->json, builder->spare_bytes, error);
        if (UNLIKELY(outcome != DECODE_DONE)) {
            return outcome == DECODE_INVALID ? ROW_REJECTED : ROW_NEEDS_ROOM;
        }
    }
    int64_t time_us = 0;
    if (attribute_reader_fill(builder->attributes, partition, record, &time_us, error) !=
        STATUS_OK) {
        return ROW_REJECTED;
    }
    fill_record_columns(builder, partition, record, 1);
    size_t row = builder->batch.row_count;
    Slice rest = json_decoder_finish_rest(builder->decoder);
    if (rest.data != NULL) {
        column_set_bytes(&builder->batch.columns[builder->fields.rest], row, rest);
    }
    const char *reason = match_rules(builder, row, builder->json.text);
    if (reason != NULL) {
        error_set(error, STATUS_INVALID, "%s", reason);
        return ROW_REJECTED;
    }
    builder->field_to_widen = json_decoder_field_to_widen(builder->decoder);
    if (UNLIKELY(builder->field_to_widen != FIELD_NONE)) {
        return ROW_NEEDS_WIDENING;
    }
    note_day(builder, time_us);
    return ROW_ADDED;
}

/* As framed_reader_read. JSON needs no schema, so there the framing is only stepped over. */
static Status read_value(RowBuilder *builder, const Record *record, Error *error) {
    RecordFormat format = builder->definition->format;
    if (format == RECORD_FORMAT_AVRO) {
        return framed_reader_read(&builder->framed, record, &builder->json, error);
    }
    Slice text = record->value;
    if (UNLIKELY(format == RECORD_FORMAT_JSON && value_is_framed(text))) {
        text = slice_between(text.data + SCHEMA_ID_NUMBER_BYTES, text.data + text.size);
        JsonCursor cursor = json_cursor(text);
        if (json_peek(&cursor) != '{') {
            return error_set(
                error, STATUS_INVALID,
                "invalid JSON at byte 1: a zero, as in Avro, which needs format: avro");
        }
    }
    builder->json.text = text;
    return STATUS_OK;
}

RowOutcome row_builder_add(RowBuilder *builder, int32_t partition, const Record *record,
                           Error *error) {
    if (UNLIKELY(record->value.data == NULL)) {
        return ROW_TOMBSTONE;
    }
    if (check_record(record, error) != STATUS_OK) {
        return ROW_REJECTED;
    }
    Status status = read_value(builder, record, error);
    if (UNLIKELY(status != STATUS_OK)) {
        return status == STATUS_END ? ROW_NEEDS_SCHEMA : ROW_REJECTED;
    }
    Batch *batch = &builder->batch;
    size_t string_bytes = string_bytes_for(record, builder->json.text);
    if (UNLIKELY(batch->row_count == batch->row_capacity || builder->spare_bytes < string_bytes) &&
        !make_room(builder, string_bytes)) {
        return ROW_NEEDS_ROOM;
    }
    builder->spare_bytes -= string_bytes;

    size_t fields_before = batch->schema.count;
    RowOutcome outcome = fill_row(builder, partition, record, error);
    if (UNLIKELY(batch->schema.count != fields_before)) {
        builder->spare_bytes = 0;
        builder->bound_count = 0;
    }
    if (LIKELY(outcome == ROW_ADDED)) {
        json_decoder_keep(builder->decoder);
        return outcome;
    }
    if (outcome == ROW_NEEDS_ROOM) {
        builder->spare_bytes = 0;
        ask_for_room(builder, row_builder_used_bytes(builder) + string_bytes +
                                  column_row_bytes(COLUMN_LONG) * batch->row_capacity);
    }
    json_decoder_discard(builder->decoder);
    return outcome;
}

/* Takes the texts of as many records as a run may have, and the memory for their strings. */
static size_t choose_run(RowBuilder *builder, const StreamChunk *chunk, size_t first,
                         Slice *texts) {
    const Batch *batch = &builder->batch;
    size_t most = MIN_OF(chunk->record_count - first, batch->row_capacity - batch->row_count);
    most = MIN_OF(most, builder->run_length);
    size_t spare_bytes = builder->spare_bytes;
    size_t count = 0;
    for (Error ignored; count < most; count++) {
        const Record *record = &chunk->records[first + count];
        Slice text = record->value;
        size_t string_bytes = string_bytes_for(record, text);
        if (text.data == NULL || chunk->bytes_end - (text.data + text.size) < RUN_SLACK_BYTES ||
            string_bytes > spare_bytes || check_record(record, &ignored) != STATUS_OK) {
            break;
        }
        spare_bytes -= string_bytes;
        texts[count] = text;
    }
    builder->spare_bytes = spare_bytes;
    return count;
}

/* Returns how many of the records became rows. */
static size_t fill_run(RowBuilder *builder, int32_t partition, const Record *records,
                       const Slice *texts, size_t count) {
    Batch *batch = &builder->batch;
    size_t decoded = json_decoder_decode_run(builder->decoder, texts, count);
    size_t filled = attribute_reader_fill_run(builder->attributes, partition, records, decoded);
    fill_record_columns(builder, partition, records, filled);
    const int64_t *times =
        batch->columns[attribute_reader_time_field(builder->attributes)].integers;
    size_t row = batch->row_count;
    size_t kept = 0;
    for (; kept < filled && match_rules(builder, row + kept, texts[kept]) == NULL; kept++) {
        note_day(builder, times[row + kept]);
    }
    for (size_t field = 0; kept < decoded && field < batch->schema.count; field++) {
        memset(batch->columns[field].present + row + kept, 0, decoded - kept);
    }
    json_decoder_keep_run(builder->decoder, kept);
    return kept;
}

/* Work past the record that ends a run is wasted. So runs shrink to what the records allow, and
 * where they allow none, are tried ever more rarely. */
static void adapt_runs(RowBuilder *builder, size_t tried, size_t kept) {
    if (kept == tried) {
        builder->run_length = MIN_OF(2 * builder->run_length, RUN_MAX_RECORDS);
    } else {
        builder->run_length = MAX_OF(kept, LEAST_RUN_RECORDS);
    }
    bool is_wasted = kept < MIN_OF(tried, LEAST_RUN_RECORDS);
    builder->run_pause = is_wasted ? MIN_OF(2 * builder->run_pause + 1, LONGEST_RUN_PAUSE) : 0;
    builder->run_pause_left = builder->run_pause;
}

size_t row_builder_add_run(RowBuilder *builder, const StreamChunk *chunk, size_t first) {
    if (builder->run_pause_left > 0 || builder->definition->format != RECORD_FORMAT_JSON) {
        builder->run_pause_left -= builder->run_pause_left > 0;
        return 0;
    }
    Slice texts[RUN_MAX_RECORDS];
    size_t next = first;
    for (size_t tried = 0; (tried = choose_run(builder, chunk, next, texts)) > 0;) {
        size_t kept = fill_run(builder, chunk->partition, &chunk->records[next], texts, tried);
        adapt_runs(builder, tried, kept);
        next += kept;
        if (kept < tried) {
            break;
        }
    }
    return next - first;
}

Batch *row_builder_batch(RowBuilder *builder) {
    return &builder->batch;
}

const int64_t *row_builder_days(const RowBuilder *builder, size_t *count) {
    *count = builder->days.count;
    return builder->day_list;
}

Batch row_builder_take(RowBuilder *builder) {
    Batch taken = builder->batch;
    builder->batch = batch_new(&taken.schema);
    map_free(&builder->days);
    row_builder_set_allowance(builder, 0);
    return taken;
}

RescueTally *row_builder_rescues(RowBuilder *builder) {
    return json_decoder_rescues(builder->decoder);
}

const char *row_builder_missing_rule_column(const RowBuilder *builder, size_t index) {
    if (builder->rules == NULL) {
        return NULL;
    }
    rule_set_bind(builder->rules, &builder->batch.schema);
    return rule_set_missing_column(builder->rules, index);
}

void row_builder_set_allowance(RowBuilder *builder, size_t allowance_bytes) {
    builder->allowance_bytes = allowance_bytes;
    builder->spare_bytes = 0;
}

size_t row_builder_wanted_bytes(const RowBuilder *builder) {
    return builder->wanted_bytes;
}

int32_t row_builder_field_to_widen(const RowBuilder *builder) {
    return builder->field_to_widen;
}

void row_builder_widen(RowBuilder *builder, int32_t field, int32_t new_id) {
    json_decoder_widen(builder->decoder, field, new_id);
    builder->bound_count = 0;
}

void row_builder_keep_type(RowBuilder *builder, int32_t field) {
    json_decoder_keep_type(builder->decoder, field);
}

Status row_builder_fetch_schema(RowBuilder *builder, SchemaRegistry *registry, Error *error) {
    return framed_reader_fetch(&builder->framed, registry, error);
}
