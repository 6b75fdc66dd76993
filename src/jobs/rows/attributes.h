/* Fills a row's index attributes from its record. */
#pragma once

#include "config/table_definition.h"
#include "format/decode/json_decoder.h"
#include "stream/wire/record.h"

enum { ATTRIBUTE_MAX_STRING_BYTES = 1024 };

typedef struct AttributeReader AttributeReader;

/* Reserves the attributes' columns in `decoder` and watches their sources. All three arguments
 * must outlive the reader. */
MUST_CHECK Status attribute_reader_new(const TableIndex *index, Batch *batch, JsonDecoder *decoder,
                                       AttributeReader **reader, Error *error);
/* Accepts NULL. */
void attribute_reader_free(AttributeReader *reader);

/* Fills the row after the batch's last, and gives its event time. STATUS_INVALID, with the reason,
 * if the record must be rejected. */
MUST_CHECK Status attribute_reader_fill(AttributeReader *reader, int32_t partition,
                                        const Record *record, int64_t *time_us, Error *error);

/* The same for a run that was just decoded. Returns how many of its first `count` records need no
 * more than that, and may leave cells filled in the rows of the others. */
size_t attribute_reader_fill_run(AttributeReader *reader, int32_t partition, const Record *records,
                                 size_t count);
/* The column of event times. */
int32_t attribute_reader_time_field(const AttributeReader *reader);

/* False if the record has no timestamp, or one that is no instant. */
static inline bool record_time(const Record *record, int64_t *time_us) {
    if (record->timestamp_ms < 0 || record->timestamp_ms > INSTANT_MAX_US / US_PER_MS) {
        return false;
    }
    *time_us = record->timestamp_ms * US_PER_MS;
    return true;
}
