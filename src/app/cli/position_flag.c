#include "app/cli/position_flag.h"

#include "app/service/topic_use.h"

Status flag_position(const Invocation *call, const char *name, StreamPosition *position,
                     Error *error) {
    const char *text = flag_value(call, name);
    if (text == NULL) {
        return STATUS_OK;
    }
    return position_parse(text, position, error) == STATUS_OK ? STATUS_OK
                                                              : error_prefix(error, "%s", name);
}
