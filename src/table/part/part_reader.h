/* Reads a part's rows. Whatever is read is checked first: damage is STATUS_CORRUPT, naming the
 * file. Nothing is fetched until it is needed. A reader belongs to one thread at a time. */
#pragma once

#include "base/file.h"
#include "format/parquet/scan_request.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

typedef struct PartReader PartReader;

/* `store` and `part` must outlive the reader. */
NEVER_NULL PartReader *part_reader_new(Store *store, const Part *part);
/* Before the first read: data.parquet is to be read from this position of a file. */
void part_reader_use_copy(PartReader *reader, const File *copy, uint64_t position);
/* Accepts NULL. */
void part_reader_free(PartReader *reader);
/* Says that one of the part's files, by its name, will soon be read: see store_expect. */
void part_expect(Store *store, const Part *part, const char *file);
uint64_t part_reader_bytes_read(const PartReader *reader);

/* The fields that data.parquet was written with. They last as long as the reader. */
MUST_CHECK Status part_stored_schema(PartReader *reader, const Schema **schema, Error *error);

/* For the whole part, or for each page. A field that the part lacks is all null; a struct has no
 * bounds. The results last as long as the reader. */
MUST_CHECK Status part_column_statistics(PartReader *reader, int32_t field_id,
                                         ValueStatistics *statistics, Error *error);
MUST_CHECK Status part_page_statistics(PartReader *reader, int32_t field_id, PageStatistics *pages,
                                       Error *error);

/* Starts a scan, and ends the reader's previous one. Only the pages that hold the chosen fields
 * and rows will be read. */
MUST_CHECK Status part_scan_begin(PartReader *reader, const ScanRequest *request, Error *error);
/* Replaces the rows of the request's batch with the next ones, at least one, which may come from
 * several ranges. STATUS_END after the last. */
MUST_CHECK Status part_scan_next(PartReader *reader, Error *error);
