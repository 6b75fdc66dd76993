/* Decodes JSON objects straight into a batch's columns, adding columns as fields appear. What
 * fits no column goes to the row's `_rest`.
 *
 * A record is decoded into the row after the batch's last, and is then kept or discarded. */
#pragma once

#include "format/columns/batch.h"
#include "format/decode/json_scan.h"
#include "format/decode/rescue_tally.h"
#include "format/decode/run_values.h"
#include "format/decode/typed_json.h"

typedef struct JsonDecoder JsonDecoder;

/* `batch` must outlive the decoder. Between records the caller may replace its rows, but changes
 * its fields only through the decoder. Without `infer` no column is added. */
JsonDecoder *json_decoder_new(Batch *batch, bool infer);
void json_decoder_free(JsonDecoder *decoder);

/* The caller fills this column. A record's field of that name goes to `_rest`. */
void json_decoder_reserve(JsonDecoder *decoder, int32_t field);
/* Fractions for this long column go to `_rest`. */
void json_decoder_keep_type(JsonDecoder *decoder, int32_t field);
/* Turns a long column into a double column. */
void json_decoder_widen(JsonDecoder *decoder, int32_t field, int32_t new_id);

/* Asks for the value at `path` in each record, and returns a handle to get it by. With
 * `stands_in` the path is a reserved column's name, and the value does not go to `_rest`. */
size_t json_decoder_watch(JsonDecoder *decoder, const FieldPath *path, bool stands_in);

typedef enum {
    DECODE_DONE,
    DECODE_NEEDS_ROOM, /* for new columns */
    DECODE_INVALID,    /* with the reason in the error */
} DecodeOutcome;

/* New columns may take `spare_bytes` of memory in all. The batch must have room for a row. */
DecodeOutcome json_decoder_decode(JsonDecoder *decoder, const TypedJson *json, size_t spare_bytes,
                                  Error *error);

/* These are about the record that was just decoded. */

/* NULL if the value is absent or null. */
const JsonValue *json_decoder_watched(JsonDecoder *decoder, size_t watch);
/* Of a value that was watched. */
Meaning json_decoder_meaning(const JsonDecoder *decoder, const JsonValue *value);
/* Sends a value that stands in to `_rest` after all, because its column does not hold all of it. */
void json_decoder_rescue_watched(JsonDecoder *decoder, size_t watch);
/* Null if everything fitted. */
Slice json_decoder_finish_rest(JsonDecoder *decoder);
/* A long column that met a fraction, or FIELD_NONE. Its cell is left empty, so the row
 * cannot be kept: discard it, widen the column or keep its type, and decode the record again. */
int32_t json_decoder_field_to_widen(const JsonDecoder *decoder);
/* Counts the row in. */
void json_decoder_keep(JsonDecoder *decoder);
/* Clears the row, the caller's cells too, and drops the columns that it added. */
void json_decoder_discard(JsonDecoder *decoder);

/* The quick way: decodes records into the rows after the batch's last for as long as every value
 * fits its column as it is, and returns how many. The result is that of a record at a time. The
 * batch must have room for them all, and RUN_SLACK_BYTES must be readable after each text. */
size_t json_decoder_decode_run(JsonDecoder *decoder, const Slice *texts, size_t count);

typedef struct {
    RunMask known;         /* only a record at a time tells what the others have */
    RunMask records;       /* those where the value is a scalar, rather than absent or null */
    const Slice *texts;    /* for each record: the value's content */
    const double *doubles; /* the same, if the value has a double column; or NULL */
} WatchedRun;

WatchedRun json_decoder_watched_run(const JsonDecoder *decoder, size_t watch);
/* Ends every run: counts its first `count` rows in, and clears the decoder's cells in the rest. */
void json_decoder_keep_run(JsonDecoder *decoder, size_t count);

RescueTally *json_decoder_rescues(JsonDecoder *decoder);
