/* Reject files: _rejects/<project>/<table>/<YYYY-MM-DD>/<uuid>.jsonl, by the day of the flush.
 *
 * A line per record, holding all that is needed to send it again:
 *   version, project, table, topic, incarnation, partition, offset, time (of the rejection),
 *   reason, timestamp_ms, key, headers, data
 * A key or data that is not UTF-8, or is huge and mostly control characters, is under key_base64 or
 * data_base64. Headers past their limit are under headers_base64, in Kafka's encoding. */
#pragma once

#include "stream/wire/record.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

/* The most that reject_file_append adds. */
size_t reject_file_line_bound(const Record *record, const char *reason);
void reject_file_append(Buffer *lines, const Table *table, Uuid incarnation, int32_t partition,
                        const Record *record, int64_t time_us, const char *reason);
/* The entry of a file that is yet to be written. It borrows `sources`. */
RejectFile reject_file_new(const Table *table, int64_t created_us, const SourceRange *sources,
                           size_t source_count, Arena *arena);
/* Completes the entry. */
MUST_CHECK Status reject_file_write(Store *store, RejectFile *file, Slice lines, Error *error);

/* Valid during the visit only. */
typedef struct {
    const char *project;
    const char *table;
    const char *topic;
    Uuid incarnation;
    int32_t partition;
    int64_t time_us;
    Slice reason;
    Record record;
    Slice data_base64; /* the value again, if that is how the file has it; or null */
} Reject;

/* Whether a line written with `reason` would have the reject's. */
bool reject_has_reason(const Reject *reject, const char *reason);

/* Returns STATUS_OK to go on; anything else ends the reading and is its result. */
typedef Status (*RejectVisitor)(void *context, const Reject *reject, Error *error);

/* Checks the file against its checksum, then visits its lines, holding one at a time. */
MUST_CHECK Status reject_file_read(Store *store, const RejectFile *file, RejectVisitor visit,
                                   void *context, Error *error);
