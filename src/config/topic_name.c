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

Status topic_name_check_writable(const char *name, Error *error) {
    static const char *const internal[] = {"__consumer_offsets", "__transaction_state",
                                           "__share_group_state", "__cluster_metadata"};
    for (size_t i = 0; i < COUNT_OF(internal); i++) {
        if (strcmp(name, internal[i]) == 0) {
            error_set(error, STATUS_USAGE, "\"%s\" is the name of one of Kafka's internal topics",
                      name);
            return error_hint(error, "choose another name");
        }
    }
    return topic_name_check(name, error);
}
