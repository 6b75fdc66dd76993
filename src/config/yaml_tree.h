/* A YAML file as a tree of bounded size, with aliases and merge keys resolved. */
#pragma once

#include "config/property.h"

#define YAML_MAX_FILE_BYTES MIB

typedef enum { NODE_NULL, NODE_SCALAR, NODE_LIST, NODE_MAPPING } NodeKind;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    size_t line;     /* of its key, if it has one */
    const char *key; /* in a mapping, where no other member has it */
    const char *text;
    int64_t number;    /* what `text` stands for, once shape_check has read it */
    bool has_variable; /* in the text as written, once shape_check has read it */
    Node *members;
    size_t count;
};

/* Reads UTF-8, UTF-16 or Windows-1252. Errors are STATUS_USAGE, give `path` and the line, and
 * quote no value. An empty file is a null node. */
MUST_CHECK Status yaml_tree_read(const char *path, Arena *arena, Node *root, Error *error);

/* `base` overridden by `changes`: mappings key by key, anything else whole. What comes from
 * `changes` comes last. */
Node yaml_tree_merge(const Node *base, const Node *changes, Arena *arena);

/* NULL if the member is absent or null, or if `mapping` is NULL. */
const Node *node_get(const Node *mapping, const char *key);
const char *node_text(const Node *mapping, const char *key, const char *fallback);
int64_t node_number(const Node *mapping, const char *key, int64_t fallback);
/* The members that have a value. */
PropertyList node_properties(const Node *mapping, Arena *arena);
