#include "table/store/xml.h"

#include <expat.h>
#include <limits.h>

enum { MAX_DEPTH = 16 };

typedef struct {
    XML_Parser parser;
    Arena *arena;
    XmlNode document;
    XmlNode *open[MAX_DEPTH + 1];
    XmlNode *last_child[MAX_DEPTH + 1];
    size_t depth;
    Buffer text;
} Builder;

static void begin_element(void *context, const char *name, const char **attributes) {
    (void)attributes;
    Builder *builder = context;
    size_t depth = builder->depth++;
    if (depth >= MAX_DEPTH) {
        XML_StopParser(builder->parser, XML_FALSE);
        return;
    }
    XmlNode *node = arena_zeroed(builder->arena, 1, sizeof *node);
    *node = (XmlNode){.name = arena_string(builder->arena, name), .text = ""};
    if (builder->last_child[depth] == NULL) {
        builder->open[depth]->first_child = node;
    } else {
        builder->last_child[depth]->next = node;
    }
    builder->last_child[depth] = node;
    builder->open[depth + 1] = node;
    builder->last_child[depth + 1] = NULL;
    builder->text.size = 0;
}

static void end_element(void *context, const char *name) {
    (void)name;
    Builder *builder = context;
    size_t depth = builder->depth--;
    if (depth <= MAX_DEPTH && builder->open[depth]->first_child == NULL) {
        builder->open[depth]->text = arena_string(builder->arena, buffer_string(&builder->text));
    }
}

static void add_text(void *context, const char *text, int size) {
    buffer_append(&((Builder *)context)->text, text, (size_t)size);
}

static void refuse_dtd(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)has_subset;
    XML_StopParser(((Builder *)context)->parser, XML_FALSE);
}

const XmlNode *xml_parse(Slice text, Arena *arena) {
    /* A server that takes long sends spaces meanwhile. */
    while (text.size > 0 && text.data[0] <= ' ') {
        text = slice_of(text.data + 1, text.size - 1);
    }
    if (text.size == 0 || text.size > INT_MAX) {
        return NULL;
    }
    Builder builder = {.parser = memory_checked(XML_ParserCreate(NULL)), .arena = arena};
    builder.open[0] = &builder.document;
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(builder.parser, add_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, refuse_dtd);
    bool is_whole = XML_Parse(builder.parser, (const char *)text.data, (int)text.size, XML_TRUE) ==
                    XML_STATUS_OK;
    XML_ParserFree(builder.parser);
    buffer_free(&builder.text);
    return is_whole ? builder.document.first_child : NULL;
}

bool xml_is(const XmlNode *node, const char *name) {
    return node != NULL && strcmp(node->name, name) == 0;
}

static const XmlNode *first_named(const XmlNode *node, const char *name) {
    while (node != NULL && !xml_is(node, name)) {
        node = node->next;
    }
    return node;
}

const XmlNode *xml_child(const XmlNode *node, const char *name) {
    return node == NULL ? NULL : first_named(node->first_child, name);
}

const char *xml_text(const XmlNode *node, const char *name) {
    const XmlNode *child = xml_child(node, name);
    return child == NULL ? "" : child->text;
}

const XmlNode *xml_next(const XmlNode *node) {
    return node == NULL ? NULL : first_named(node->next, node->name);
}

void xml_append_element(Buffer *out, const char *name, const char *text) {
    buffer_append_format(out, "<%s>", name);
    for (; *text != '\0'; text++) {
        if (strchr("<>&", *text) != NULL) {
            buffer_append_format(out, "&#%d;", *text);
        } else {
            buffer_append_byte(out, (uint8_t)*text);
        }
    }
    buffer_append_format(out, "</%s>", name);
}
