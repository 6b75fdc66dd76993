#include "table/part/key_scan.h"

#include <stdlib.h>

#include "base/checksum.h"
#include "format/parquet/scan.h"
#include "table/part/part_check.h"
#include "table/part/part_files.h"

/* A larger file is read twice: through for its checksum, and then for the pages that are wanted. */
#define MAX_HELD_BYTES (8 * MIB)
#define BATCH_BYTES (64 * KIB)

struct KeyScan {
    const Part *part;
    Arena arena;
    Buffer held;         /* the whole file, */
    StoreObject *object; /* or else this */
    ParquetReader file;
    ParquetScan *pages;
    Batch *keys;
    RowRange range;
    int64_t next_key;
    int64_t next_row; /* of the data, which the next key must begin with; -1 if unknown */
};

static Status read_bytes(void *context, uint64_t position, void *into, size_t size, Error *error) {
    const KeyScan *scan = context;
    if (scan->object != NULL) {
        return store_object_read(scan->object, position, into, size, error);
    }
    ASSERT(position + size <= scan->held.size);
    memcpy(into, scan->held.data + position, size);
    return STATUS_OK;
}

static Status fetch(KeyScan *scan, Store *store, const char *path, bool *is_sound, Error *error) {
    FileFacts facts = scan->part->index;
    if (facts.size_bytes <= MAX_HELD_BYTES) {
        Status status = store_get(store, path, facts.size_bytes, &scan->held, error);
        *is_sound = status == STATUS_OK && scan->held.size == facts.size_bytes &&
                    checksum_xxh3(buffer_slice(&scan->held)) == facts.checksum;
        return status == STATUS_LIMIT ? STATUS_OK : status;
    }
    FileCondition condition = FILE_ABSENT;
    if (store_object_open(store, path, &scan->object, error) != STATUS_OK ||
        object_examine(scan->object, facts, &condition, error) != STATUS_OK) {
        return error->status;
    }
    *is_sound = condition == FILE_SOUND;
    return STATUS_OK;
}

static Status open_file(KeyScan *scan, Store *store, Error *error) {
    const char *path = part_file_path(scan->part, PART_INDEX_FILE, &scan->arena);
    ParquetSource source = {.name = store_locate(store, path, &scan->arena),
                            .size_bytes = scan->part->index.size_bytes,
                            .read = read_bytes,
                            .context = scan};
    bool is_sound = false;
    if (fetch(scan, store, path, &is_sound, error) != STATUS_OK) {
        return error->status;
    }
    return is_sound ? parquet_reader_open(&scan->file, source, error)
                    : error_set(error, STATUS_CORRUPT,
                                "%s is damaged: it does not match its checksum", source.name);
}

static Status keys_do_not_cover(const KeyScan *scan, Error *error) {
    return parquet_damaged(&scan->file, "its keys do not cover the part's rows", error);
}

/* The keys of the pages that have one of the windows. */
static Status find_range(KeyScan *scan, KeyWindows windows, Error *error) {
    const Field *window = &scan->file.footer.schema.fields[0];
    if (window->type != COLUMN_TIMESTAMP) {
        return parquet_damaged(&scan->file, "its first column is not a time", error);
    }
    if (scan->file.footer.row_count != scan->part->key_count || scan->part->key_count == 0) {
        return keys_do_not_cover(scan, error);
    }
    PageStatistics pages = {0};
    if (parquet_page_statistics(&scan->file, window->id, &pages, error) != STATUS_OK) {
        return error->status;
    }
    RowRange *range = &scan->range;
    for (const ValueStatistics *page = pages.items; page < pages.items + pages.count; page++) {
        if (!page->has_bounds || (page->max.integer >= windows.min_start_us &&
                                  page->min.integer <= windows.max_start_us)) {
            *range = (RowRange){range->end == 0 ? page->rows.first : range->first, page->rows.end};
        }
    }
    scan->next_key = range->first;
    scan->next_row = range->first == 0 ? 0 : -1;
    return STATUS_OK;
}

Status key_scan_begin(Store *store, const Part *part, KeyWindows windows, Batch *keys,
                      KeyScan **scan, Error *error) {
    KeyScan *begun = *scan = memory_zeroed(1, sizeof *begun);
    begun->part = part;
    begun->keys = keys;
    *keys = (Batch){0};
    if (open_file(begun, store, error) != STATUS_OK ||
        find_range(begun, windows, error) != STATUS_OK) {
        return error->status;
    }
    *keys = batch_new(&begun->file.footer.schema);
    ScanRequest request = {
        .batch = keys, .ranges = &begun->range, .range_count = 1, .batch_bytes = BATCH_BYTES};
    return parquet_scan_begin(&begun->file, &request, &begun->pages, error);
}

/* Moves past the batch's keys, if their rows follow one another within the part. */
static bool pass_keys(KeyScan *scan) {
    const Batch *keys = scan->keys;
    const Part *part = scan->part;
    size_t count = keys->schema.count;
    if (count < 3 || keys->schema.fields[count - 2].type != COLUMN_LONG ||
        keys->schema.fields[count - 1].type != COLUMN_LONG) {
        return false;
    }
    const Column *firsts = &keys->columns[count - 2];
    const Column *counts = &keys->columns[count - 1];
    int64_t next =
        scan->next_row >= 0 || !firsts->present[0] ? scan->next_row : firsts->integers[0];
    for (size_t key = 0; key < keys->row_count; key++) {
        if (!firsts->present[key] || !counts->present[key] || next < 0 ||
            firsts->integers[key] != next || counts->integers[key] <= 0 ||
            counts->integers[key] > part->row_count - next) {
            return false;
        }
        next += counts->integers[key];
    }
    scan->next_row = next;
    scan->next_key += (int64_t)keys->row_count;
    return scan->next_key < part->key_count || next == part->row_count;
}

Status key_scan_next(KeyScan *scan, Error *error) {
    Status status = parquet_scan_next(scan->pages, error);
    if (status == STATUS_OK && !pass_keys(scan)) {
        batch_clear(scan->keys);
        return keys_do_not_cover(scan, error);
    }
    return status;
}

void key_scan_free(KeyScan *scan) {
    if (scan == NULL) {
        return;
    }
    parquet_scan_free(scan->pages);
    parquet_reader_close(&scan->file);
    if (scan->object != NULL) {
        store_object_close(scan->object);
    }
    buffer_free(&scan->held);
    arena_free(&scan->arena);
    free(scan);
}
