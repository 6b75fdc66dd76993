#include "config/column_type.h"

#include <string.h>

#include "base/memory.h"

static const char *const names[] = {
    [COLUMN_BOOL] = "bool",           [COLUMN_INT] = "int",
    [COLUMN_LONG] = "long",           [COLUMN_DOUBLE] = "double",
    [COLUMN_TIMESTAMP] = "timestamp", [COLUMN_STRING] = "string",
    [COLUMN_JSON] = "json",           [COLUMN_BINARY] = "binary",
    [COLUMN_STRUCT] = "struct",
};

const char *column_type_name(ColumnType type) {
    return names[type];
}

bool column_type_from_name(const char *name, ColumnType *type) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(names[i], name) == 0) {
            *type = (ColumnType)i;
            return true;
        }
    }
    return false;
}
