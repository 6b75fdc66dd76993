#include "format/decode/member_tree.h"

#include <stdlib.h>

static bool can_name_a_column(Slice name) {
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] < ' ') {
            return false;
        }
    }
    return name.size > 0;
}

static Member *find_or_add(MemberTree *tree, Member *parent, Slice name, bool may_add) {
    uintptr_t parent_address = (uintptr_t)parent;
    tree->lookup_key.size = 0;
    buffer_append(&tree->lookup_key, &parent_address, sizeof parent_address);
    buffer_append_slice(&tree->lookup_key, name);
    Member *member = map_get(&tree->members, buffer_slice(&tree->lookup_key));
    if (member != NULL || !may_add) {
        return member;
    }
    member = arena_zeroed(&tree->arena, 1, sizeof *member);
    member->field = FIELD_NONE;
    member->parent = parent;
    member->name = slice_of(arena_copy(&tree->arena, name), name.size);
    member->is_barred =
        !can_name_a_column(name) || (parent == &tree->root && column_name_is_reserved(name));
    map_put(&tree->members, buffer_slice(&tree->lookup_key), member);
    return member;
}

Member *member_tree_get(MemberTree *tree, Member *parent, Slice name) {
    return find_or_add(tree, parent, name,
                       name.size <= MEMBER_MAX_NAME_BYTES &&
                           tree->members.count < MEMBER_TREE_MAX_MEMBERS);
}

static Shortcut shortcut_for(ColumnType type) {
    switch (type) {
    case COLUMN_LONG:
        return SHORTCUT_LONG;
    case COLUMN_DOUBLE:
        return SHORTCUT_DOUBLE;
    case COLUMN_STRING:
        return SHORTCUT_STRING;
    case COLUMN_BOOL:
        return SHORTCUT_BOOL;
    case COLUMN_STRUCT:
        return SHORTCUT_STRUCT;
    default:
        return SHORTCUT_NONE;
    }
}

void member_tree_bind(MemberTree *tree, Member *member, const Schema *schema, int32_t field) {
    member->field = field;
    member->shortcut = member->is_stood_in ? SHORTCUT_STOOD_IN : SHORTCUT_NONE;
    if (field == FIELD_NONE) {
        return;
    }
    tree->by_field =
        memory_grow(tree->by_field, &tree->field_capacity, (size_t)field + 1, sizeof(Member *));
    tree->by_field[field] = member;
    /* A declared struct may lie deeper than a record may go. */
    member->shortcut = member_depth(member) > JSON_MAX_DEPTH
                           ? SHORTCUT_NONE
                           : shortcut_for(schema->fields[field].type);
}

void member_tree_init(MemberTree *tree, const Schema *schema) {
    *tree = (MemberTree){.root.field = FIELD_NONE};
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        Member *parent = field->parent == FIELD_NONE ? &tree->root : tree->by_field[field->parent];
        Member *member = find_or_add(tree, parent, slice_of_string(field->name), true);
        member_tree_bind(tree, member, schema, (int32_t)i);
        if (member->is_barred) {
            member_tree_bind(tree, member, schema, FIELD_NONE);
        }
    }
}

void member_tree_free(MemberTree *tree) {
    map_free(&tree->members);
    free(tree->by_field);
    buffer_free(&tree->lookup_key);
    arena_free(&tree->arena);
}

void member_append_path(const Member *member, Buffer *out) {
    if (member->parent->parent != NULL) {
        member_append_path(member->parent, out);
        buffer_append_byte(out, '.');
    }
    buffer_append_slice(out, member->name);
}
