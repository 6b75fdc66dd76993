#include "jobs/archive/record_json.h"

#include "base/text.h"
#include "stream/wire/record.h"

#define BASE64_SUFFIX "_base64"

static Slice unquoted(const JsonValue *string) {
    return slice_of(string->text.data + 1, string->text.size - 2);
}

/* The name without the suffix, if it has that. */
static Slice stem_of(Slice name) {
    size_t size = strlen(BASE64_SUFFIX);
    bool has_suffix =
        name.size > size && slice_is(slice_of(name.data + name.size - size, size), BASE64_SUFFIX);
    return slice_of(name.data, name.size - (has_suffix ? size : 0));
}

bool record_json_names_bytes(const JsonValue *key, const char *name) {
    return slice_is(stem_of(unquoted(key)), name);
}

bool record_json_read_bytes(const JsonValue *key, const JsonValue *value, Buffer *scratch,
                            Slice *bytes) {
    *bytes = (Slice){0};
    if (value->kind != JSON_KIND_STRING) {
        return value->kind == JSON_KIND_NULL;
    }
    if (stem_of(unquoted(key)).size == unquoted(key).size) {
        *bytes = json_value_content(value, scratch);
        return true;
    }
    scratch->size = 0;
    bool is_valid = text_append_from_base64(scratch, unquoted(value));
    *bytes = buffer_slice(scratch);
    return is_valid;
}

static bool read_header(const JsonValue *object, Buffer *key_scratch, Buffer *value_scratch,
                        RecordHeader *header) {
    *header = (RecordHeader){0};
    JsonItems members = json_items(object);
    JsonValue name;
    JsonValue value;
    bool is_valid = true;
    while (is_valid && json_items_next(&members, &name, &value)) {
        is_valid = record_json_names_bytes(&name, "key")
                       ? record_json_read_bytes(&name, &value, key_scratch, &header->key)
                       : record_json_read_bytes(&name, &value, value_scratch, &header->value);
    }
    return is_valid && header->key.data != NULL;
}

bool record_json_read_headers(const JsonValue *list, Buffer *headers) {
    if (list->kind != JSON_KIND_ARRAY) {
        return false;
    }
    Buffer key_scratch = {0};
    Buffer value_scratch = {0};
    JsonItems items = json_items(list);
    JsonValue item;
    bool is_valid = true;
    while (is_valid && json_items_next(&items, NULL, &item)) {
        RecordHeader header;
        is_valid = item.kind == JSON_KIND_OBJECT &&
                   read_header(&item, &key_scratch, &value_scratch, &header);
        if (is_valid) {
            record_append_header(headers, header);
        }
    }
    buffer_free(&key_scratch);
    buffer_free(&value_scratch);
    return is_valid;
}
