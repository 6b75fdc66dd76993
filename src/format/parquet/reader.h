/* An open Parquet file that Varve wrote. Damage is STATUS_CORRUPT, naming the file. */
#pragma once

#include "format/parquet/page_index.h"

typedef struct {
    const char *name; /* for messages */
    uint64_t size_bytes;
    /* From the writer. NULL only if the caller has checked the whole file. */
    const uint64_t *footer_checksum;
    /* Reads exactly `size` bytes. */
    Status (*read)(void *context, uint64_t position, void *into, size_t size, Error *error);
    void *context;
} ParquetSource;

typedef struct {
    ParquetSource source;
    Footer footer;
    Buffer tail; /* the end of the file, footer included */
    /* Null until they are needed. */
    const uint8_t *column_indexes;
    const uint8_t *offset_indexes;
} ParquetReader;

/* Reads the footer. A reader is closed even if this fails; a zeroed one may be closed too. */
MUST_CHECK Status parquet_reader_open(ParquetReader *reader, ParquetSource source, Error *error);
void parquet_reader_close(ParquetReader *reader);
/* Sets the error for damage to the file, and returns STATUS_CORRUPT. */
Status parquet_damaged(const ParquetReader *reader, const char *what, Error *error);

enum { LEAF_NONE = -1 };

/* The number of the leaf with this id, or LEAF_NONE. */
int32_t parquet_find_leaf(const ParquetReader *reader, int32_t field_id);
/* Where one chunk's pages lie, and their rows. */
MUST_CHECK Status parquet_list_pages(ParquetReader *reader, const RowGroup *group, int32_t leaf,
                                     Arena *arena, PageList *pages, Error *error);

/* A field that the file lacks is all null. Of a struct nothing is known: no nulls and no bounds.
 * The results last as long as the reader. */
MUST_CHECK Status parquet_column_statistics(ParquetReader *reader, int32_t field_id,
                                            ValueStatistics *statistics, Error *error);
MUST_CHECK Status parquet_page_statistics(ParquetReader *reader, int32_t field_id,
                                          PageStatistics *pages, Error *error);
