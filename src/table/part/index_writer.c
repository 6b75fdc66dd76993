#include "table/part/index_writer.h"

#include "table/part/key_scan.h"

enum { KEYS_PER_ROW_GROUP = 1 << 16 };
#define STRING_BYTES_PER_ROW_GROUP (2 * MIB)

Schema key_schema_new(const TableIndex *index, const Schema *schema) {
    Schema keys = {0};
    for (size_t i = 0; i < index->count; i++) {
        const char *name = index->attributes[i].name;
        int32_t position = schema_find_path(schema, name);
        ASSERT(position != FIELD_NONE);
        schema_add(&keys, FIELD_NONE, slice_of_string(name), schema->fields[position].type,
                   schema->fields[position].id);
    }
    return keys;
}

Schema index_schema_new(const TableIndex *index, const Schema *schema) {
    Schema keys = key_schema_new(index, schema);
    schema_add(&keys, FIELD_NONE, slice_of_string(INDEX_COLUMN_FIRST_ROW), COLUMN_LONG, 0);
    schema_add(&keys, FIELD_NONE, slice_of_string(INDEX_COLUMN_ROW_COUNT), COLUMN_LONG, 0);
    for (size_t i = 0; i < keys.count; i++) {
        keys.fields[i].id = (int32_t)i + 1;
    }
    return keys;
}

IndexWriter index_writer_new(const TableIndex *index, const Schema *index_schema,
                             ParquetWriter *file) {
    return (IndexWriter){.index = index, .file = file, .keys = batch_new(index_schema)};
}

void index_writer_free(IndexWriter *writer) {
    batch_free(&writer->keys);
}

void index_writer_use(IndexWriter *writer, const Batch *batch) {
    for (size_t i = 0; i < writer->index->count; i++) {
        writer->attributes[i] = batch_column(batch, writer->index->attributes[i].name);
    }
}

static bool continues_last_key(const IndexWriter *writer, size_t row) {
    const Batch *keys = &writer->keys;
    size_t last = keys->row_count - 1;
    if (keys->row_count == 0 ||
        writer->attributes[0]->integers[row] - keys->columns[0].integers[last] >=
            writer->index->attributes[0].duration_us) {
        return false;
    }
    for (size_t i = 1; i < writer->index->count; i++) {
        if (cell_order(keys->schema.fields[i].type, writer->attributes[i], row, &keys->columns[i],
                       last) != 0) {
            return false;
        }
    }
    return true;
}

bool index_group_is_full(const Batch *keys) {
    size_t string_bytes = 0;
    for (size_t i = 0; i < keys->schema.count; i++) {
        string_bytes += keys->columns[i].strings.bytes.size;
    }
    return keys->row_count == KEYS_PER_ROW_GROUP || string_bytes >= STRING_BYTES_PER_ROW_GROUP;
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

static void begin_key(IndexWriter *writer, size_t row) {
    Batch *keys = &writer->keys;
    size_t count = writer->index->count;
    if (keys->row_count == keys->row_capacity) {
        batch_reserve(keys, MAX_OF(keys->row_capacity * 4, 256));
    }
    size_t key = keys->row_count++;
    for (size_t i = 0; i < count; i++) {
        copy_attribute(writer->attributes[i], row, keys->schema.fields[i].type, &keys->columns[i],
                       key);
    }
    int64_t window_us = writer->index->attributes[0].duration_us;
    keys->columns[0].integers[key] =
        floor_divide(keys->columns[0].integers[key], window_us) * window_us;
    column_set_integer(&keys->columns[count], key, writer->row_count);
    column_set_integer(&keys->columns[count + 1], key, 0);
    writer->key_count++;
}

Status index_writer_add(IndexWriter *writer, size_t row, int64_t row_count, Error *error) {
    Batch *keys = &writer->keys;
    if (!continues_last_key(writer, row)) {
        if (index_group_is_full(keys) && index_writer_finish(writer, error) != STATUS_OK) {
            return error->status;
        }
        begin_key(writer, row);
    }
    keys->columns[writer->index->count + 1].integers[keys->row_count - 1] += row_count;
    writer->row_count += row_count;
    return STATUS_OK;
}

Status index_writer_finish(IndexWriter *writer, Error *error) {
    Status status =
        parquet_writer_add(writer->file, &writer->keys, NULL, writer->keys.row_count, error);
    batch_clear(&writer->keys);
    return status;
}
