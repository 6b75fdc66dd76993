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

/* Whether the keys' rows follow one another within the part, from `*next_row` on, which moves past
 * them. It is -1 where the key before is unknown. */
static bool keys_fit(const Batch *keys, const Part *part, int64_t *next_row) {
    size_t count = keys->schema.count;
    if (count < 3 || keys->schema.fields[count - 2].type != COLUMN_LONG ||
        keys->schema.fields[count - 1].type != COLUMN_LONG) {
        return false;
    }
    const Column *firsts = &keys->columns[count - 2];
    const Column *counts = &keys->columns[count - 1];
    int64_t next = *next_row >= 0 || !firsts->present[0] ? *next_row : firsts->integers[0];
    for (size_t key = 0; key < keys->row_count; key++) {
        if (!firsts->present[key] || !counts->present[key] || next < 0 ||
            firsts->integers[key] != next || counts->integers[key] <= 0 ||
            counts->integers[key] > part->row_count - next) {
            return false;
        }
        next += counts->integers[key];
    }
    *next_row = next;
    return true;
}

/* The keys of the pages that have a window that starts in the search's range. */
static Status find_keys(ParquetReader *file, const KeySearch *search, RowRange *keys,
                        Error *error) {
    const Field *window = &file->footer.schema.fields[0];
    if (window->type != COLUMN_TIMESTAMP) {
        return parquet_damaged(file, "its first column is not a time", error);
    }
    PageStatistics pages = {0};
    if (parquet_page_statistics(file, window->id, &pages, error) != STATUS_OK) {
        return error->status;
    }
    *keys = (RowRange){0};
    for (const ValueStatistics *page = pages.items; page < pages.items + pages.count; page++) {
        if (!page->has_bounds || (page->max.integer >= search->min_start_us &&
                                  page->min.integer <= search->max_start_us)) {
            *keys = (RowRange){keys->end == 0 ? page->rows.first : keys->first, page->rows.end};
        }
    }
    return STATUS_OK;
}

static Status visit_keys(ParquetReader *file, const Part *part, const KeySearch *search,
                         Error *error) {
    RowRange range = {0};
    if (find_keys(file, search, &range, error) != STATUS_OK) {
        return error->status;
    }
    Batch keys = batch_new(&file->footer.schema);
    ScanRequest request = {
        .batch = &keys, .ranges = &range, .range_count = 1, .batch_bytes = search->batch_bytes};
    ParquetScan *scan = NULL;
    int64_t next_row = range.first == 0 ? 0 : -1;
    bool fits = file->footer.row_count == part->key_count && part->key_count > 0;
    Status status = parquet_scan_begin(file, &request, &scan, error);
    for (int64_t key = range.first; status == STATUS_OK && fits && key < range.end;) {
        status = parquet_scan_next(scan, error);
        key += (int64_t)keys.row_count;
        fits = status != STATUS_OK || (keys_fit(&keys, part, &next_row) &&
                                       (key < part->key_count || next_row == part->row_count));
        if (status == STATUS_OK && fits) {
            status = search->visit(search->context, &keys, error);
        }
    }
    parquet_scan_free(scan);
    batch_free(&keys);
    return fits ? status : parquet_damaged(file, "its keys do not cover the part's rows", error);
}

Status part_search_keys(PartReader *reader, const KeySearch *search, Error *error) {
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
        status = visit_keys(&file, reader->part, search, error);
    }
    parquet_reader_close(&file);
    buffer_free(&bytes);
    return status;
}

static Status take_keys(void *index, Batch *keys, Error *error) {
    (void)error;
    *(Batch *)index = *keys;
    *keys = (Batch){0};
    return STATUS_OK;
}

Status part_read_index(PartReader *reader, Batch *index, Error *error) {
    *index = (Batch){0};
    return part_search_keys(reader, &(KeySearch){INT64_MIN, INT64_MAX, SIZE_MAX, take_keys, index},
                            error);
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
    if (reader->copy == NULL &&
        store_object_open(reader->store, part_file_path(part, PART_DATA_FILE, &reader->arena),
                          &reader->object, error) != STATUS_OK) {
        return error->status;
    }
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
