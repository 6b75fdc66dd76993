#include "jobs/sql/sandbox.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "jobs/sql/costly_functions.h"
#include "jobs/sql/functions.h"
#include "jobs/sql/query_memory.h"

/* The page cache, which is also how much a sort keeps in memory before it spills. */
#define CACHE_KIB "32768"
/* Of operations and the bytes of a value: a few seconds' work. */
#define MAX_PRODUCT (INT64_C(1) << 32)
enum { STEPS_BETWEEN_CALLS = 25 };

struct Sandbox {
    sqlite3 *database;
    SqlHost host;
    CostlyFunctions *costly_functions;
    Error failure;
    int unchecked_steps;
    int64_t operation_count; /* from sandbox_bound_values */
};

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *trigger) {
    (void)database;
    (void)trigger;
    const SqlHost *host = context;
    switch (action) {
    case SQLITE_READ:
        if (host->note_column != NULL) {
            host->note_column(host->context, first, second);
        }
        return SQLITE_OK;
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return strcasecmp(second, "load_extension") == 0 ||
                       strcasecmp(second, "fts3_tokenizer") == 0
                   ? SQLITE_DENY
                   : SQLITE_OK;
    case SQLITE_UPDATE:
        /* Compiled, though never run, whenever a virtual table declares its columns. */
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_IGNORE : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static int configure(Sandbox *sandbox) {
    static const char *kept_modules[] = {"json_each", "json_tree", NULL};
    sqlite3 *database = sandbox->database;
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, SQL_MAX_VALUE_BYTES);
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    /* Or a misspelled "column" would be a string. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_drop_modules(database, kept_modules);
    int code = sqlite3_exec(database,
                            "PRAGMA temp_store = FILE; PRAGMA cache_size = -" CACHE_KIB
                            "; PRAGMA query_only = ON",
                            NULL, NULL, NULL);
    sqlite3_set_authorizer(database, authorize, &sandbox->host);
    code = code == SQLITE_OK ? sql_functions_register(database, &sandbox->failure) : code;
    return code == SQLITE_OK
               ? costly_functions_register(database, &sandbox->host, &sandbox->failure,
                                           &sandbox->costly_functions)
               : code;
}

static int check_progress(void *context) {
    Sandbox *sandbox = context;
    sandbox->unchecked_steps += STEPS_BETWEEN_CALLS;
    if (sandbox->unchecked_steps < SQL_STEPS_BETWEEN_CHECKS && !query_memory_has_large_blocks()) {
        return false;
    }
    sandbox->unchecked_steps = 0;
    return sandbox->host.should_stop != NULL && sandbox->host.should_stop(sandbox->host.context);
}

Status sandbox_open(const SqlHost *host, Sandbox **sandbox, Error *error) {
    Sandbox *opened = memory_zeroed(1, sizeof *opened);
    opened->host = *host;
    *sandbox = NULL;
    int code = sqlite3_open_v2(":memory:", &opened->database,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK) {
        code = configure(opened);
    }
    if (code != SQLITE_OK) {
        sandbox_close(opened);
        return error_set(error, STATUS_IO, "cannot start SQLite: %s", sqlite3_errstr(code));
    }
    sqlite3_progress_handler(opened->database, STEPS_BETWEEN_CALLS, check_progress, opened);
    *sandbox = opened;
    return STATUS_OK;
}

void sandbox_close(Sandbox *sandbox) {
    if (sandbox != NULL) {
        sqlite3_close(sandbox->database);
        costly_functions_free(sandbox->costly_functions);
    }
    free(sandbox);
}

sqlite3 *sandbox_database(const Sandbox *sandbox) {
    return sandbox->database;
}

Error *sandbox_failure(Sandbox *sandbox) {
    return &sandbox->failure;
}

static Status refuse_as_change(Error *error) {
    error_set(error, STATUS_USAGE,
              "SQL is read-only here: only SELECT, WITH and VALUES can be run");
    return error->status;
}

static Status refuse_value(const Sandbox *sandbox, Error *error) {
    int max_bytes = sqlite3_limit(sandbox->database, SQLITE_LIMIT_LENGTH, -1);
    if (max_bytes == SQL_MAX_VALUE_BYTES) {
        return error_set(error, STATUS_LIMIT, "the query makes a value or row of more than %d MiB",
                         SQL_MAX_VALUE_BYTES >> 20);
    }
    error_set(error, STATUS_LIMIT,
              "the query's %s operations could take too long on a value or row of more than %s",
              units_count_text(sandbox->operation_count).text, units_size_text(max_bytes).text);
    return error_hint(error, "split the query, or work out once in a subquery what it repeats");
}

/* `otherwise` is the status of a failure that is the SQL's own fault. */
static Status take_failure(Sandbox *sandbox, Status otherwise, Error *error) {
    if (sandbox->failure.status != STATUS_OK) {
        *error = sandbox->failure;
        sandbox->failure.status = STATUS_OK;
        return error->status;
    }
    const char *message = sqlite3_errmsg(sandbox->database);
    switch (sqlite3_errcode(sandbox->database)) {
    case SQLITE_INTERRUPT:
        return error_set(error, STATUS_CANCELLED, "the query was cancelled");
    case SQLITE_AUTH:
        return refuse_as_change(error);
    case SQLITE_NOMEM:
        return error_set(error, STATUS_LIMIT, "the query needs more than %d MiB of memory",
                         SQL_MAX_MEMORY_BYTES >> 20);
    case SQLITE_TOOBIG:
        return refuse_value(sandbox, error);
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        error_set(error, STATUS_IO, "the query cannot write its temporary files: %s", message);
        return error_hint(error, "set TMPDIR to a directory with room");
    default:
        return error_set(error, otherwise, "%s", message);
    }
}

static const char *text_after(const char *message, const char *prefix, Arena *arena) {
    return strncmp(message, prefix, strlen(prefix)) == 0
               ? arena_string(arena, message + strlen(prefix))
               : NULL;
}

static Status compile(Sandbox *sandbox, const char *sql, SqlQuery *query, Error *error) {
    sqlite3_finalize(query->statement);
    const char *rest = NULL;
    if (sqlite3_prepare_v2(sandbox->database, sql, -1, &query->statement, &rest) != SQLITE_OK) {
        const char *message = sqlite3_errmsg(sandbox->database);
        query->unknown_table = text_after(message, "no such table: ", &query->arena);
        query->unknown_column = text_after(message, "no such column: ", &query->arena);
        return take_failure(sandbox, STATUS_USAGE, error);
    }
    Tokens after = tokens_of(rest, &query->arena);
    for (size_t i = 0; i < after.count; i++) {
        if (!token_is(&after.items[i], ";")) {
            return error_set(error, STATUS_USAGE, "only one statement can be run at a time");
        }
    }
    return sqlite3_stmt_readonly(query->statement) ? STATUS_OK : refuse_as_change(error);
}

static Status check_start(const Tokens *tokens, Error *error) {
    const Token *first = &tokens->items[0];
    if (token_is(first, "SELECT WITH VALUES")) {
        return STATUS_OK;
    }
    if (first->kind == TOKEN_END) {
        return error_set(error, STATUS_USAGE, "the query is empty");
    }
    refuse_as_change(error);
    if (token_is(first, "SHOW DESCRIBE DESC PRAGMA")) {
        return error_hint(error, "see `varve table list` and `varve table describe TABLE`");
    }
    return error_hint(error, "this statement starts with \"%s\"", text_excerpt(first->text).text);
}

/* The text is compiled as written first, so that errors and column names are in the user's words.
 */
Status sandbox_prepare(Sandbox *sandbox, const char *sql, SqlQuery *query, Error *error) {
    *query = (SqlQuery){0};
    Arena *arena = &query->arena;
    if (strlen(sql) > SQL_MAX_TEXT_BYTES) {
        return error_set(error, STATUS_LIMIT, "the query is longer than %d MiB",
                         SQL_MAX_TEXT_BYTES >> 20);
    }
    Tokens tokens = tokens_of(sql, arena);
    if (check_start(&tokens, error) != STATUS_OK ||
        compile(sandbox, sql, query, error) != STATUS_OK) {
        return error->status;
    }
    query->column_count = (size_t)sqlite3_column_count(query->statement);
    query->names = arena_zeroed(arena, query->column_count, sizeof *query->names);
    for (size_t i = 0; i < query->column_count; i++) {
        query->names[i] = arena_string(arena, sqlite3_column_name(query->statement, (int)i));
    }

    Translation translation;
    if (sql_translate(&tokens, sandbox->host.find_table, sandbox->host.context, arena, &translation,
                      error) != STATUS_OK) {
        return error->status;
    }
    query->kinds = translation.column_count == query->column_count
                       ? translation.kinds
                       : arena_zeroed(arena, query->column_count, sizeof(SqlKind));
    return strcmp(translation.sql, sql) == 0 ? STATUS_OK
                                             : compile(sandbox, translation.sql, query, error);
}

Status sandbox_replace(Sandbox *sandbox, const char *sql, SqlQuery *query, Error *error) {
    return compile(sandbox, sql, query, error);
}

/* Constants, lists of them, and the fetching of a column for another step to use, are none. */
static bool is_operation(const char *opcode, bool *follows_constant) {
    static const char *const constants[] = {"Integer", "Int64", "Real", "String8", "Blob", "Null"};
    static const char *const stores[] = {"MakeRecord", "IdxInsert", "FilterAdd"};
    static const char *const moves[] = {"Column", "VColumn", "RealAffinity",
                                        "Copy",   "SCopy",   "Goto"};
    *follows_constant =
        text_position(opcode, constants, COUNT_OF(constants)) < COUNT_OF(constants) ||
        (*follows_constant && text_position(opcode, stores, COUNT_OF(stores)) < COUNT_OF(stores));
    return !*follows_constant && text_position(opcode, moves, COUNT_OF(moves)) == COUNT_OF(moves);
}

/* The program is counted and not the text, in which one alias can stand for many operations. */
Status sandbox_bound_values(Sandbox *sandbox, const SqlQuery *query, Error *error) {
    enum { OPCODE_COLUMN = 1 };
    char *explain = string_format("EXPLAIN %s", sqlite3_sql(query->statement));
    sqlite3_stmt *program = NULL;
    int code = sqlite3_prepare_v2(sandbox->database, explain, -1, &program, NULL);
    bool follows_constant = false;
    sandbox->operation_count = 0;
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(program)) == SQLITE_ROW) {
        const char *opcode = (const char *)sqlite3_column_text(program, OPCODE_COLUMN);
        sandbox->operation_count += opcode == NULL || is_operation(opcode, &follows_constant);
    }
    Status status = code == SQLITE_DONE ? STATUS_OK : take_failure(sandbox, STATUS_USAGE, error);
    sqlite3_finalize(program);
    free(explain);
    int64_t max_bytes = MAX_PRODUCT / MAX_OF(sandbox->operation_count, 1);
    sqlite3_limit(sandbox->database, SQLITE_LIMIT_LENGTH,
                  (int)MIN_OF(max_bytes, SQL_MAX_VALUE_BYTES));
    return status;
}

Status sandbox_step(Sandbox *sandbox, SqlQuery *query, Error *error) {
    int code = sqlite3_step(query->statement);
    return code == SQLITE_ROW    ? STATUS_OK
           : code == SQLITE_DONE ? STATUS_END
                                 : take_failure(sandbox, STATUS_INVALID, error);
}

void sql_query_free(SqlQuery *query) {
    sqlite3_finalize(query->statement);
    arena_free(&query->arena);
    *query = (SqlQuery){0};
}

Status sql_check_condition(const char *condition, Error *error) {
    Arena arena = {0};
    Tokens tokens = tokens_of(condition, &arena);
    Status status = STATUS_OK;
    if (tokens.count == 0) {
        status = error_set(error, STATUS_USAGE, "the condition is empty");
    }
    if (!tokens.is_balanced) {
        status = error_set(error, STATUS_USAGE, "the condition's parentheses do not match");
    }
    for (size_t i = 0; i < tokens.count && status == STATUS_OK; i++) {
        const Token *token = &tokens.items[i];
        if (token->kind == TOKEN_PARAMETER || token_is(token, ";")) {
            status = error_set(error, STATUS_USAGE, "a condition cannot contain \"%s\"",
                               text_excerpt(token->text).text);
        }
    }
    arena_free(&arena);
    return status;
}
