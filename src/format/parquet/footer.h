/* A Parquet file as Varve writes it, and its footer.
 *
 *   "PAR1"
 *   row groups    for each column: a dictionary page or none, then data pages of one encoding
 *   page index    every column index, then every offset index
 *   footer        FileMetaData, with Varve's format version and the page index's checksums
 *   the footer's size in 4 bytes, and "PAR1"
 *
 * Whoever keeps the checksum of the footer and the 8 bytes after it can check any part of the file
 * without reading the rest: the footer vouches for the page index, and both for the pages' headers,
 * which hold the pages' CRCs. */
#pragma once

#include "format/columns/schema.h"
#include "format/parquet/bounds.h"
#include "format/parquet/encodings.h"

#define PARQUET_MAGIC "PAR1"

enum {
    PARQUET_FORMAT_VERSION = 1,
    PARQUET_MAGIC_BYTES = 4,
    PARQUET_TRAILER_BYTES = 8,
    PARQUET_MAX_DEPTH = 255,
    ROW_GROUP_MAX_ROWS = 1 << 20,
};

typedef struct {
    uint64_t position;
    uint64_t size;
} FileExtent;

static inline bool extent_holds(FileExtent outer, FileExtent inner) {
    return inner.position >= outer.position && inner.size <= outer.size &&
           inner.position - outer.position <= outer.size - inner.size;
}

/* One column of one row group. */
typedef struct {
    Encoding encoding;
    FileExtent pages;
    uint64_t dictionary_bytes; /* at the start of `pages` */
    uint64_t uncompressed_bytes;
    StoredStatistics statistics;
    FileExtent column_index; /* empty if a page with values has no bounds */
    FileExtent offset_index;
} ChunkMetadata;

typedef struct {
    RowRange rows;
    ChunkMetadata *chunks; /* one for each leaf */
} RowGroup;

/* Half of the page index. A scan needs only the offset indexes. */
typedef struct {
    FileExtent extent;
    uint64_t checksum;
} IndexRegion;

/* A zeroed Footer is empty. */
typedef struct {
    Arena arena;
    /* In the file's order, depth first, and without the structs that have no leaf, which Parquet
     * cannot hold. */
    Schema schema;
    int32_t *leaves; /* the positions of the fields that are not structs */
    size_t leaf_count;
    RowGroup *groups;
    size_t group_count;
    size_t group_capacity;
    int64_t row_count;
    IndexRegion column_indexes;
    IndexRegion offset_indexes;
} Footer;

void footer_free(Footer *footer);
/* Sets `leaves` from `schema`. */
void footer_find_leaves(Footer *footer);
/* Adds the next `row_count` rows, with zeroed chunks. */
RowGroup *footer_add_group(Footer *footer, int64_t row_count);
/* The definition level at which a field is present: 1 at the top. */
uint16_t field_level(const Schema *schema, int32_t position);

/* Appends the FileMetaData. */
void footer_write(const Footer *footer, Buffer *out);
/* Fills a zeroed footer, which borrows from `bytes`. `position` is where they lie in the file.
 * STATUS_CORRUPT or STATUS_UNSUPPORTED. */
MUST_CHECK Status footer_read(Slice bytes, uint64_t position, Footer *footer, Error *error);
