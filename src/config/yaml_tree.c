#include "config/yaml_tree.h"

#include <yaml.h>

#include "base/map.h"
#include "base/text.h"
#include "config/yaml_text.h"

enum { MAX_DEPTH = 16 };
/* Of nodes and their text, counting an alias as all that it stands for. */
#define MAX_TREE_BYTES (4 * MIB)

typedef struct {
    const char *path;
    Slice source;
    Arena *arena;
    Error *error;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    Map anchors;
    size_t tree_bytes;
} TreeReader;

static Status refuse(TreeReader *reader, size_t line, const char *cause) {
    return error_set(reader->error, STATUS_USAGE, "%s (%s:%zu)", cause, reader->path, line);
}

static Status refuse_syntax(TreeReader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    size_t line = parser->error == YAML_READER_ERROR
                      ? yaml_text_line_at(reader->source, parser->problem_offset)
                      : parser->problem_mark.line + 1;
    Slice text = yaml_text_line(reader->source, line);
    size_t spaces = 0;
    while (spaces < text.size && text.data[spaces] == ' ') {
        spaces++;
    }
    if (spaces < text.size && text.data[spaces] == '\t') {
        refuse(reader, line, "a line is indented with a tab, which YAML does not allow");
        return error_hint(reader->error, "indent with spaces");
    }
    const char *cause = arena_format(reader->arena, "not valid YAML: %s",
                                     parser->problem != NULL ? parser->problem : "unreadable");
    if (parser->context != NULL) {
        cause = arena_format(reader->arena, "%s %s from line %zu", cause, parser->context,
                             parser->context_mark.line + 1);
    }
    refuse(reader, line, cause);
    if (memmem(text.data, text.size, "${", 2) != NULL) {
        return error_hint(reader->error,
                          "between braces or brackets a variable needs quotes: \"${NAME}\"");
    }
    return STATUS_USAGE;
}

static Status advance(TreeReader *reader) {
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ? STATUS_OK : refuse_syntax(reader);
}

static size_t current_line(const TreeReader *reader) {
    return reader->event.start_mark.line + 1;
}

static Status count_node(TreeReader *reader, const Node *node, size_t depth) {
    reader->tree_bytes += sizeof *node + (node->text != NULL ? strlen(node->text) : 0) +
                          (node->key != NULL ? strlen(node->key) : 0);
    if (depth > MAX_DEPTH) {
        return refuse(reader, current_line(reader), "the settings are nested too deeply");
    }
    if (reader->tree_bytes > MAX_TREE_BYTES) {
        return refuse(reader, current_line(reader),
                      "the settings are too large once their aliases are written out");
    }
    return STATUS_OK;
}

/* Gives `node` members of its own, since each use of an anchor is read in its own way. */
static Status copy_members(TreeReader *reader, Node *node, size_t depth) {
    if (count_node(reader, node, depth) != STATUS_OK) {
        return STATUS_USAGE;
    }
    const Node *originals = node->members;
    node->members = node->count > 0 ? arena_zeroed(reader->arena, node->count, sizeof *node) : NULL;
    for (size_t i = 0; i < node->count; i++) {
        node->members[i] = originals[i];
        if (copy_members(reader, &node->members[i], depth + 1) != STATUS_OK) {
            return STATUS_USAGE;
        }
    }
    return STATUS_OK;
}

static Status read_alias(TreeReader *reader, Node *node, size_t depth) {
    const Node *anchored =
        map_get(&reader->anchors, slice_of_string((const char *)reader->event.data.alias.anchor));
    if (anchored == NULL) {
        refuse(reader, current_line(reader), "an alias names no anchor that ends before it");
        return error_hint(reader->error, "a value that starts with * needs quotes");
    }
    *node = *anchored;
    node->line = current_line(reader);
    return copy_members(reader, node, depth);
}

static Status read_scalar(TreeReader *reader, Node *node) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const yaml_event_t *event = &reader->event;
    node->text =
        arena_copy(reader->arena, slice_of(event->data.scalar.value, event->data.scalar.length));
    if (strlen(node->text) != event->data.scalar.length) {
        return refuse(reader, node->line, "a value contains a NUL character");
    }
    bool is_null = event->data.scalar.plain_implicit &&
                   text_position(node->text, nulls, COUNT_OF(nulls)) < COUNT_OF(nulls);
    node->kind = is_null ? NODE_NULL : NODE_SCALAR;
    return STATUS_OK;
}

static void add_member(Arena *arena, Node *parent, size_t *capacity, Node member) {
    parent->members =
        arena_grow(arena, parent->members, capacity, parent->count + 1, sizeof member);
    parent->members[parent->count++] = member;
}

static Status read_node(TreeReader *reader, Node *node, size_t depth);

static Status read_list(TreeReader *reader, Node *list, size_t depth) {
    size_t capacity = 0;
    while (advance(reader) == STATUS_OK) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            return STATUS_OK;
        }
        Node member;
        if (read_node(reader, &member, depth + 1) != STATUS_OK) {
            break;
        }
        add_member(reader->arena, list, &capacity, member);
    }
    return STATUS_USAGE;
}

/* `seen` maps the keys so far to their nodes. */
static Status read_pair(TreeReader *reader, Map *seen, Node *member, size_t depth) {
    Node *key = arena_zeroed(reader->arena, 1, sizeof *key);
    if (read_node(reader, key, depth) != STATUS_OK) {
        return STATUS_USAGE;
    }
    if (key->text == NULL) {
        return refuse(reader, key->line, "a key must be plain text");
    }
    const Node *earlier = map_get(seen, slice_of_string(key->text));
    if (earlier != NULL) {
        return refuse(reader, key->line,
                      arena_format(reader->arena, "key \"%s\" is already given on line %zu",
                                   text_excerpt(slice_of_string(key->text)).text, earlier->line));
    }
    map_put(seen, slice_of_string(key->text), key);
    if (advance(reader) != STATUS_OK || read_node(reader, member, depth) != STATUS_OK) {
        return STATUS_USAGE;
    }
    member->key = key->text;
    member->line = key->line;
    return STATUS_OK;
}

/* Adds what the merge key `<<` names and the mapping does not have itself. */
static Status inherit(TreeReader *reader, const Node *merged, Map *seen, Node *mapping,
                      size_t *capacity) {
    bool is_list = merged->kind == NODE_LIST;
    for (size_t i = 0; i < (is_list ? merged->count : 1); i++) {
        const Node *source = is_list ? &merged->members[i] : merged;
        if (source->kind != NODE_MAPPING) {
            return refuse(reader, merged->line, "\"<<\" can only merge mappings");
        }
        for (Node *member = source->members;
             member != NULL && member < source->members + source->count; member++) {
            if (map_get(seen, slice_of_string(member->key)) == NULL) {
                map_put(seen, slice_of_string(member->key), member);
                add_member(reader->arena, mapping, capacity, *member);
            }
        }
    }
    return STATUS_OK;
}

static Status read_mapping(TreeReader *reader, Node *mapping, size_t depth) {
    Map seen = {0};
    Node merged = {0};
    size_t capacity = 0;
    Status status = advance(reader);
    while (status == STATUS_OK && reader->event.type != YAML_MAPPING_END_EVENT) {
        Node member = {0};
        status = read_pair(reader, &seen, &member, depth + 1);
        if (status != STATUS_OK) {
            break;
        }
        if (strcmp(member.key, "<<") == 0) {
            merged = member;
        } else {
            add_member(reader->arena, mapping, &capacity, member);
        }
        status = advance(reader);
    }
    if (status == STATUS_OK && merged.key != NULL) {
        status = inherit(reader, &merged, &seen, mapping, &capacity);
    }
    map_free(&seen);
    return status;
}

/* Reads from the node's first event to its last. */
static Status read_node(TreeReader *reader, Node *node, size_t depth) {
    const yaml_event_t *event = &reader->event;
    *node = (Node){.line = current_line(reader)};
    if (event->type == YAML_ALIAS_EVENT) {
        return read_alias(reader, node, depth);
    }
    /* The three kinds of event all begin with an anchor and a tag. */
    const char *anchor = arena_string(reader->arena, (const char *)event->data.scalar.anchor);
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag != NULL && tag[0] == '!') {
        refuse(reader, node->line, "YAML tags have no meaning here");
        return error_hint(reader->error, "a value that starts with ! needs quotes");
    }
    if ((event->type == YAML_SCALAR_EVENT && read_scalar(reader, node) != STATUS_OK) ||
        count_node(reader, node, depth) != STATUS_OK) {
        return STATUS_USAGE;
    }
    if (event->type != YAML_SCALAR_EVENT) {
        node->kind = event->type == YAML_SEQUENCE_START_EVENT ? NODE_LIST : NODE_MAPPING;
        if ((node->kind == NODE_LIST ? read_list : read_mapping)(reader, node, depth) !=
            STATUS_OK) {
            return STATUS_USAGE;
        }
    }
    if (anchor != NULL) {
        Node *kept = arena_zeroed(reader->arena, 1, sizeof *kept);
        *kept = *node;
        map_put(&reader->anchors, slice_of_string(anchor), kept);
    }
    return STATUS_OK;
}

static Status read_documents(TreeReader *reader, Node *root) {
    while (advance(reader) == STATUS_OK) {
        if (reader->event.type == YAML_STREAM_END_EVENT) {
            return STATUS_OK;
        }
        if (reader->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        Node document;
        if (advance(reader) != STATUS_OK || read_node(reader, &document, 0) != STATUS_OK) {
            break;
        }
        if (document.kind != NODE_NULL && root->kind != NODE_NULL) {
            refuse(reader, document.line, "the file has a second YAML document");
            return error_hint(reader->error, "remove the --- line above it");
        }
        if (document.kind != NODE_NULL) {
            *root = document;
        }
    }
    return STATUS_USAGE;
}

Status yaml_tree_read(const char *path, Arena *arena, Node *root, Error *error) {
    *root = (Node){0};
    TreeReader reader = {.path = path, .arena = arena, .error = error};
    if (yaml_text_read(path, YAML_MAX_FILE_BYTES, arena, &reader.source, error) != STATUS_OK) {
        return error->status;
    }
    int is_ready = yaml_parser_initialize(&reader.parser);
    ASSERT(is_ready);
    yaml_parser_set_input_string(&reader.parser, reader.source.data, reader.source.size);
    Status status = read_documents(&reader, root);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    map_free(&reader.anchors);
    return status;
}

Node yaml_tree_merge(const Node *base, const Node *changes, Arena *arena) {
    bool is_over_mapping = base != NULL && base->kind == NODE_MAPPING;
    /* A key with nothing below it, say because that is commented out, changes nothing. */
    if (is_over_mapping && changes->kind == NODE_NULL) {
        return *base;
    }
    if (!is_over_mapping || changes->kind != NODE_MAPPING) {
        return *changes;
    }
    Map changed = {0};
    for (size_t i = 0; i < changes->count; i++) {
        map_put(&changed, slice_of_string(changes->members[i].key), &changes->members[i]);
    }
    Map overridden = {0};
    Node merged = {.kind = NODE_MAPPING, .line = base->line, .key = base->key};
    size_t capacity = 0;
    for (size_t i = 0; i < base->count; i++) {
        Slice key = slice_of_string(base->members[i].key);
        if (map_get(&changed, key) == NULL) {
            add_member(arena, &merged, &capacity, base->members[i]);
        } else {
            map_put(&overridden, key, &base->members[i]);
        }
    }
    for (size_t i = 0; i < changes->count; i++) {
        const Node *change = &changes->members[i];
        add_member(
            arena, &merged, &capacity,
            yaml_tree_merge(map_get(&overridden, slice_of_string(change->key)), change, arena));
    }
    map_free(&changed);
    map_free(&overridden);
    return merged;
}

const Node *node_get(const Node *mapping, const char *key) {
    for (size_t i = 0; mapping != NULL && mapping->kind == NODE_MAPPING && i < mapping->count;
         i++) {
        const Node *member = &mapping->members[i];
        if (member->kind != NODE_NULL && strcmp(member->key, key) == 0) {
            return member;
        }
    }
    return NULL;
}

const char *node_text(const Node *mapping, const char *key, const char *fallback) {
    const Node *member = node_get(mapping, key);
    return member != NULL ? member->text : fallback;
}

int64_t node_number(const Node *mapping, const char *key, int64_t fallback) {
    const Node *member = node_get(mapping, key);
    return member != NULL ? member->number : fallback;
}

PropertyList node_properties(const Node *mapping, Arena *arena) {
    PropertyList list = {0};
    for (size_t i = 0; mapping != NULL && i < mapping->count; i++) {
        const Node *member = &mapping->members[i];
        if (member->kind == NODE_SCALAR) {
            properties_set(&list, member->key, member->text, arena);
        }
    }
    return list;
}
