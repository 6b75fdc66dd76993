#include "table/part/part_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "format/parquet/scan.h"
#include "table/part/part_files.h"

struct PartReader {
    Store *store;
    const Part *part;
    Arena arena;
    uint64_t bytes_read;
    StoreObject *object; /* data.parquet; NULL until `data` is open */
    ParquetReader data;
    ParquetScan *scan;
};

PartReader *part_reader_new(Store *store, const Part *part) {
    PartReader *reader = memory_zeroed(1, sizeof *reader);
    reader->store = store;
    reader->part = part;
    return reader;
}

static void close_data(PartReader *reader) {
    parquet_reader_close(&reader->data);
    if (reader->object != NULL) {
        store_object_close(reader->object);
    }
    reader->object = NULL;
}

void part_reader_free(PartReader *reader) {
    if (reader == NULL) {
        return;
    }
    parquet_scan_free(reader->scan);
    close_data(reader);
    arena_free(&reader->arena);
    free(reader);
}

void part_expect(Store *store, const Part *part, const char *file) {
    Arena arena = {0};
    store_expect(store, part_file_path(part, file, &arena));
    arena_free(&arena);
}

uint64_t part_reader_bytes_read(const PartReader *reader) {
    return reader->bytes_read;
}

static const char *locate(PartReader *reader, const char *file) {
    return store_locate(reader->store, part_file_path(reader->part, file, &reader->arena),
                        &reader->arena);
}

Status part_read_index_file(PartReader *reader, Buffer *bytes, Error *error) {
    FileFacts facts = reader->part->index;
    const char *path = part_file_path(reader->part, PART_INDEX_FILE, &reader->arena);
    bytes->size = 0;
    Status status = store_get(reader->store, path, facts.size_bytes, bytes, error);
    if (status != STATUS_OK && status != STATUS_LIMIT) {
        return status;
    }
    reader->bytes_read += bytes->size;
    if (status == STATUS_LIMIT || checksum_xxh3(buffer_slice(bytes)) != facts.checksum) {
        return error_set(error, STATUS_CORRUPT, "%s is damaged: it does not match its checksum",
                         locate(reader, PART_INDEX_FILE));
    }
    return STATUS_OK;
}

static Status read_memory(void *context, uint64_t position, void *into, size_t size, Error *error) {
    (void)error;
    const Buffer *bytes = context;
    ASSERT(position + size <= bytes->size);
    memcpy(into, bytes->data + position, size);
    return STATUS_OK;
}

/* Whether the keys' rows follow one another from the part's first to its last. */
static bool index_fits(const Batch *index, const Part *part) {
    size_t count = index->schema.count;
    if (count < 3 || index->row_count != (size_t)part->key_count ||
        index->schema.fields[count - 2].type != COLUMN_LONG ||
        index->schema.fields[count - 1].type != COLUMN_LONG) {
        return false;
    }
    const Column *firsts = &index->columns[count - 2];
    const Column *counts = &index->columns[count - 1];
    int64_t next = 0;
    for (size_t key = 0; key < index->row_count; key++) {
        if (!firsts->present[key] || !counts->present[key] || firsts->integers[key] != next ||
            counts->integers[key] <= 0 || counts->integers[key] > part->row_count - next) {
            return false;
        }
        next += counts->integers[key];
    }
    return next == part->row_count;
}

static Status decode_index(ParquetReader *file, const Part *part, Batch *index, Error *error) {
    *index = batch_new(&file->footer.schema);
    ParquetScan *scan = NULL;
    Status status = parquet_scan_begin(
        file, &(ScanRequest){.batch = index, .batch_bytes = SIZE_MAX}, &scan, error);
    if (status == STATUS_OK) {
        status = parquet_scan_next(scan, error);
    }
    parquet_scan_free(scan);
    if (status == STATUS_END || (status == STATUS_OK && !index_fits(index, part))) {
        return parquet_damaged(file, "its keys do not cover the part's rows", error);
    }
    return status;
}

Status part_read_index(PartReader *reader, Batch *index, Error *error) {
    *index = (Batch){0};
    Buffer bytes = {0};
    ParquetReader file = {0};
    Status status = part_read_index_file(reader, &bytes, error);
    if (status == STATUS_OK) {
        ParquetSource source = {.name = locate(reader, PART_INDEX_FILE),
                                .size_bytes = bytes.size,
                                .read = read_memory,
                                .context = &bytes};
        status = parquet_reader_open(&file, source, error);
    }
    if (status == STATUS_OK) {
        status = decode_index(&file, reader->part, index, error);
    }
    if (status != STATUS_OK) {
        batch_free(index);
    }
    parquet_reader_close(&file);
    buffer_free(&bytes);
    return status;
}

static Status read_data(void *context, uint64_t position, void *into, size_t size, Error *error) {
    PartReader *reader = context;
    reader->bytes_read += size;
    return store_object_read(reader->object, position, into, size, error);
}

static Status open_data(PartReader *reader, Error *error) {
    const Part *part = reader->part;
    if (reader->object != NULL) {
        return STATUS_OK;
    }
    StoreObject *object = NULL;
    if (store_object_open(reader->store, part_file_path(part, PART_DATA_FILE, &reader->arena),
                          &object, error) != STATUS_OK) {
        return error->status;
    }
    reader->object = object;
    ParquetSource source = {locate(reader, PART_DATA_FILE), part->data.size_bytes,
                            &part->footer_checksum, read_data, reader};
    Status status = parquet_reader_open(&reader->data, source, error);
    if (status == STATUS_OK && reader->data.footer.row_count != part->row_count) {
        status = error_set(error, STATUS_CORRUPT,
                           "%s has %" PRId64 " rows, but the catalog says %" PRId64, source.name,
                           reader->data.footer.row_count, part->row_count);
    }
    if (status != STATUS_OK) {
        close_data(reader);
    }
    return status;
}

Status part_stored_schema(PartReader *reader, const Schema **schema, Error *error) {
    *schema = &reader->data.footer.schema;
    return open_data(reader, error);
}

Status part_column_statistics(PartReader *reader, int32_t field_id, ValueStatistics *statistics,
                              Error *error) {
    if (open_data(reader, error) != STATUS_OK) {
        return error->status;
    }
    return parquet_column_statistics(&reader->data, field_id, statistics, error);
}

Status part_page_statistics(PartReader *reader, int32_t field_id, PageStatistics *pages,
                            Error *error) {
    if (open_data(reader, error) != STATUS_OK) {
        return error->status;
    }
    return parquet_page_statistics(&reader->data, field_id, pages, error);
}

Status part_scan_begin(PartReader *reader, const ScanRequest *request, Error *error) {
    parquet_scan_free(reader->scan);
    reader->scan = NULL;
    if (open_data(reader, error) != STATUS_OK) {
        return error->status;
    }
    return parquet_scan_begin(&reader->data, request, &reader->scan, error);
}

Status part_scan_next(PartReader *reader, Error *error) {
    return parquet_scan_next(reader->scan, error);
}
