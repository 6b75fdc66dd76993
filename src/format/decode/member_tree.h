/* The names that records have had, nested as they were, each with its column and with a guess at
 * what follows it. Records of one stream mostly repeat their names in order, so a right guess
 * replaces scanning, unescaping and looking up a name with one comparison. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "format/columns/schema.h"
#include "format/decode/json_scan.h"
#include "format/decode/rescue_tally.h"
#include "format/decode/run_values.h"

enum { MEMBER_TREE_MAX_MEMBERS = 16384, MEMBER_MAX_NAME_BYTES = 255, PREDICTION_MAX_BYTES = 64 };

typedef struct Member Member;

/* The exact bytes up to a member's value, such as `, "speed": `. */
typedef struct {
    uint8_t bytes[PREDICTION_MAX_BYTES];
    uint8_t size;
    Member *member; /* NULL: no guess */
} Prediction;

/* The kind of value that can be stored with no more thought. */
typedef enum {
    SHORTCUT_NONE,
    SHORTCUT_LONG,
    SHORTCUT_DOUBLE,
    SHORTCUT_STRING,
    SHORTCUT_BOOL,
    SHORTCUT_STRUCT,
    SHORTCUT_STOOD_IN, /* a string that is only noted */
} Shortcut;

struct Member {
    Prediction next;
    Shortcut shortcut;
    int32_t field;      /* its column, or FIELD_NONE */
    JsonValue *watched; /* where its first value in a record is noted; or NULL */
    RunValues run;
    bool is_barred;   /* from ever having a column */
    bool is_stood_in; /* its watcher stores it */
    bool keeps_type;
    Member *parent; /* NULL for the record itself */
    Slice name;
    RescueCounter *rescues; /* NULL until the first */
    Prediction first;       /* of its members, when it is an object */
};

typedef struct {
    Member root;
    Map members; /* by parent and name */
    Member **by_field;
    size_t field_capacity;
    Buffer lookup_key;
    Arena arena;
} MemberTree;

/* Starts with a member for each field. The tree must not move afterwards. */
void member_tree_init(MemberTree *tree, const Schema *schema);
void member_tree_free(MemberTree *tree);
/* Adds the member if it is new. NULL if the name is too long or the tree is full. */
Member *member_tree_get(MemberTree *tree, Member *parent, Slice name);
/* Gives the member a column, or with FIELD_NONE takes it away. */
void member_tree_bind(MemberTree *tree, Member *member, const Schema *schema, int32_t field);

/* 1 for the record itself. */
static inline uint32_t member_depth(const Member *member) {
    uint32_t depth = 0;
    for (; member != NULL; member = member->parent) {
        depth++;
    }
    return depth;
}

/* Appends the dotted path. */
void member_append_path(const Member *member, Buffer *out);
