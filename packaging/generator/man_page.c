#include <ctype.h>

#include "generator.h"

/* Text that roff shows as it is, and that can be pasted into a shell. */
static void append_lines(Buffer *out, const char *text) {
    static const char special[] = "\\-'`\"~^";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(dq", "\\(ti", "\\(ha"};
    for (const char *at = text; *at != '\0'; at++) {
        const char *found = strchr(special, *at);
        if (*at == '.' && (at == text || at[-1] == '\n')) {
            buffer_append_string(out, "\\&");
        }
        if (found != NULL) {
            buffer_append_string(out, escapes[found - special]);
        } else {
            buffer_append_byte(out, (uint8_t)*at);
        }
    }
    if (out->data[out->size - 1] != '\n') {
        buffer_append_byte(out, '\n');
    }
}

static void append_under(Buffer *out, const char *request, const char *text) {
    buffer_append_string(out, request);
    append_lines(out, text);
}

static void append_flags(Buffer *out, const Flag *flags, Arena *arena) {
    for (const Flag *flag = flags; flag != NULL && flag->name != NULL; flag++) {
        append_under(out, ".TP\n.B ",
                     flag->value != NULL ? arena_format(arena, "%s %s", flag->name, flag->value)
                                         : flag->name);
        append_lines(out, arena_format(arena, "%s%s", flag->help,
                                       flag->is_repeatable ? " (repeatable)" : ""));
    }
}

void append_man_page(Buffer *out, Arena *arena) {
    buffer_append_string(out, ".SH OPTIONS\nEvery command takes these.\n");
    append_flags(out, global_flags, arena);
    buffer_append_string(out, ".SH COMMANDS\n");
    for (const Command *const *each = all_commands; *each != NULL; each++) {
        const Command *command = *each;
        append_under(out, ".SS ", command_usage(command, arena));
        append_lines(out, arena_format(arena, "%c%s.", toupper((uint8_t)command->summary[0]),
                                       command->summary + 1));
        if (command->details != NULL) {
            append_under(out, ".PP\n", command->details);
        }
        append_flags(out, command->flags, arena);
        /* Filled, so that a narrow terminal wraps a long example and does not cut it. */
        buffer_append_string(out, ".PP\nFor example:\n.RS 4\n");
        for (const char *rest = command->example; *rest != '\0';) {
            size_t size = strcspn(rest, "\n");
            append_under(out, ".br\n", arena_copy(arena, slice_of(rest, size)));
            rest += size + (rest[size] == '\n');
        }
        buffer_append_string(out, ".RE\n");
    }
}
