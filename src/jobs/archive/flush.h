/* One flush, in the three steps that make it exactly once:
 *
 *   (a) reserve its paths, and ids for its new fields, in the catalog;
 *   (b) write the parts and the reject file, durably;
 *   (c) commit them with the ledger's next spans, in one transaction.
 *
 * Until (c) no reader knows the files, and the offsets have not moved. So after any failure the
 * one remedy is to forget the flush and read on from the catalog's offsets, which also settles a
 * commit whose outcome is unknown. Files are never deleted here.
 *
 * Fault points: flush.reserve, flush.reserved, flush.part (after each), flush.written,
 * flush.committed. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/archive/offset_tally.h"
#include "jobs/rows/row_builder.h"

/* What has been read since the last flush. */
typedef struct {
    RowBuilder *rows;
    Buffer reject_lines;
    OffsetTally offsets;
} Gathered;

typedef struct Flush Flush;

/* Step (a). Takes everything out of `gathered`, which after a failure is of no more use.
 * `table` must outlive the flush. */
MUST_CHECK Status flush_reserve(Catalog *catalog, const Table *table, Uuid incarnation,
                                Gathered *gathered, Flush **flush, Error *error);
/* Steps (b) and (c), on any thread. Adds what was committed to `totals`. */
MUST_CHECK Status flush_write_and_commit(Flush *flush, Store *store, Catalog *catalog,
                                         ArchiveTotals *totals, Error *error);
const Table *flush_table(const Flush *flush);
void flush_free(Flush *flush);
