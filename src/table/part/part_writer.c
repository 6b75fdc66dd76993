#include "table/part/part_writer.h"

#include "base/instant.h"
#include "table/part/manifest.h"
#include "table/part/part_files.h"
#include "table/part/part_reader.h"

enum { KEYS_PER_ROW_GROUP = 1 << 16 };

typedef struct {
    const TableIndex *index;
    const Batch *batch;
    SortedRows sorted;
    const Schema *index_schema;
} PartRows;

const char *part_path(const Table *table, int64_t day, Uuid id, Arena *arena) {
    return arena_format(arena, "%s/%s/data/%s/%s", table->definition.project,
                        table->definition.name, day_text(day).text, uuid_text(id).text);
}

static int32_t field_named(const Batch *batch, const char *name) {
    int32_t field = schema_find_path(&batch->schema, name);
    ASSERT(field != FIELD_NONE);
    return field;
}

static const int64_t *integers_named(const Batch *batch, const char *name) {
    return batch->columns[field_named(batch, name)].integers;
}

/* Stored digests depend on this. It ends in SplitMix64's finaliser. */
static inline uint64_t hash_offset(int64_t partition, int64_t offset) {
    uint64_t bits = (uint64_t)offset + ((uint64_t)partition + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* The range of `partition` among `*count` that are in order, added if need be. */
static SourceRange *source_of(SourceRange **sources, size_t *count, size_t *capacity,
                              int32_t partition, Arena *arena) {
    size_t low = 0;
    for (size_t high = *count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((*sources)[middle].partition < partition) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == *count || (*sources)[low].partition != partition) {
        *sources = arena_grow(arena, *sources, capacity, *count + 1, sizeof **sources);
        memmove(*sources + low + 1, *sources + low, ((*count)++ - low) * sizeof **sources);
        (*sources)[low] = (SourceRange){.partition = partition, .first_offset = INT64_MAX};
    }
    return *sources + low;
}

static void describe_sources(const PartRows *rows, Uuid incarnation, Arena *arena, Part *part) {
    const int64_t *partitions = integers_named(rows->batch, COLUMN_NAME_PARTITION);
    const int64_t *offsets = integers_named(rows->batch, COLUMN_NAME_OFFSET);
    const uint32_t *order = rows->sorted.rows + rows->sorted.key_starts[0];
    size_t row_count = (size_t)part->row_count;
    /* The batch's own order is quicker: it has long runs from one partition. */
    bool is_whole_batch = row_count == rows->batch->row_count;
    SourceRange *sources = NULL;
    size_t count = 0;
    size_t capacity = 0;
    uint64_t digest = 0;
    for (size_t i = 0; i < row_count;) {
        int64_t partition = partitions[is_whole_batch ? i : order[i]];
        SourceRange *source = source_of(&sources, &count, &capacity, (int32_t)partition, arena);
        SourceRange range = *source;
        for (; i < row_count; i++, range.count++) {
            size_t row = is_whole_batch ? i : order[i];
            if (partitions[row] != partition) {
                break;
            }
            range.first_offset = MIN_OF(range.first_offset, offsets[row]);
            range.next_offset = MAX_OF(range.next_offset, offsets[row] + 1);
            digest += hash_offset(partition, offsets[row]);
        }
        range.incarnation = incarnation;
        *source = range;
    }
    part->sources = sources;
    part->source_count = count;
    part->offsets_digest = digest;
}

static void describe_keys(const PartRows *rows, Part *part) {
    const int64_t *times = integers_named(rows->batch, rows->index->attributes[0].name);
    SortedRows sorted = rows->sorted;
    part->key_count = (int64_t)sorted.key_count;
    part->row_count = sorted.key_starts[sorted.key_count] - sorted.key_starts[0];
    part->min_time_us = INT64_MAX;
    part->max_time_us = INT64_MIN;
    for (size_t key = 0; key < sorted.key_count; key++) {
        part->min_time_us = MIN_OF(part->min_time_us, times[sorted.rows[sorted.key_starts[key]]]);
        part->max_time_us =
            MAX_OF(part->max_time_us, times[sorted.rows[sorted.key_starts[key + 1] - 1]]);
    }
}

static Status produce_data(const void *context, ParquetWriter *writer, Error *error) {
    const PartRows *rows = context;
    const uint32_t *starts = rows->sorted.key_starts;
    return parquet_writer_add(writer, rows->batch, rows->sorted.rows + starts[0],
                              starts[rows->sorted.key_count] - starts[0], error);
}

static Schema index_schema_new(const TableIndex *index, const Batch *batch) {
    Schema schema = {0};
    int32_t id = 1;
    for (size_t i = 0; i < index->count; i++) {
        const char *name = index->attributes[i].name;
        schema_add(&schema, FIELD_NONE, slice_of_string(name),
                   batch->schema.fields[field_named(batch, name)].type, id++);
    }
    schema_add(&schema, FIELD_NONE, slice_of_string(INDEX_COLUMN_FIRST_ROW), COLUMN_LONG, id++);
    schema_add(&schema, FIELD_NONE, slice_of_string(INDEX_COLUMN_ROW_COUNT), COLUMN_LONG, id);
    return schema;
}

static void copy_attribute(const Column *from, size_t row, ColumnType type, Column *into,
                           size_t key) {
    if (!from->present[row]) {
        return;
    }
    if (column_type_is_bytes(type)) {
        column_set_bytes(into, key, column_bytes(from, row));
    } else if (type == COLUMN_BOOL) {
        column_set_bool(into, key, from->bools[row]);
    } else {
        column_set_integer(into, key, from->integers[row]);
    }
}

/* Fills `keys` from key `first` on, until it is full or its strings are large. */
static void fill_keys(const PartRows *rows, size_t first, Batch *keys) {
    const TableIndex *index = rows->index;
    const uint32_t *starts = rows->sorted.key_starts;
    const Column *attributes[INDEX_MAX_ATTRIBUTES];
    for (size_t i = 0; i < index->count; i++) {
        attributes[i] = &rows->batch->columns[field_named(rows->batch, index->attributes[i].name)];
    }
    int64_t window_us = index->attributes[0].duration_us;
    size_t end = MIN_OF(rows->sorted.key_count, first + keys->row_capacity);
    size_t string_bytes = 0;
    batch_clear(keys);
    for (size_t key = first; key < end && string_bytes < 2 * MIB; key++) {
        size_t at = keys->row_count++;
        string_bytes = 0;
        for (size_t i = 0; i < index->count; i++) {
            copy_attribute(attributes[i], rows->sorted.rows[starts[key]],
                           keys->schema.fields[i].type, &keys->columns[i], at);
            string_bytes += keys->columns[i].strings.bytes.size;
        }
        keys->columns[0].integers[at] =
            floor_divide(keys->columns[0].integers[at], window_us) * window_us;
        column_set_integer(&keys->columns[index->count], at, starts[key] - starts[0]);
        column_set_integer(&keys->columns[index->count + 1], at, starts[key + 1] - starts[key]);
    }
}

static Status produce_index(const void *context, ParquetWriter *writer, Error *error) {
    const PartRows *rows = context;
    Batch keys = batch_new(rows->index_schema);
    batch_reserve(&keys, MIN_OF(rows->sorted.key_count, KEYS_PER_ROW_GROUP));
    Status status = STATUS_OK;
    for (size_t done = 0; done < rows->sorted.key_count && status == STATUS_OK;
         done += keys.row_count) {
        fill_keys(rows, done, &keys);
        status = parquet_writer_add(writer, &keys, NULL, keys.row_count, error);
    }
    batch_free(&keys);
    return status;
}

Status part_write(Store *store, const Table *table, const Batch *batch, SortedRows rows,
                  Uuid incarnation, Arena *arena, Part *part, Error *error) {
    ASSERT(rows.key_count > 0);
    Schema index_schema = index_schema_new(&table->definition.index, batch);
    PartRows source = {&table->definition.index, batch, rows, &index_schema};
    describe_keys(&source, part);
    describe_sources(&source, incarnation, arena, part);
    ParquetFilePlan data = {part_file_path(part, PART_DATA_FILE, arena), &batch->schema,
                            produce_data, &source};
    ParquetFilePlan index = {part_file_path(part, PART_INDEX_FILE, arena), &index_schema,
                             produce_index, &source};
    Status status =
        part_file_write_parquet(store, data, &part->data, &part->footer_checksum, error);
    if (status == STATUS_OK) {
        uint64_t footer_checksum; /* not kept: an index is read and checked whole */
        status = part_file_write_parquet(store, index, &part->index, &footer_checksum, error);
    }
    schema_free(&index_schema);
    return status == STATUS_OK ? manifest_write(store, table, &batch->schema, part, error) : status;
}
