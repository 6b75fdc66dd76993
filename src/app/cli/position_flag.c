#include "app/cli/position_flag.h"

#include "base/instant_parse.h"
#include "base/text.h"
#include "base/units.h"

Status flag_position(const Invocation *call, const char *name, StreamPosition *position,
                     Error *error) {
    const char *text = flag_value(call, name);
    if (text == NULL) {
        return STATUS_OK;
    }
    if (strcmp(text, "earliest") == 0 || strcmp(text, "latest") == 0) {
        *position = (StreamPosition){POSITION_OFFSET, text[0] == 'e' ? 0 : INT64_MAX};
        return STATUS_OK;
    }
    if (text[strspn(text, "+-0123456789.")] == '\0' &&
        strchr(text + (text[0] == '-'), '-') == NULL) {
        position->kind = POSITION_OFFSET;
        return flag_integer(call, name, 0, INT64_MAX, &position->value, error);
    }
    int64_t time_us;
    if (!instant_is_valid(instant_parse(NULL, slice_of_string(text), &time_us))) {
        int64_t age_us;
        if (units_parse_duration(text, 0, &age_us, error) != STATUS_OK) {
            error_set(error, STATUS_USAGE, "%s: \"%s\" is no place in a topic", name,
                      text_excerpt(slice_of_string(text)).text);
            return error_hint(error, "give earliest, latest, an offset, a time such as "
                                     "2025-01-15T10:00:00Z, or an age such as 2h");
        }
        time_us = clock_wall_us() - age_us;
    }
    *position = (StreamPosition){POSITION_TIME, floor_divide(time_us + US_PER_MS - 1, US_PER_MS)};
    return STATUS_OK;
}
