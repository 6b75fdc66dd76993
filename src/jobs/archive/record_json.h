/* Reads back the forms in which reject files and the `_headers` column keep a record's bytes. */
#pragma once

#include "format/decode/json_scan.h"

/* Whether the member `key` is "<name>" or "<name>_base64". */
bool record_json_names_bytes(const JsonValue *key, const char *name);
/* Undoes text_append_json_bytes for such a member. `*bytes` may point into the value or into
 * `scratch`. False if the value is not in that form. */
bool record_json_read_bytes(const JsonValue *key, const JsonValue *value, Buffer *scratch,
                            Slice *bytes);
/* Undoes record_append_headers_json, and appends the headers as a Record has them. */
bool record_json_read_headers(const JsonValue *list, Buffer *headers);
