#include "app/cli/command.h"

#include "app/cli/command_line.h"
#include "base/units.h"

static bool is_declared(const Flag *flag, const char *name) {
    while (flag != NULL && flag->name != NULL && strcmp(flag->name, name) != 0) {
        flag++;
    }
    return flag != NULL && flag->name != NULL;
}

const char *flag_value(const Invocation *call, const char *name) {
    ASSERT(is_declared(global_flags, name) || is_declared(call->command->flags, name));
    for (size_t i = call->flag_count; i-- > 0;) {
        if (strcmp(call->flags[i].flag->name, name) == 0) {
            return call->flags[i].value;
        }
    }
    return NULL;
}

bool flag_is_set(const Invocation *call, const char *name) {
    return flag_value(call, name) != NULL;
}

FlagValues flag_values(const Invocation *call, const char *name) {
    ASSERT(is_declared(call->command->flags, name));
    FlagValues values = {.items =
                             arena_zeroed(call->arena, call->flag_count + 1, sizeof *values.items)};
    for (size_t i = 0; i < call->flag_count; i++) {
        if (strcmp(call->flags[i].flag->name, name) == 0) {
            values.items[values.count++] = call->flags[i].value;
        }
    }
    return values;
}

Status flag_integer(const Invocation *call, const char *name, int64_t min, int64_t max,
                    int64_t *value, Error *error) {
    const char *text = flag_value(call, name);
    return text == NULL || units_parse_integer(text, min, max, value, error) == STATUS_OK
               ? STATUS_OK
               : error_prefix(error, "%s", name);
}

Status flag_duration(const Invocation *call, const char *name, int64_t *duration_us, Error *error) {
    const char *text = flag_value(call, name);
    return text == NULL || units_parse_duration(text, 0, duration_us, error) == STATUS_OK
               ? STATUS_OK
               : error_prefix(error, "%s", name);
}

Status flag_choice(const Invocation *call, const char *name, const char *const *choices,
                   size_t choice_count, size_t *position, Error *error) {
    const char *text = flag_value(call, name);
    return text == NULL ||
                   units_parse_choice(text, choices, choice_count, position, error) == STATUS_OK
               ? STATUS_OK
               : error_prefix(error, "%s", name);
}

SettingsFlags flag_settings(const Invocation *call) {
    return (SettingsFlags){.config = flag_value(call, "--config"),
                           .environment = flag_value(call, "--env"),
                           .data_dir = flag_value(call, "--data-dir")};
}
