#include "config/topic_name.h"

#include "base/text.h"

Status topic_name_check(const char *name, Error *error) {
    size_t size = strlen(name);
    bool is_dots = size <= 2 && strspn(name, ".") == size;
    if (!is_dots && size <= TOPIC_NAME_MAX_BYTES &&
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == size) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "\"%s\" is not a valid topic name",
              text_excerpt(slice_of(name, size)).text);
    return error_hint(error, "use up to %d letters, digits, '.', '_' and '-'",
                      TOPIC_NAME_MAX_BYTES);
}
