#include <inttypes.h>
#include <stdio.h>

#include "format/parquet/footer.h"
#include "format/parquet/footer_ids.h"
#include "format/parquet/thrift.h"

static int32_t count_children(const Schema *schema, int32_t parent) {
    int32_t count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        count += schema->fields[i].parent == parent;
    }
    return count;
}

static void write_empty_struct(ThriftWriter *writer, int id) {
    thrift_begin_struct(writer, id);
    thrift_end_struct(writer);
}

static void write_logical_type(ThriftWriter *writer, int converted) {
    thrift_begin_struct(writer, ELEMENT_LOGICAL_TYPE);
    if (converted == CONVERTED_UTF8) {
        write_empty_struct(writer, LOGICAL_STRING);
    } else {
        thrift_begin_struct(writer, LOGICAL_TIMESTAMP);
        thrift_write_bool(writer, TIMESTAMP_IS_UTC, true);
        thrift_begin_struct(writer, TIMESTAMP_UNIT);
        write_empty_struct(writer, TIME_UNIT_MICROS);
        thrift_end_struct(writer);
        thrift_end_struct(writer);
    }
    thrift_end_struct(writer);
}

static void write_element(ThriftWriter *writer, const Schema *schema, int32_t position) {
    const Field *field = &schema->fields[position];
    ParquetType type = parquet_type_of(field->type);
    thrift_begin_struct(writer, THRIFT_ELEMENT);
    if (field->type != COLUMN_STRUCT) {
        thrift_write_i32(writer, ELEMENT_TYPE, type.physical);
    }
    thrift_write_i32(writer, ELEMENT_REPETITION, REPETITION_OPTIONAL);
    thrift_write_binary(writer, ELEMENT_NAME, slice_of_string(field->name));
    if (field->type == COLUMN_STRUCT) {
        thrift_write_i32(writer, ELEMENT_CHILD_COUNT, count_children(schema, position));
    }
    if (type.converted != CONVERTED_NONE) {
        thrift_write_i32(writer, ELEMENT_CONVERTED_TYPE, type.converted);
    }
    thrift_write_i32(writer, ELEMENT_FIELD_ID, field->id);
    if (type.converted != CONVERTED_NONE) {
        write_logical_type(writer, type.converted);
    }
    thrift_end_struct(writer);
}

static void write_schema(ThriftWriter *writer, const Schema *schema) {
    thrift_begin_list(writer, FILE_SCHEMA, THRIFT_STRUCT, schema->count + 1);
    thrift_begin_struct(writer, THRIFT_ELEMENT);
    thrift_write_binary(writer, ELEMENT_NAME, slice_of_string("table"));
    thrift_write_i32(writer, ELEMENT_CHILD_COUNT, count_children(schema, FIELD_NONE));
    thrift_end_struct(writer);
    for (size_t i = 0; i < schema->count; i++) {
        write_element(writer, schema, (int32_t)i);
    }
}

static void write_path(ThriftWriter *writer, const Schema *schema, int32_t position) {
    if (position != FIELD_NONE) {
        write_path(writer, schema, schema->fields[position].parent);
        thrift_write_binary(writer, THRIFT_ELEMENT, slice_of_string(schema->fields[position].name));
    }
}

static void write_statistics(ThriftWriter *writer, const StoredStatistics *statistics) {
    thrift_begin_struct(writer, META_STATISTICS);
    thrift_write_i64(writer, STATISTICS_NULL_COUNT, statistics->null_count);
    if (statistics->has_bounds) {
        thrift_write_binary(writer, STATISTICS_MAX, statistics->max);
        thrift_write_binary(writer, STATISTICS_MIN, statistics->min);
        thrift_write_bool(writer, STATISTICS_MAX_IS_EXACT, !statistics->may_be_shortened);
        thrift_write_bool(writer, STATISTICS_MIN_IS_EXACT, !statistics->may_be_shortened);
    }
    thrift_end_struct(writer);
}

static void write_chunk_metadata(ThriftWriter *writer, const Schema *schema, int32_t position,
                                 RowRange rows, const ChunkMetadata *chunk) {
    bool has_dictionary = chunk->encoding == ENCODING_DICTIONARY;
    thrift_begin_struct(writer, CHUNK_METADATA);
    thrift_write_i32(writer, META_TYPE, parquet_type_of(schema->fields[position].type).physical);
    /* The reader takes the first for the values' encoding. */
    thrift_begin_list(writer, META_ENCODINGS, THRIFT_I32, has_dictionary ? 3 : 2);
    thrift_write_i32(writer, THRIFT_ELEMENT, (int32_t)chunk->encoding);
    thrift_write_i32(writer, THRIFT_ELEMENT, ENCODING_RLE);
    if (has_dictionary) {
        thrift_write_i32(writer, THRIFT_ELEMENT, ENCODING_PLAIN);
    }
    thrift_begin_list(writer, META_PATH, THRIFT_BINARY, field_level(schema, position));
    write_path(writer, schema, position);
    thrift_write_i32(writer, META_CODEC, CODEC_ZSTD);
    thrift_write_i64(writer, META_VALUE_COUNT, rows.end - rows.first);
    thrift_write_i64(writer, META_UNCOMPRESSED_SIZE, (int64_t)chunk->uncompressed_bytes);
    thrift_write_i64(writer, META_SIZE, (int64_t)chunk->pages.size);
    thrift_write_i64(writer, META_DATA_POSITION,
                     (int64_t)(chunk->pages.position + chunk->dictionary_bytes));
    if (has_dictionary) {
        thrift_write_i64(writer, META_DICTIONARY_POSITION, (int64_t)chunk->pages.position);
    }
    write_statistics(writer, &chunk->statistics);
    thrift_end_struct(writer);
}

static void write_group(ThriftWriter *writer, const Footer *footer, const RowGroup *group) {
    uint64_t uncompressed_bytes = 0;
    uint64_t size_bytes = 0;
    thrift_begin_struct(writer, THRIFT_ELEMENT);
    thrift_begin_list(writer, GROUP_CHUNKS, THRIFT_STRUCT, footer->leaf_count);
    for (size_t i = 0; i < footer->leaf_count; i++) {
        const ChunkMetadata *chunk = &group->chunks[i];
        thrift_begin_struct(writer, THRIFT_ELEMENT);
        thrift_write_i64(writer, CHUNK_FILE_OFFSET, 0);
        write_chunk_metadata(writer, &footer->schema, footer->leaves[i], group->rows, chunk);
        thrift_write_i64(writer, CHUNK_OFFSET_INDEX_POSITION,
                         (int64_t)chunk->offset_index.position);
        thrift_write_i32(writer, CHUNK_OFFSET_INDEX_SIZE, (int32_t)chunk->offset_index.size);
        if (chunk->column_index.size > 0) {
            thrift_write_i64(writer, CHUNK_COLUMN_INDEX_POSITION,
                             (int64_t)chunk->column_index.position);
            thrift_write_i32(writer, CHUNK_COLUMN_INDEX_SIZE, (int32_t)chunk->column_index.size);
        }
        thrift_end_struct(writer);
        uncompressed_bytes += chunk->uncompressed_bytes;
        size_bytes += chunk->pages.size;
    }
    thrift_write_i64(writer, GROUP_UNCOMPRESSED_SIZE, (int64_t)uncompressed_bytes);
    thrift_write_i64(writer, GROUP_ROW_COUNT, group->rows.end - group->rows.first);
    thrift_write_i64(writer, GROUP_POSITION, (int64_t)group->chunks[0].pages.position);
    thrift_write_i64(writer, GROUP_SIZE, (int64_t)size_bytes);
    thrift_end_struct(writer);
}

static void write_property(ThriftWriter *writer, const char *key, uint64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    thrift_begin_struct(writer, THRIFT_ELEMENT);
    thrift_write_binary(writer, PROPERTY_KEY, slice_of_string(key));
    thrift_write_binary(writer, PROPERTY_VALUE, slice_of_string(text));
    thrift_end_struct(writer);
}

void footer_write(const Footer *footer, Buffer *out) {
    ThriftWriter writer = {.out = out};
    thrift_begin_struct(&writer, THRIFT_ELEMENT);
    thrift_write_i32(&writer, FILE_VERSION, 1);
    write_schema(&writer, &footer->schema);
    thrift_write_i64(&writer, FILE_ROW_COUNT, footer->row_count);
    thrift_begin_list(&writer, FILE_ROW_GROUPS, THRIFT_STRUCT, footer->group_count);
    for (size_t i = 0; i < footer->group_count; i++) {
        write_group(&writer, footer, &footer->groups[i]);
    }
    thrift_begin_list(&writer, FILE_PROPERTIES, THRIFT_STRUCT, 3);
    write_property(&writer, FOOTER_KEY_VERSION, PARQUET_FORMAT_VERSION);
    write_property(&writer, FOOTER_KEY_COLUMN_INDEXES, footer->column_indexes.checksum);
    write_property(&writer, FOOTER_KEY_OFFSET_INDEXES, footer->offset_indexes.checksum);
    /* Java readers distrust the statistics of a file unless this has their form. */
    thrift_write_binary(&writer, FILE_CREATED_BY,
                        slice_of_string("varve version " VARVE_VERSION " (build release)"));
    thrift_begin_list(&writer, FILE_COLUMN_ORDERS, THRIFT_STRUCT, footer->leaf_count);
    for (size_t i = 0; i < footer->leaf_count; i++) {
        thrift_begin_struct(&writer, THRIFT_ELEMENT);
        write_empty_struct(&writer, ORDER_TYPE_DEFINED);
        thrift_end_struct(&writer);
    }
    thrift_end_struct(&writer);
}
