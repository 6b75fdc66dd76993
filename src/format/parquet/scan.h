/* Streams chosen fields and rows of a Parquet file into a batch. */
#pragma once

#include "format/parquet/reader.h"
#include "format/parquet/scan_request.h"

typedef struct ParquetScan ParquetScan;

/* `*scan` is to be freed even after a failure, and the reader must outlive it. */
MUST_CHECK Status parquet_scan_begin(ParquetReader *reader, const ScanRequest *request,
                                     ParquetScan **scan, Error *error);
/* Replaces the batch's rows with the next ones, at least one. STATUS_END after the last. After a
 * failure the batch is empty and the scan is over. */
MUST_CHECK Status parquet_scan_next(ParquetScan *scan, Error *error);
/* Accepts NULL. */
void parquet_scan_free(ParquetScan *scan);
