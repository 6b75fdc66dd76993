#include "jobs/query/virtual_table.h"

#include <stdlib.h>
#include <strings.h>

#include "jobs/query/loop.h"
#include "jobs/sql/functions.h"
#include "jobs/sql/values.h"

/* Past this many constraints SQLite cannot hand over an IN list whole. */
enum { MAX_CONSTRAINTS = 32 };

/* The loops belong to the table and not to cursors, since SQLite opens a new cursor each time it
 * runs a correlated subquery. */
typedef struct {
    sqlite3_vtab base;
    TableSource *source;
    Error *failure;
    Loop **loops; /* one for each plan offered, by its number */
    size_t loop_count;
    size_t loop_capacity;
} VirtualTable;

typedef struct {
    sqlite3_vtab_cursor base;
    Loop *loop;
} Cursor;

static int code_of(Status status) {
    return status == STATUS_OK ? SQLITE_OK : SQLITE_ERROR;
}

static int declare_columns(sqlite3 *database, const TableSource *source) {
    Arena arena = {0};
    Buffer sql = {0};
    for (size_t i = 0; i < source->column_count; i++) {
        const Field *field = &source->schema.fields[source->column_fields[i]];
        buffer_append_format(&sql, "%s%s %s", i == 0 ? "CREATE TABLE source (" : ", ",
                             sql_quote_name(field->path, &arena), sql_type_name(field->type));
    }
    if (source->encoder.encode != NULL) {
        buffer_append_string(&sql, ", " ENCODED_COLUMN " BLOB HIDDEN");
    }
    buffer_append_byte(&sql, ')');
    int code = sqlite3_declare_vtab(database, buffer_string(&sql));
    buffer_free(&sql);
    arena_free(&arena);
    return code;
}

static int connect_table(sqlite3 *database, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **base, char **message) {
    (void)count;
    (void)arguments;
    (void)message;
    VirtualTable *table = context;
    *base = &table->base;
    return table_source_load(table->source, table->failure) == STATUS_OK
               ? declare_columns(database, table->source)
               : SQLITE_ERROR;
}

/* The table is freed with its module. */
static int disconnect_table(sqlite3_vtab *base) {
    (void)base;
    return SQLITE_OK;
}

static void free_table(void *context) {
    VirtualTable *table = context;
    for (size_t i = 0; i < table->loop_count; i++) {
        loop_free(table->loops[i]);
        free(table->loops[i]);
    }
    free(table->loops);
    free(table);
}

static ConditionKind kind_of_operator(unsigned char op) {
    switch (op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return CONDITION_EQUAL;
    case SQLITE_INDEX_CONSTRAINT_LT:
        return CONDITION_LESS;
    case SQLITE_INDEX_CONSTRAINT_LE:
        return CONDITION_AT_MOST;
    case SQLITE_INDEX_CONSTRAINT_GT:
        return CONDITION_GREATER;
    case SQLITE_INDEX_CONSTRAINT_GE:
        return CONDITION_AT_LEAST;
    case SQLITE_INDEX_CONSTRAINT_ISNULL:
        return CONDITION_NULL;
    case SQLITE_INDEX_CONSTRAINT_ISNOTNULL:
        return CONDITION_NOT_NULL;
    case SQLITE_INDEX_CONSTRAINT_FUNCTION:
        return CONDITION_IN_BOX;
    default:
        return CONDITION_ANYTHING;
    }
}

static bool is_constant(sqlite3_index_info *plan, int constraint) {
    sqlite3_value *value = NULL;
    return sqlite3_vtab_rhs_value(plan, constraint, &value) == SQLITE_OK;
}

static bool read_term(const TableSource *source, sqlite3_index_info *plan, int constraint,
                      Term *term) {
    const struct sqlite3_index_constraint *offered = &plan->aConstraint[constraint];
    ConditionKind kind = kind_of_operator(offered->op);
    if (!offered->usable || offered->iColumn < 0 ||
        (size_t)offered->iColumn == source->column_count || kind == CONDITION_ANYTHING ||
        strcasecmp(sqlite3_vtab_collation(plan, constraint), "BINARY") != 0) {
        return false;
    }
    /* SQLite offers these from an outer join's ON clause to the side that must keep all its rows,
     * and nothing tells them from those of a WHERE clause. */
    if (source->has_outer_join &&
        (kind == CONDITION_NULL || kind == CONDITION_NOT_NULL || kind == CONDITION_IN_BOX)) {
        return false;
    }
    *term = (Term){.kind = kind, .field = source->column_fields[offered->iColumn], .argument = -1};
    /* Against a numeric column, text that spells a number is not ordered by its bytes. */
    bool is_range = kind >= CONDITION_LESS && kind <= CONDITION_AT_LEAST;
    /* Of an IN, SQLite reports the left side's collation even where the right side's decides. */
    bool may_be_collated = kind == CONDITION_EQUAL && source->has_collated_set;
    return !(is_range || may_be_collated) ||
           !column_type_is_bytes(source->schema.fields[term->field].type) ||
           is_constant(plan, constraint);
}

/* Whether the scan's own test of each row is SQLite's to the letter, which then need not repeat it.
 */
static bool is_settled(const TableSource *source, sqlite3_index_info *plan, int constraint,
                       const Term *term) {
    ColumnType type = source->schema.fields[term->field].type;
    sqlite3_value *value = NULL;
    if ((type != COLUMN_TIMESTAMP && type != COLUMN_LONG) || term->is_list ||
        term->kind == CONDITION_IN_BOX ||
        sqlite3_vtab_rhs_value(plan, constraint, &value) != SQLITE_OK) {
        return false;
    }
    Arena arena = {0};
    Condition condition =
        condition_new(term->kind, &source->schema, term->field, value, false, &arena);
    arena_free(&arena);
    return condition.kind != CONDITION_ANYTHING;
}

/* A rough share of the work that the term leaves, so that SQLite orders joins by it. */
static double share_left(const TableSource *source, const Term *term, bool is_join) {
    if (term->kind == CONDITION_NOT_NULL) {
        return 1;
    }
    if (table_source_attribute(source, term->field) >= 0) {
        return term->kind == CONDITION_EQUAL ? 0.01 : 0.3;
    }
    return term->kind == CONDITION_EQUAL && is_join ? 0.01 : 0.7;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *plan) {
    VirtualTable *table = (VirtualTable *)base;
    Loop *loop = memory_zeroed(1, sizeof *loop);
    loop->source = table->source;
    loop->used_columns = plan->colUsed;
    double rows = (double)table_source_row_count(table->source) + 1;
    int argument_count = 0;
    for (int i = 0;
         i < MIN_OF(plan->nConstraint, MAX_CONSTRAINTS) && loop->term_count < LOOP_MAX_TERMS; i++) {
        Term term;
        if (!read_term(table->source, plan, i, &term)) {
            continue;
        }
        if (term.kind != CONDITION_NULL && term.kind != CONDITION_NOT_NULL) {
            term.argument = argument_count++;
            term.is_list = sqlite3_vtab_in(plan, i, 1) != 0;
            plan->aConstraintUsage[i].argvIndex = argument_count;
            plan->aConstraintUsage[i].omit = is_settled(table->source, plan, i, &term);
        }
        rows *= share_left(table->source, &term, !term.is_list && !is_constant(plan, i));
        loop->terms[loop->term_count++] = term;
    }
    plan->estimatedCost = rows + 1;
    plan->estimatedRows = (sqlite3_int64)rows + 1;
    plan->idxNum = (int)table->loop_count;
    table->loops =
        memory_grow(table->loops, &table->loop_capacity, table->loop_count + 1, sizeof(Loop *));
    table->loops[table->loop_count++] = loop;
    return SQLITE_OK;
}

static int find_function(sqlite3_vtab *base, int count, const char *name,
                         void (**function)(sqlite3_context *, int, sqlite3_value **),
                         void **context) {
    (void)base;
    if (count != 2 || strcasecmp(name, SQL_TOUCHES_BOX) != 0) {
        return 0;
    }
    *function = sql_touches_box;
    *context = NULL;
    return SQLITE_INDEX_CONSTRAINT_FUNCTION;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor) {
    (void)base;
    *cursor = memory_zeroed(1, sizeof(Cursor));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    free(cursor);
    return SQLITE_OK;
}

static Loop *loop_of(sqlite3_vtab_cursor *cursor) {
    return ((Cursor *)cursor)->loop;
}

static int start_cursor(sqlite3_vtab_cursor *cursor, int plan, const char *text, int count,
                        sqlite3_value **arguments) {
    (void)text;
    (void)count;
    VirtualTable *table = (VirtualTable *)cursor->pVtab;
    ((Cursor *)cursor)->loop = table->loops[plan];
    return code_of(loop_start(loop_of(cursor), arguments, table->failure));
}

static int advance_cursor(sqlite3_vtab_cursor *cursor) {
    return code_of(loop_next(loop_of(cursor), ((VirtualTable *)cursor->pVtab)->failure));
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    return loop_of(cursor)->is_done;
}

static int read_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
    Loop *loop = loop_of(cursor);
    if (loop == NULL || loop->is_done) {
        return SQLITE_OK;
    }
    if ((size_t)column == loop->source->column_count) {
        return code_of(
            loop_result_encoded(loop, context, ((VirtualTable *)cursor->pVtab)->failure));
    }
    loop_result_column(loop, context, column);
    return SQLITE_OK;
}

static int read_row_id(sqlite3_vtab_cursor *cursor, sqlite3_int64 *row_id) {
    const Loop *loop = loop_of(cursor);
    *row_id = loop != NULL && !loop->is_done ? loop_row_id(loop) : 0;
    return SQLITE_OK;
}

/* Without xCreate, a module is a table by its own name. */
static const sqlite3_module module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_table,
    .xBestIndex = choose_plan,
    .xFindFunction = find_function,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_cursor,
    .xNext = advance_cursor,
    .xEof = is_at_end,
    .xColumn = read_column,
    .xRowid = read_row_id,
};

Status virtual_table_add(Sandbox *sandbox, TableSource *source, Error *error) {
    VirtualTable *table = memory_zeroed(1, sizeof *table);
    table->source = source;
    table->failure = sandbox_failure(sandbox);
    const char *name = source->table->definition.name;
    int code =
        sqlite3_create_module_v2(sandbox_database(sandbox), name, &module, table, free_table);
    return code == SQLITE_OK ? STATUS_OK
                             : error_set(error, STATUS_IO, "cannot open table \"%s\": %s", name,
                                         sqlite3_errstr(code));
}
