#include "table/part/part_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/parquet/scan.h"
#include "table/part/part_files.h"

struct PartReader {
    Store *store;
    const Part *part;
    Arena arena;
    uint64_t bytes_read;
    const File *copy; /* holds data.parquet from `copy_position` on; or NULL */
    uint64_t copy_position;
    StoreObject *object; /* otherwise data.parquet, while `data` is open */
    ParquetReader data;  /* zeroed until it is needed */
    ParquetScan *scan;
};

PartReader *part_reader_new(Store *store, const Part *part) {
    PartReader *reader = memory_zeroed(1, sizeof *reader);
    reader->store = store;
    reader->part = part;
    return reader;
}

void part_reader_use_copy(PartReader *reader, const File *copy, uint64_t position) {
    reader->copy = copy;
    reader->copy_position = position;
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

static Status read_data(void *context, uint64_t position, void *into, size_t size, Error *error) {
    PartReader *reader = context;
    reader->bytes_read += size;
    return reader->copy != NULL
               ? file_read_at(reader->copy, reader->copy_position + position, into, size, error)
               : store_object_read(reader->object, position, into, size, error);
}

static Status open_data(PartReader *reader, Error *error) {
    const Part *part = reader->part;
    if (reader->data.source.read != NULL) {
        return STATUS_OK;
    }
    const char *path = part_file_path(part, PART_DATA_FILE, &reader->arena);
    if (reader->copy == NULL &&
        store_object_open(reader->store, path, &reader->object, error) != STATUS_OK) {
        return error->status;
    }
    ParquetSource source = {store_locate(reader->store, path, &reader->arena),
                            part->data.size_bytes, &part->footer_checksum, read_data, reader};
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
