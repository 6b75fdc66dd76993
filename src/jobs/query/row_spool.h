/* Batches set aside in a nameless temporary file, each as a Parquet file of its own, so that any
 * number of scans can read the columns that they need. A zeroed RowSpool is empty. */
#pragma once

#include "base/file.h"
#include "format/parquet/scan.h"

typedef struct {
    uint64_t position;
    uint64_t size_bytes;
    uint64_t footer_checksum;
    int64_t first_row; /* counted over all pieces */
} SpoolPiece;

typedef struct {
    File file;
    uint64_t size_bytes;
    SpoolPiece *pieces;
    size_t piece_count;
    size_t piece_capacity;
    int64_t row_count;
} RowSpool;

void row_spool_free(RowSpool *spool);
/* Adds a piece. The batch has rows, and each of its fields an id. */
MUST_CHECK Status row_spool_add(RowSpool *spool, const Batch *batch, Error *error);

/* Reads one piece. It must not move while it is open. Zeroed, it is closed. */
typedef struct {
    const RowSpool *spool;
    uint64_t position;
    ParquetReader reader;
    ParquetScan *scan; /* for parquet_scan_next */
} SpoolReader;

/* The reader is to be closed even after a failure. */
MUST_CHECK Status spool_reader_open(SpoolReader *reader, const RowSpool *spool, size_t piece,
                                    const ScanRequest *request, Error *error);
void spool_reader_close(SpoolReader *reader);
