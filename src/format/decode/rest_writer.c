#include "format/decode/rest_writer.h"

#include "base/text.h"

static bool is_within(const Member *member, const Member *object) {
    while (member != NULL && member != object) {
        member = member->parent;
    }
    return member == object;
}

static void close_object(RestWriter *rest) {
    buffer_append_byte(&rest->text, '}');
    rest->open = rest->open->parent;
}

static void append_name(RestWriter *rest, const Member *member) {
    if (rest->text.data[rest->text.size - 1] != '{') {
        buffer_append_byte(&rest->text, ',');
    }
    text_append_json(&rest->text, member->name);
    buffer_append_byte(&rest->text, ':');
}

static void open_down_to(RestWriter *rest, const Member *object) {
    if (rest->open == object) {
        return;
    }
    if (object->parent != NULL) {
        open_down_to(rest, object->parent);
        append_name(rest, object);
    }
    buffer_append_byte(&rest->text, '{');
    rest->open = object;
}

void rest_writer_add(RestWriter *rest, const Member *member, Slice value) {
    while (rest->open != NULL && !is_within(member->parent, rest->open)) {
        close_object(rest);
    }
    open_down_to(rest, member->parent);
    append_name(rest, member);
    json_append_compact(&rest->text, value);
}

Slice rest_writer_finish(RestWriter *rest) {
    while (rest->open != NULL) {
        close_object(rest);
    }
    return rest->text.size == 0 ? (Slice){0} : buffer_slice(&rest->text);
}
