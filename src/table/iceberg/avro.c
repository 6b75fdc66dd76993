#include "table/iceberg/avro.h"

#include "base/uuid.h"

#define MAGIC "Obj\x01"

void avro_append_array(Buffer *out, int64_t count, Slice items) {
    if (count > 0) {
        avro_append_long(out, count);
        buffer_append_slice(out, items);
    }
    avro_append_long(out, 0);
}

static void append_property(Buffer *out, AvroProperty property) {
    avro_append_bytes(out, slice_of_string(property.key));
    avro_append_bytes(out, slice_of_string(property.value));
}

void avro_append_file(Buffer *out, const AvroProperty *properties, size_t property_count,
                      int64_t count, Slice records) {
    Uuid marker = uuid_random();
    buffer_append_string(out, MAGIC);
    avro_append_long(out, (int64_t)property_count + 1);
    /* Avro's default, but PyIceberg assumes another. */
    append_property(out, (AvroProperty){"avro.codec", "null"});
    for (size_t i = 0; i < property_count; i++) {
        append_property(out, properties[i]);
    }
    avro_append_long(out, 0);
    buffer_append(out, marker.bytes, sizeof marker.bytes);
    if (count > 0) {
        avro_append_long(out, count);
        avro_append_bytes(out, records);
        buffer_append(out, marker.bytes, sizeof marker.bytes);
    }
}

AvroFile avro_open_file(Slice bytes, const char *key) {
    AvroFile file = {0};
    ByteCursor in = {.rest = bytes};
    bool is_whole = slice_is(bytes_take(&in, strlen(MAGIC)), MAGIC);
    for (int64_t left = avro_take_long(&in); left > 0 && !in.failed; left--) {
        Slice name = avro_take_bytes(&in);
        Slice value = avro_take_bytes(&in);
        if (key != NULL && slice_is(name, key)) {
            file.property = value;
        }
    }
    is_whole &= avro_take_long(&in) == 0;
    Slice marker = bytes_take(&in, sizeof(Uuid));
    file.records = in;
    if (in.rest.size > 0) {
        file.count = avro_take_long(&in);
        file.records.rest = avro_take_bytes(&in);
        is_whole &= slice_equal(bytes_take(&in, sizeof(Uuid)), marker);
    }
    if (!is_whole || in.failed || in.rest.size > 0 ||
        (uint64_t)file.count > file.records.rest.size) {
        file.count = 0;
        bytes_fail(&file.records);
    }
    return file;
}
