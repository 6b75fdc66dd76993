#include "app/cli/paragraph.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum { NARROWEST_TEXT = 30, WIDEST_LINE = 120 };

static size_t text_width(int indent) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < indent + NARROWEST_TEXT) {
        return SIZE_MAX;
    }
    return (size_t)(MIN_OF(size.ws_col - 1, WIDEST_LINE) - indent);
}

void paragraph_append(Buffer *out, const char *label, int indent, const char *text) {
    size_t width = text_width(indent);
    do {
        size_t size = strlen(text);
        if (size > width) {
            const char *space = memrchr(text, ' ', width + 1);
            size = space != NULL ? (size_t)(space - text) : strcspn(text, " ");
        }
        buffer_append_format(out, "%-*s", indent, label);
        text_append_printable(out, slice_of(text, size));
        buffer_append_byte(out, '\n');
        text += size + (text[size] == ' ');
        label = "";
    } while (*text != '\0');
}
