#include "jobs/archive/import_send.h"

#include <inttypes.h>

#include "base/logging.h"
#include "base/text.h"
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

static bool is_same_cell(const JsonValue *earlier, const JsonValue *later) {
    return (earlier->kind == JSON_KIND_STRING) != (later->kind == JSON_KIND_STRING) ||
           slice_equal(earlier->text, later->text);
}

static bool items_of_object(Slice text, JsonItems *items) {
    JsonValue root;
    if (json_validate(text, &root, &(Error){0}) != STATUS_OK || root.kind != JSON_KIND_OBJECT) {
        return false;
    }
    *items = json_items(&root);
    return true;
}

bool import_is_same_record(Slice earlier, Slice later) {
    if (text_equal_ignoring_case(earlier, later)) {
        return true;
    }
    JsonItems items[2];
    if (!items_of_object(earlier, &items[0]) || !items_of_object(later, &items[1])) {
        return false;
    }
    for (;;) {
        JsonValue names[2];
        JsonValue values[2];
        bool earlier_has_more = json_items_next(&items[0], &names[0], &values[0]);
        bool later_has_more = json_items_next(&items[1], &names[1], &values[1]);
        if (!earlier_has_more || !later_has_more) {
            return earlier_has_more == later_has_more;
        }
        if (!text_equal_ignoring_case(names[0].text, names[1].text) ||
            !is_same_cell(&values[0], &values[1])) {
            return false;
        }
    }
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
