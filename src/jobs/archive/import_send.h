/* What `import` and `produce` share: a record of a user's file on its way into a topic. */
#pragma once

#include "config/field_path.h"
#include "format/input/input.h"
#include "jobs/archive/archiver.h"
#include "stream/client/producer.h"

typedef struct {
    StreamProducer *producer;
    const char *file_name;
    int64_t sent;
    int64_t skipped; /* records that were too large */
} ImportSender;

/* The text of the field at `path`, in the record or in `scratch`. Null if the record lacks it or is
 * broken, or the path has no steps. */
Slice import_record_key(const InputRecord *record, const FieldPath *path, Buffer *scratch);
/* What counts against a producer's limit; SIZE_MAX for a record that was too large to read. */
size_t import_record_bytes(const InputRecord *record, Slice key);
/* False for a record that import_send would skip. */
bool import_can_send(const ImportSender *sender, const InputRecord *record, Slice key);
/* `envelope` has the key, timestamp and partition. A broken record goes with HEADER_INPUT_ERROR.
 * One that is too large is counted, named in a warning and skipped, which is no failure. */
MUST_CHECK Status import_send(ImportSender *sender, const InputRecord *record,
                              OutgoingRecord envelope, Error *error);
/* Whether two readings can be of one record of a file. Between them the table may have learnt
 * another spelling of a field, or that it holds text. */
bool import_is_same_record(Slice earlier, Slice later);
/* STATUS_LIMIT if `skipped` is not 0. */
MUST_CHECK Status import_check_skipped(int64_t skipped, Error *error);
