#include "jobs/rows/attributes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "format/decode/cell.h"
#include "table/part/tile.h"

typedef struct {
    const Attribute *attribute;
    int32_t field;
    bool is_from_record; /* its timestamp, key or partition, rather than its value */
    size_t watch;        /* for a heretile, of the latitude */
    size_t lon_watch;
} Source;

struct AttributeReader {
    Batch *batch;
    JsonDecoder *decoder;
    Source sources[INDEX_MAX_ATTRIBUTES];
    size_t count;
    InstantParser *times;
    InstantParser *typed_times; /* these have one spelling, and at most lack a zone */
    Buffer scratch;
    Arena arena;
};

static Status watch_field(AttributeReader *reader, const Attribute *attribute, const char *field,
                          size_t *watch, Error *error) {
    FieldPath path;
    if (field_path_parse(field, &reader->arena, &path, error) != STATUS_OK) {
        return error->status;
    }
    bool stands_in = attribute->type != ATTRIBUTE_HERETILE && path.step_count == 1 &&
                     strcmp(field, attribute->name) == 0;
    *watch = json_decoder_watch(reader->decoder, &path, stands_in);
    return STATUS_OK;
}

static bool is_from_record(const Attribute *attribute) {
    const char *field = attribute->field;
    return (attribute->type == ATTRIBUTE_TIMEWINDOW &&
            strcmp(field, FIELD_RECORD_TIMESTAMP) == 0) ||
           (attribute->type == ATTRIBUTE_STRING && strcmp(field, FIELD_RECORD_KEY) == 0) ||
           (attribute->type == ATTRIBUTE_INT && strcmp(field, FIELD_RECORD_PARTITION) == 0);
}

static Status add_source(AttributeReader *reader, const Attribute *attribute, Error *error) {
    Source *source = &reader->sources[reader->count++];
    *source = (Source){.attribute = attribute,
                       .field = schema_find_path(&reader->batch->schema, attribute->name),
                       .is_from_record = is_from_record(attribute)};
    json_decoder_reserve(reader->decoder, source->field);
    if (source->is_from_record) {
        return STATUS_OK;
    }
    if (attribute->type != ATTRIBUTE_HERETILE) {
        return watch_field(reader, attribute, attribute->field, &source->watch, error);
    }
    if (watch_field(reader, attribute, attribute->lat, &source->watch, error) != STATUS_OK) {
        return error->status;
    }
    return watch_field(reader, attribute, attribute->lon, &source->lon_watch, error);
}

Status attribute_reader_new(const TableIndex *index, Batch *batch, JsonDecoder *decoder,
                            AttributeReader **reader, Error *error) {
    AttributeReader *made = memory_zeroed(1, sizeof *made);
    made->batch = batch;
    made->decoder = decoder;
    Status status = instant_parser_new(&index->attributes[0].spelling, &made->times, error);
    if (status == STATUS_OK) {
        TimeSpelling typed = {.zone = index->attributes[0].spelling.zone};
        status = instant_parser_new(&typed, &made->typed_times, error);
    }
    for (size_t i = 0; i < index->count && status == STATUS_OK; i++) {
        status = add_source(made, &index->attributes[i], error);
    }
    if (status != STATUS_OK) {
        attribute_reader_free(made);
        return status;
    }
    *reader = made;
    return STATUS_OK;
}

void attribute_reader_free(AttributeReader *reader) {
    if (reader == NULL) {
        return;
    }
    instant_parser_free(reader->times);
    instant_parser_free(reader->typed_times);
    buffer_free(&reader->scratch);
    arena_free(&reader->arena);
    free(reader);
}

__attribute__((cold)) static Status refuse_value(const char *field, const JsonValue *value,
                                                 const char *problem, Error *error) {
    return error_set(error, STATUS_INVALID, "field \"%s\" is %s, which %s", field,
                     text_excerpt(value->text).text, problem);
}

static Status parse_time(AttributeReader *reader, const Source *source, int64_t *time_us,
                         Error *error) {
    const char *field = source->attribute->field;
    const JsonValue *value = json_decoder_watched(reader->decoder, source->watch);
    if (value == NULL) {
        return error_set(error, STATUS_INVALID, "no event time: field \"%s\" is missing or null",
                         field);
    }
    bool is_typed = json_decoder_meaning(reader->decoder, value) == MEANING_TIME;
    switch (instant_parse(is_typed ? reader->typed_times : reader->times,
                          json_value_content(value, &reader->scratch), time_us)) {
    case INSTANT_EXACT:
        return STATUS_OK;
    case INSTANT_TRUNCATED:
        json_decoder_rescue_watched(reader->decoder, source->watch);
        return STATUS_OK;
    case INSTANT_AMBIGUOUS:
        return refuse_value(field, value,
                            "could have the day or the month first; give the timewindow a format",
                            error);
    case INSTANT_OUT_OF_RANGE:
        return refuse_value(field, value, "is not a time in the years 1 to 9999", error);
    default:
        return refuse_value(field, value, "is not a time", error);
    }
}

/* Measured from the record's own timestamp, so that reading it again later gives the same answer.
 */
static inline Status check_time_limits(const Attribute *window, const Record *record,
                                       int64_t time_us, Error *error) {
    int64_t sent_us = 0;
    if ((window->max_past_us == 0 && window->max_future_us == 0) ||
        !record_time(record, &sent_us)) {
        return STATUS_OK;
    }
    bool is_too_old = window->max_past_us != 0 && sent_us - time_us > window->max_past_us;
    bool is_too_new = window->max_future_us != 0 && time_us - sent_us > window->max_future_us;
    if (!is_too_old && !is_too_new) {
        return STATUS_OK;
    }
    return error_set(
        error, STATUS_INVALID, "event time %s is more than %s the record's timestamp %s",
        instant_text(time_us).text, is_too_old ? "max_past before" : "max_future after",
        instant_text(sent_us).text);
}

static Status read_time(AttributeReader *reader, const Record *record, int64_t *time_us,
                        Error *error) {
    const Source *source = &reader->sources[0];
    if (source->is_from_record) {
        if (record_time(record, time_us)) {
            return STATUS_OK;
        }
        return error_set(error, STATUS_INVALID, "no event time: the record's timestamp is %" PRId64,
                         record->timestamp_ms);
    }
    if (parse_time(reader, source, time_us, error) != STATUS_OK) {
        return error->status;
    }
    return check_time_limits(source->attribute, record, *time_us, error);
}

/* A coordinate with more digits than a double holds still has a tile. */
static bool read_degrees(const JsonValue *value, double limit, Buffer *scratch, double *degrees) {
    JsonNumber number;
    Slice text;
    if (LIKELY(value->kind == JSON_KIND_NUMBER)) {
        (void)json_number_to_double(&value->number, value->text, degrees);
    } else if (json_value_number(value, scratch, &number, &text)) {
        (void)json_number_to_double(&number, text, degrees);
    } else {
        return false;
    }
    return *degrees >= -limit && *degrees <= limit;
}

static Status fill_tile(AttributeReader *reader, const Source *source, Column *column,
                        Error *error) {
    const Attribute *tile = source->attribute;
    const JsonValue *lat = json_decoder_watched(reader->decoder, source->watch);
    const JsonValue *lon = json_decoder_watched(reader->decoder, source->lon_watch);
    double lat_degrees = 0;
    double lon_degrees = 0;
    if (lat != NULL && !read_degrees(lat, 90, &reader->scratch, &lat_degrees)) {
        return refuse_value(tile->lat, lat, "is not a latitude from -90 to 90", error);
    }
    if (lon != NULL && !read_degrees(lon, 180, &reader->scratch, &lon_degrees)) {
        return refuse_value(tile->lon, lon, "is not a longitude from -180 to 180", error);
    }
    if (lat != NULL && lon != NULL) {
        column_set_integer(column, reader->batch->row_count,
                           tile_id(lat_degrees, lon_degrees, tile->zoom));
    }
    return STATUS_OK;
}

static Status fill_string(const Source *source, Slice text, Column *column, size_t row,
                          Error *error) {
    if (text.size > ATTRIBUTE_MAX_STRING_BYTES) {
        return error_set(error, STATUS_INVALID,
                         "field \"%s\" has %zu bytes, and the limit for a string attribute is %d",
                         source->attribute->field, text.size, ATTRIBUTE_MAX_STRING_BYTES);
    }
    column->strings.must_be_unique = true;
    column_set_bytes(column, row, text);
    return STATUS_OK;
}

static Status fill_from_record(const Source *source, int32_t partition, Slice key, Column *column,
                               size_t row, Error *error) {
    if (source->attribute->type == ATTRIBUTE_INT) {
        column_set_integer(column, row, partition);
        return STATUS_OK;
    }
    if (key.data == NULL) {
        return STATUS_OK;
    }
    if (!utf8_is_valid(key)) {
        return error_set(error, STATUS_INVALID,
                         "the record's key is not UTF-8, so it is no string attribute");
    }
    return fill_string(source, key, column, row, error);
}

static Status fill_from_value(AttributeReader *reader, const Source *source, Column *column,
                              Error *error) {
    const char *field = source->attribute->field;
    const JsonValue *value = json_decoder_watched(reader->decoder, source->watch);
    if (value == NULL) {
        return STATUS_OK;
    }
    size_t row = reader->batch->row_count;
    if (source->attribute->type == ATTRIBUTE_INT) {
        if (cell_store(column, COLUMN_LONG, row, value, &reader->scratch) == CELL_STORED) {
            return STATUS_OK;
        }
        return refuse_value(field, value, "is not a 64-bit integer", error);
    }
    Slice text = json_value_content(value, &reader->scratch);
    if (source->attribute->type == ATTRIBUTE_BOOL) {
        if (!slice_is(text, "true") && !slice_is(text, "false")) {
            return refuse_value(field, value, "is not true or false", error);
        }
        column_set_bool(column, row, slice_is(text, "true"));
        return STATUS_OK;
    }
    if (value->kind == JSON_KIND_ARRAY || value->kind == JSON_KIND_OBJECT) {
        return refuse_value(field, value, "is not a string", error);
    }
    return fill_string(source, text, column, row, error);
}

Status attribute_reader_fill(AttributeReader *reader, int32_t partition, const Record *record,
                             int64_t *time_us, Error *error) {
    Batch *batch = reader->batch;
    Status status = read_time(reader, record, time_us, error);
    if (status == STATUS_OK) {
        column_set_integer(&batch->columns[reader->sources[0].field], batch->row_count, *time_us);
    }
    for (size_t i = 1; i < reader->count && status == STATUS_OK; i++) {
        const Source *source = &reader->sources[i];
        Column *column = &batch->columns[source->field];
        if (source->attribute->type == ATTRIBUTE_HERETILE) {
            status = fill_tile(reader, source, column, error);
        } else if (source->is_from_record) {
            status =
                fill_from_record(source, partition, record->key, column, batch->row_count, error);
        } else {
            status = fill_from_value(reader, source, column, error);
        }
    }
    return status;
}

/* Each of these stops at the first record that is not simple, and returns its position. */

static size_t fill_times_of_run(AttributeReader *reader, const Record *records, size_t count) {
    const Source *source = &reader->sources[0];
    Column *column = &reader->batch->columns[source->field];
    int64_t *times = column->integers + reader->batch->row_count;
    size_t done = 0;
    if (source->is_from_record) {
        while (done < count && record_time(&records[done], &times[done])) {
            done++;
        }
    } else {
        WatchedRun values = json_decoder_watched_run(reader->decoder, source->watch);
        Error ignored;
        count = run_mask_span(values.records, count);
        while (done < count &&
               instant_parse(reader->times, values.texts[done], &times[done]) == INSTANT_EXACT &&
               check_time_limits(source->attribute, &records[done], times[done], &ignored) ==
                   STATUS_OK) {
            done++;
        }
    }
    run_set_present(run_mask_below(done), column, reader->batch->row_count);
    return done;
}

static size_t fill_tiles_of_run(AttributeReader *reader, const Source *source, size_t count) {
    Column *column = &reader->batch->columns[source->field];
    size_t first_row = reader->batch->row_count;
    WatchedRun lats = json_decoder_watched_run(reader->decoder, source->watch);
    WatchedRun lons = json_decoder_watched_run(reader->decoder, source->lon_watch);
    RunMask usable = lats.doubles != NULL && lons.doubles != NULL ? lats.records & lons.records : 0;
    RunMask nowhere = lats.known & lons.known & ~(lats.records | lons.records);
    count = run_mask_span(usable | nowhere, count);
    usable &= run_mask_below(count);
    run_set_present(usable, column, first_row);
    while (usable != 0) {
        size_t first = (size_t)__builtin_ctzll(usable);
        size_t length = run_mask_span(usable >> first, count);
        size_t done = tile_ids(lats.doubles + first, lons.doubles + first, length,
                               source->attribute->zoom, column->integers + first_row + first);
        if (done < length) {
            return first + done;
        }
        usable &= ~run_mask_below(first + length);
    }
    return count;
}

static bool fill_scalar(AttributeType type, Slice text, Column *column, size_t row) {
    JsonNumber number;
    if (type == ATTRIBUTE_INT) {
        return json_number_parse(text, &number) &&
               json_number_to_long(&number, &column->integers[row]);
    }
    if (type == ATTRIBUTE_BOOL) {
        column->bools[row] = slice_is(text, "true");
        return column->bools[row] || slice_is(text, "false");
    }
    return text.size <= ATTRIBUTE_MAX_STRING_BYTES;
}

static size_t fill_values_of_run(AttributeReader *reader, const Source *source, size_t count) {
    Column *column = &reader->batch->columns[source->field];
    size_t first_row = reader->batch->row_count;
    AttributeType type = source->attribute->type;
    WatchedRun values = json_decoder_watched_run(reader->decoder, source->watch);
    count = run_mask_span(values.known, count);
    for (RunMask left = values.records & run_mask_below(count); left != 0;) {
        size_t record = run_mask_take(&left);
        if (!fill_scalar(type, values.texts[record], column, first_row + record)) {
            count = record;
            break;
        }
    }
    RunMask filled = values.records & run_mask_below(count);
    run_set_present(filled, column, first_row);
    if (type == ATTRIBUTE_STRING) {
        column->strings.must_be_unique = true;
        run_store_strings(values.texts, filled, column, first_row);
    }
    return count;
}

static size_t fill_from_records_of_run(AttributeReader *reader, const Source *source,
                                       int32_t partition, const Record *records, size_t count) {
    Batch *batch = reader->batch;
    Error ignored;
    size_t done = 0;
    while (done < count &&
           fill_from_record(source, partition, records[done].key, &batch->columns[source->field],
                            batch->row_count + done, &ignored) == STATUS_OK) {
        done++;
    }
    return done;
}

size_t attribute_reader_fill_run(AttributeReader *reader, int32_t partition, const Record *records,
                                 size_t count) {
    count = fill_times_of_run(reader, records, count);
    for (size_t i = 1; i < reader->count; i++) {
        const Source *source = &reader->sources[i];
        if (source->attribute->type == ATTRIBUTE_HERETILE) {
            count = fill_tiles_of_run(reader, source, count);
        } else if (source->is_from_record) {
            count = fill_from_records_of_run(reader, source, partition, records, count);
        } else {
            count = fill_values_of_run(reader, source, count);
        }
    }
    return count;
}

int32_t attribute_reader_time_field(const AttributeReader *reader) {
    return reader->sources[0].field;
}
