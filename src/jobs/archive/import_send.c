#include "jobs/archive/import_send.h"

#include <inttypes.h>

#include "base/logging.h"
#include "base/units.h"
#include "format/decode/json_scan.h"

enum { MAX_SKIP_WARNINGS = 20 };

Slice import_record_key(const InputRecord *record, const FieldPath *path, Buffer *scratch) {
    if (path->step_count == 0 || record->problem != NULL) {
        return (Slice){0};
    }
    JsonCursor cursor = json_cursor(record->value);
    JsonValue root;
    JsonValue value;
    return json_scan_value(&cursor, &root) &&
                   json_find(&root, path->steps, path->step_count, &value)
               ? json_value_content(&value, scratch)
               : (Slice){0};
}

size_t import_record_bytes(const InputRecord *record, Slice key) {
    size_t header_bytes =
        record->problem != NULL ? strlen(HEADER_INPUT_ERROR) + strlen(record->problem) : 0;
    return record->value.data == NULL ? SIZE_MAX : key.size + record->value.size + header_bytes;
}

bool import_can_send(const ImportSender *sender, const InputRecord *record, Slice key) {
    return import_record_bytes(record, key) <= stream_producer_max_record_bytes(sender->producer);
}

Status import_send(ImportSender *sender, const InputRecord *record, OutgoingRecord envelope,
                   Error *error) {
    if (!import_can_send(sender, record, envelope.key)) {
        if (++sender->skipped > MAX_SKIP_WARNINGS) {
            return STATUS_OK;
        }
        if (record->value.data == NULL) {
            logging_write(LOG_LEVEL_WARNING, "input", "%s; skipped", record->problem);
        } else {
            logging_write(LOG_LEVEL_WARNING, "input",
                          "%s:%" PRId64 ": a record of %zu bytes is larger than the topic's "
                          "max.message.bytes allows; skipped",
                          sender->file_name, record->line, record->value.size);
        }
        return STATUS_OK;
    }
    RecordHeader header = {.key = slice_of_string(HEADER_INPUT_ERROR)};
    if (record->problem != NULL) {
        header.value = slice_of_string(record->problem);
        envelope.headers = &header;
        envelope.header_count = 1;
    }
    envelope.value = record->value;
    sender->sent++;
    return stream_producer_send(sender->producer, &envelope, error);
}

Status import_check_skipped(int64_t skipped, Error *error) {
    if (skipped == 0) {
        return STATUS_OK;
    }
    error_set(error, STATUS_LIMIT, "%s %s too large, and skipped", units_count_text(skipped).text,
              skipped == 1 ? "record was" : "records were");
    return error_hint(
        error,
        "a record may have %zu MiB, or what the topic's max.message.bytes allows if that is less",
        ARCHIVE_MAX_RECORD_BYTES / MIB);
}

void known_fields_add(KnownFields *known, const char *path) {
    if (path == NULL) {
        return;
    }
    known->items = arena_grow(known->arena, known->items, &known->capacity, known->count + 1,
                              sizeof *known->items);
    known->items[known->count++] = arena_string(known->arena, path);
}

static void add_definition(KnownFields *known, const TableDefinition *definition) {
    for (size_t i = 0; i < definition->index.count; i++) {
        const Attribute *attribute = &definition->index.attributes[i];
        known_fields_add(known, attribute->field);
        known_fields_add(known, attribute->lat);
        known_fields_add(known, attribute->lon);
    }
    for (size_t i = 0; i < definition->column_count; i++) {
        known_fields_add(known, definition->columns[i].path);
    }
}

Status known_fields_add_table(KnownFields *known, Catalog *catalog, const Table *table,
                              Error *error) {
    add_definition(known, &table->definition);
    Schema schema = {0};
    Status status = catalog_load_schema(catalog, table->id, &schema, error);
    for (size_t i = 0; i < schema.count; i++) {
        known_fields_add(known, schema.fields[i].path);
    }
    schema_free(&schema);
    return status;
}
