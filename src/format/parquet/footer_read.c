#include <inttypes.h>

#include "base/text.h"
#include "format/parquet/footer.h"
#include "format/parquet/footer_ids.h"
#include "format/parquet/thrift.h"

typedef struct {
    ParquetType type;
    Slice name;
    int64_t child_count;
    int32_t id;
} Element;

static Element read_element(ByteCursor *in) {
    Element element = {.type = {PHYSICAL_NONE, CONVERTED_NONE}, .name = slice_of_string("")};
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        switch (field.id) {
        case ELEMENT_TYPE:
            element.type.physical = (int)thrift_read_count(in);
            break;
        case ELEMENT_NAME:
            element.name = thrift_read_binary(in);
            break;
        case ELEMENT_CHILD_COUNT:
            element.child_count = thrift_read_count(in);
            break;
        case ELEMENT_CONVERTED_TYPE:
            element.type.converted = (int)thrift_read_count(in);
            break;
        case ELEMENT_FIELD_ID:
            element.id = (int32_t)thrift_read_count(in);
            break;
        default:
            thrift_skip(in, field.type);
        }
    }
    return element;
}

/* JSON comes back as a string. */
static ColumnType column_type_of(ByteCursor *in, ParquetType stored) {
    for (ColumnType type = COLUMN_BOOL; type <= COLUMN_STRUCT; type++) {
        ParquetType candidate = parquet_type_of(type);
        if (candidate.physical == stored.physical && candidate.converted == stored.converted) {
            return type;
        }
    }
    bytes_fail(in);
    return COLUMN_BOOL;
}

static void read_members(ByteCursor *in, Schema *schema, int32_t parent, int64_t count) {
    if (count == 0 || field_level(schema, parent) == PARQUET_MAX_DEPTH) {
        bytes_fail(in);
    }
    for (; count > 0 && !in->failed; count--) {
        Element element = read_element(in);
        ColumnType type = column_type_of(in, element.type);
        int32_t position = schema_add(schema, parent, element.name, type, element.id);
        if (type == COLUMN_STRUCT) {
            read_members(in, schema, position, element.child_count);
        }
    }
}

static void read_schema(ByteCursor *in, Footer *footer) {
    size_t count = thrift_read_list(in, THRIFT_STRUCT);
    read_members(in, &footer->schema, FIELD_NONE, read_element(in).child_count);
    if (footer->schema.count + 1 != count) {
        bytes_fail(in);
    }
    footer_find_leaves(footer);
}

static void read_statistics(ByteCursor *in, StoredStatistics *statistics) {
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        switch (field.id) {
        case STATISTICS_NULL_COUNT:
            statistics->null_count = thrift_read_count(in);
            break;
        case STATISTICS_MAX:
            statistics->max = thrift_read_binary(in);
            break;
        case STATISTICS_MIN:
            statistics->min = thrift_read_binary(in);
            break;
        default:
            thrift_skip(in, field.type);
        }
    }
    statistics->has_bounds = statistics->min.data != NULL && statistics->max.data != NULL;
}

static uint64_t read_size(ByteCursor *in) {
    return (uint64_t)thrift_read_count(in);
}

static Encoding read_first_encoding(ByteCursor *in) {
    ByteCursor list = *in;
    thrift_skip(in, THRIFT_LIST);
    thrift_read_list(&list, THRIFT_I32);
    return (Encoding)thrift_read_count(&list);
}

static void read_chunk_metadata(ByteCursor *in, ChunkMetadata *chunk) {
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        switch (field.id) {
        case META_ENCODINGS:
            chunk->encoding = read_first_encoding(in);
            break;
        case META_SIZE:
            chunk->pages.size = read_size(in);
            break;
        case META_DATA_POSITION:
            chunk->pages.position = read_size(in);
            break;
        case META_DICTIONARY_POSITION:
            chunk->dictionary_bytes = chunk->pages.position - read_size(in);
            chunk->pages.position -= chunk->dictionary_bytes;
            break;
        case META_STATISTICS:
            read_statistics(in, &chunk->statistics);
            break;
        default:
            thrift_skip(in, field.type);
        }
    }
}

static void read_chunk(ByteCursor *in, ChunkMetadata *chunk) {
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        switch (field.id) {
        case CHUNK_METADATA:
            read_chunk_metadata(in, chunk);
            break;
        case CHUNK_OFFSET_INDEX_POSITION:
            chunk->offset_index.position = read_size(in);
            break;
        case CHUNK_OFFSET_INDEX_SIZE:
            chunk->offset_index.size = read_size(in);
            break;
        case CHUNK_COLUMN_INDEX_POSITION:
            chunk->column_index.position = read_size(in);
            break;
        case CHUNK_COLUMN_INDEX_SIZE:
            chunk->column_index.size = read_size(in);
            break;
        default:
            thrift_skip(in, field.type);
        }
    }
}

static void read_group(ByteCursor *in, Footer *footer) {
    RowGroup *group = footer_add_group(footer, 0);
    int64_t row_count = 0;
    size_t chunk_count = 0;
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        if (field.id == GROUP_CHUNKS) {
            chunk_count = thrift_read_list(in, THRIFT_STRUCT);
            for (size_t i = 0; i < footer->leaf_count; i++) {
                read_chunk(in, &group->chunks[i]);
            }
        } else if (field.id == GROUP_ROW_COUNT) {
            row_count = thrift_read_count(in);
        } else {
            thrift_skip(in, field.type);
        }
    }
    if (chunk_count != footer->leaf_count || row_count == 0 || row_count > ROW_GROUP_MAX_ROWS) {
        bytes_fail(in);
        return;
    }
    footer->row_count += row_count;
    group->rows.end = footer->row_count;
}

static uint64_t parse_number(Slice text) {
    uint64_t value = 0;
    for (size_t i = 0; i < text.size && is_digit(text.data[i]); i++) {
        value = value * 10 + (text.data[i] - '0');
    }
    return value;
}

static void read_property(ByteCursor *in, Footer *footer, uint64_t *version) {
    Slice key = {0};
    for (ThriftField field = {0}; thrift_next_field(in, &field);) {
        Slice text = thrift_read_binary(in);
        if (field.id == PROPERTY_KEY) {
            key = text;
        } else if (slice_is(key, FOOTER_KEY_VERSION)) {
            *version = parse_number(text);
        } else if (slice_is(key, FOOTER_KEY_COLUMN_INDEXES)) {
            footer->column_indexes.checksum = parse_number(text);
        } else if (slice_is(key, FOOTER_KEY_OFFSET_INDEXES)) {
            footer->offset_indexes.checksum = parse_number(text);
        }
    }
}

/* The chunks follow one another, and the page index fills the room between them and the footer. */
static bool check_layout(Footer *footer, uint64_t footer_position) {
    FileExtent rest = {PARQUET_MAGIC_BYTES, footer_position - PARQUET_MAGIC_BYTES};
    for (size_t g = 0; g < footer->group_count; g++) {
        for (size_t i = 0; i < footer->leaf_count; i++) {
            const ChunkMetadata *chunk = &footer->groups[g].chunks[i];
            if (chunk->pages.position != rest.position || chunk->pages.size > rest.size ||
                chunk->dictionary_bytes >= chunk->pages.size ||
                !encoding_fits(chunk->encoding, footer->schema.fields[footer->leaves[i]].type)) {
                return false;
            }
            rest = (FileExtent){rest.position + chunk->pages.size, rest.size - chunk->pages.size};
        }
    }
    uint64_t middle = footer->group_count == 0 ? rest.position
                                               : footer->groups[0].chunks[0].offset_index.position;
    footer->column_indexes.extent = (FileExtent){rest.position, middle - rest.position};
    footer->offset_indexes.extent = (FileExtent){middle, footer_position - middle};
    return rest.position <= middle && middle <= footer_position;
}

Status footer_read(Slice bytes, uint64_t position, Footer *footer, Error *error) {
    /* The version comes last, and must be known before the rest is given a meaning. */
    ByteCursor in = {.rest = bytes};
    ByteCursor schema = {.rest = slice_of(bytes.data, 0)};
    ByteCursor groups = schema;
    uint64_t version = 0;
    for (ThriftField field = {0}; thrift_next_field(&in, &field);) {
        if (field.id == FILE_PROPERTIES) {
            for (size_t left = thrift_read_list(&in, THRIFT_STRUCT); left > 0; left--) {
                read_property(&in, footer, &version);
            }
            continue;
        }
        schema = field.id == FILE_SCHEMA ? in : schema;
        groups = field.id == FILE_ROW_GROUPS ? in : groups;
        thrift_skip(&in, field.type);
    }
    if (version > PARQUET_FORMAT_VERSION) {
        error_set(error, STATUS_UNSUPPORTED,
                  "it has format version %" PRIu64 ", and this Varve reads up to version %d",
                  version, PARQUET_FORMAT_VERSION);
        return error_hint(error, "upgrade Varve");
    }
    read_schema(&schema, footer);
    for (size_t left = thrift_read_list(&groups, THRIFT_STRUCT); left > 0 && !groups.failed;
         left--) {
        read_group(&groups, footer);
    }
    if (in.failed || schema.failed || groups.failed || version == 0 ||
        !check_layout(footer, position)) {
        return error_set(error, STATUS_CORRUPT, "its footer is not one that Varve wrote");
    }
    return STATUS_OK;
}
