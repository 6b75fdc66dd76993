/* The little XML that S3 and STS speak: elements with text, and no attributes or DTD. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef struct XmlNode XmlNode;

struct XmlNode {
    const char *name;
    const char *text; /* empty for one that has children */
    XmlNode *first_child;
    XmlNode *next;
};

/* The root, or NULL for anything but a whole, well-formed document. */
const XmlNode *xml_parse(Slice text, Arena *arena);

/* These accept a NULL node. */
bool xml_is(const XmlNode *node, const char *name);
/* The first child of that name, or NULL. */
const XmlNode *xml_child(const XmlNode *node, const char *name);
/* Its text, or "". */
const char *xml_text(const XmlNode *node, const char *name);
/* The next sibling of the same name, or NULL. */
const XmlNode *xml_next(const XmlNode *node);

/* <name>text</name> */
void xml_append_element(Buffer *out, const char *name, const char *text);
