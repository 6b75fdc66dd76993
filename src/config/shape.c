#include "config/shape.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

enum { MAX_KEYS = 64 };
#define MAX_EXPANDED_BYTES (64 * MIB)

Status shape_text(const Shape *shape, const char *text, int64_t *number, Error *error) {
    *number = (int64_t)strlen(text);
    return *number >= shape->min ? STATUS_OK : error_set(error, STATUS_USAGE, "the value is empty");
}

Status shape_bool(const Shape *shape, const char *text, int64_t *number, Error *error) {
    (void)shape;
    bool value = false;
    Status status = units_parse_bool(text, &value, error);
    *number = value;
    return status;
}

Status shape_integer(const Shape *shape, const char *text, int64_t *number, Error *error) {
    return units_parse_integer(text, shape->min, shape->max != 0 ? shape->max : INT64_MAX, number,
                               error);
}

Status shape_size(const Shape *shape, const char *text, int64_t *number, Error *error) {
    if (text[0] == '-' && shape->min < 0) {
        return shape_integer(shape, text, number, error);
    }
    if (units_parse_size(text, number, error) != STATUS_OK) {
        return error->status;
    }
    bool is_small = *number < shape->min;
    if (!is_small && (shape->max == 0 || *number <= shape->max)) {
        return STATUS_OK;
    }
    long long limit = is_small ? shape->min : shape->max;
    bool is_round = limit % (long long)MIB == 0;
    return error_set(error, STATUS_USAGE, "%s is %s than %lld%s", text, is_small ? "less" : "more",
                     is_round ? limit / (long long)MIB : limit, is_round ? "MiB" : " bytes");
}

Status shape_duration(const Shape *shape, const char *text, int64_t *number, Error *error) {
    if (units_parse_duration(text, 0, number, error) != STATUS_OK) {
        return error->status;
    }
    return *number >= shape->min
               ? STATUS_OK
               : error_set(error, STATUS_USAGE, "the duration must be more than 0");
}

Status shape_choice(const Shape *shape, const char *text, int64_t *number, Error *error) {
    size_t position = 0;
    Status status = units_parse_choice(text, shape->choices, shape->choice_count, &position, error);
    *number = (int64_t)position;
    return status;
}

Status shape_find_key(const Shape *mapping, const char *key, const Shape **found, Error *error) {
    const Shape *const arrays[] = {mapping->keys, mapping->more_keys};
    const char *names[MAX_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        for (*found = arrays[i]; *found != NULL && (*found)->key != NULL; (*found)++) {
            if (strcmp((*found)->key, key) == 0) {
                return STATUS_OK;
            }
            ASSERT(count < MAX_KEYS);
            names[count++] = (*found)->key;
        }
    }
    *found = mapping->any_key;
    if (*found != NULL) {
        return STATUS_OK;
    }
    /* A "key" with a colon is a key and its value, which may be secret, run together. */
    Slice shown = slice_of(key, strcspn(key, ":="));
    error_set(error, STATUS_USAGE, "unknown key \"%s%s\"", text_excerpt(shown).text,
              key[shown.size] != '\0' ? "..." : "");
    if (key[shown.size] != '\0') {
        return error_hint(error, "write a colon and a space between a key and its value");
    }
    const char *nearest = text_nearest(key, names, count);
    if (nearest != NULL) {
        return error_hint(error, "did you mean \"%s\"?", nearest);
    }
    Buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(&list, "%s%s", i > 0 ? ", " : "", names[i]);
    }
    error_hint(error, "the keys here are %s", buffer_string(&list));
    buffer_free(&list);
    return STATUS_USAGE;
}

static void note_unset(ShapeCheck *check, const char *name) {
    size_t count = check->unset_variable_count;
    if (text_position(name, check->unset_variables, count) == count) {
        check->unset_variables =
            arena_grow(check->arena, check->unset_variables, &check->unset_variable_capacity,
                       count + 1, sizeof name);
        check->unset_variables[check->unset_variable_count++] = name;
    }
}

/* Appends the value of the "${NAME}" or "${NAME:-default}" at `*at`, and moves past it.
 * STATUS_NOT_FOUND if it is not set and need not be. */
static Status append_variable(ShapeCheck *check, const char **at, Buffer *out, Error *error) {
    Arena *arena = check->arena;
    const char *start = *at + 2;
    const char *rest =
        start + strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    const char *end = strchr(rest, '}');
    bool has_default = strncmp(rest, ":-", 2) == 0;
    if (rest == start || end == NULL || (end != rest && !has_default)) {
        error_set(error, STATUS_USAGE, "\"${\" does not start a variable");
        return error_hint(
            error, "write ${NAME} or ${NAME:-default}, and $${ for the characters themselves");
    }
    const char *name = arena_copy(arena, slice_of(start, (size_t)(rest - start)));
    const char *value = getenv(name);
    if (has_default && (value == NULL || value[0] == '\0')) {
        buffer_append(out, rest + 2, (size_t)(end - rest - 2));
    } else if (value == NULL && check->allows_unset) {
        note_unset(check, name);
        return STATUS_NOT_FOUND;
    } else if (value == NULL || !utf8_is_valid(slice_of_string(value))) {
        return error_set(error, STATUS_USAGE, "the environment variable %s is not %s", name,
                         value == NULL ? "set" : "UTF-8");
    } else {
        buffer_append_string(out, value);
    }
    *at = end + 1;
    return out->size + arena->allocated_bytes <= MAX_EXPANDED_BYTES
               ? STATUS_OK
               : error_set(error, STATUS_USAGE,
                           "the settings are too large once their variables are written out");
}

static Status expand_variables(ShapeCheck *check, Node *node, Error *error) {
    Buffer out = {0};
    Status status = STATUS_OK;
    for (const char *at = node->text; *at != '\0' && status == STATUS_OK;) {
        if (strncmp(at, "${", 2) == 0) {
            status = append_variable(check, &at, &out, error);
        } else {
            buffer_append_byte(&out, (uint8_t)*at);
            at += strncmp(at, "$${", 3) == 0 ? 2 : 1;
        }
    }
    if (status == STATUS_OK) {
        node->text = arena_string(check->arena, buffer_string(&out));
    }
    buffer_free(&out);
    return status;
}

static Status check_scalar(ShapeCheck *check, Node *node, const Shape *shape, Error *error) {
    node->has_variable = strstr(node->text, "${") != NULL;
    if (!node->has_variable) {
        return shape->read(shape, node->text, &node->number, error);
    }
    if (!check->is_in_effect) {
        return STATUS_OK;
    }
    Status status = expand_variables(check, node, error);
    if (status == STATUS_NOT_FOUND) {
        node->kind = shape->read == shape_text ? NODE_SCALAR : NODE_NULL;
        return STATUS_OK;
    }
    if (status != STATUS_OK) {
        return status;
    }
    Error cause;
    if (shape->read(shape, node->text, &node->number, &cause) == STATUS_OK) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "the value that its variable gives is not valid");
    return error_hint(error, "%s", cause.hint);
}

static Status blame(const ShapeCheck *check, const char *path, size_t line, Error *error) {
    if (path[0] != '\0') {
        error_prefix(error, "%s", path);
    }
    return error_locate(error, "%s:%zu", check->file, line);
}

static Status check_node(ShapeCheck *check, Node *node, const Shape *shape, const char *path,
                         Error *error);

static Status check_member(ShapeCheck *check, const Node *parent, Node *member,
                           const Shape *parent_shape, const char *path, Error *error) {
    if (parent->kind == NODE_LIST) {
        return check_node(check, member, parent_shape->item,
                          arena_format(check->arena, "%s[%td]", path, member - parent->members),
                          error);
    }
    const Shape *shape = NULL;
    if (shape_find_key(parent_shape, member->key, &shape, error) != STATUS_OK) {
        return blame(check, path, member->line, error);
    }
    /* An environment may override either key with the other. */
    if (!check->is_in_effect && shape->excludes != NULL &&
        node_get(parent, shape->excludes) != NULL) {
        error_set(error, STATUS_USAGE, "give %s or %s, not both", shape->key, shape->excludes);
        return blame(check, path, member->line, error);
    }
    const char *member_path = arena_format(check->arena, "%s%s%s", path, path[0] != '\0' ? "." : "",
                                           text_excerpt(slice_of_string(member->key)).text);
    return check_node(check, member, shape, member_path, error);
}

static Status check_node(ShapeCheck *check, Node *node, const Shape *shape, const char *path,
                         Error *error) {
    static const char *const kind_names[] = {[NODE_SCALAR] = "a single value",
                                             [NODE_LIST] = "a list",
                                             [NODE_MAPPING] = "keys with values"};
    NodeKind expected = shape->read != NULL   ? NODE_SCALAR
                        : shape->item != NULL ? NODE_LIST
                                              : NODE_MAPPING;
    if (node->kind != NODE_NULL && node->kind != expected) {
        error_set(error, STATUS_USAGE, "expected %s, but found %s", kind_names[expected],
                  kind_names[node->kind]);
        return blame(check, path, node->line, error);
    }
    /* A blank is more likely a slip, or a template's gap, than a wish for the default. */
    if (node->kind == NODE_NULL && expected == NODE_SCALAR && node->text[0] == '\0') {
        error_set(error, STATUS_USAGE, "the value is missing");
        error_hint(error, "give one, or write null for the default");
        return blame(check, path, node->line, error);
    }
    if (node->kind == NODE_SCALAR && check_scalar(check, node, shape, error) != STATUS_OK) {
        return blame(check, path, node->line, error);
    }
    for (size_t i = 0; i < node->count; i++) {
        if (check_member(check, node, &node->members[i], shape, path, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

Status shape_check(ShapeCheck *check, Node *root, const Shape *shape, Error *error) {
    return check_node(check, root, shape, "", error);
}
