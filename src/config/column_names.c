#include "config/column_names.h"

#include "base/text.h"

bool column_name_is_reserved(Slice name) {
    static const char *const names[] = {
        COLUMN_NAME_PARTITION, COLUMN_NAME_OFFSET, COLUMN_NAME_TIMESTAMP, COLUMN_NAME_KEY,
        COLUMN_NAME_HEADERS,   COLUMN_NAME_REST,   COLUMN_NAME_VALUE};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal_ignoring_case(name, slice_of_string(names[i]))) {
            return true;
        }
    }
    return false;
}
