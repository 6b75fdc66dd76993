#include "jobs/sql/costly_functions.h"

#include <stdlib.h>

#include "base/units.h"

/* Products of two sizes in bytes. A pair costs far less where bytes are compared in runs. */
#define BYTE_BY_BYTE (INT64_C(1) << 29)
#define IN_RUNS (INT64_C(1) << 34)
#define NEGLIGIBLE (INT64_C(1) << 16)
/* Only a statement limits a pattern's length, and with it the depth of the recursion. */
#define SHORT_PATTERN_BYTES KIB

typedef struct {
    const char *name;
    int argument_count; /* the first two are those whose sizes count */
    int64_t max_product;
    /* May be NULL. Gives the result for two texts much sooner than a statement, or else -1. */
    int (*shortcut)(Slice first, Slice second);
} Builtin;

static int like_shortcut(Slice pattern, Slice text) {
    return pattern.size > SHORT_PATTERN_BYTES
               ? -1
               : sqlite3_strlike((const char *)pattern.data, (const char *)text.data, 0) == 0;
}

static int glob_shortcut(Slice pattern, Slice text) {
    return pattern.size > SHORT_PATTERN_BYTES
               ? -1
               : sqlite3_strglob((const char *)pattern.data, (const char *)text.data) == 0;
}

static bool starts_character(uint8_t byte) {
    return (byte & 0xc0) != 0x80;
}

static int instr_shortcut(Slice text, Slice wanted) {
    if (!starts_character(wanted.data[0])) {
        return -1;
    }
    const uint8_t *found = memmem(text.data, text.size, wanted.data, wanted.size);
    int position = found != NULL;
    for (const uint8_t *at = text.data; found != NULL && at < found; at++) {
        position += starts_character(at[1]);
    }
    return position;
}

static const Builtin builtins[] = {
    {"like", 2, BYTE_BY_BYTE, like_shortcut}, {"like", 3, BYTE_BY_BYTE, NULL},
    {"glob", 2, BYTE_BY_BYTE, glob_shortcut}, {"trim", 2, BYTE_BY_BYTE, NULL},
    {"ltrim", 2, BYTE_BY_BYTE, NULL},         {"rtrim", 2, BYTE_BY_BYTE, NULL},
    {"instr", 2, IN_RUNS, instr_shortcut},    {"replace", 3, IN_RUNS, NULL},
    {"json_patch", 2, IN_RUNS, NULL},
};

typedef struct {
    CostlyFunctions *all;
    const Builtin *builtin;
    sqlite3_stmt *call; /* on `all->plain`, from its first use */
} StandIn;

struct CostlyFunctions {
    const SqlHost *host;
    Error *failure;
    sqlite3 *plain; /* where SQLite's own functions are not hidden; opened when first needed */
    StandIn stand_ins[COUNT_OF(builtins)];
};

static int prepare_call(StandIn *own) {
    sqlite3 **plain = &own->all->plain;
    if (*plain == NULL) {
        int code =
            sqlite3_open_v2(":memory:", plain, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
        if (code != SQLITE_OK) {
            sqlite3_close(*plain);
            *plain = NULL;
            return code;
        }
        sqlite3_limit(*plain, SQLITE_LIMIT_LENGTH, SQL_MAX_VALUE_BYTES);
    }
    char sql[64];
    sqlite3_snprintf(sizeof sql, sql, "SELECT %s(?, ?%s)", own->builtin->name,
                     own->builtin->argument_count == 3 ? ", ?" : "");
    return sqlite3_prepare_v2(*plain, sql, -1, &own->call, NULL);
}

static void call_builtin(StandIn *own, sqlite3_context *context, sqlite3_value **arguments) {
    int code = own->call == NULL ? prepare_call(own) : SQLITE_OK;
    for (int i = 0; i < own->builtin->argument_count && code == SQLITE_OK; i++) {
        code = sqlite3_bind_value(own->call, i + 1, arguments[i]);
    }
    code = code == SQLITE_OK ? sqlite3_step(own->call) : code;
    if (code == SQLITE_ROW) {
        sqlite3_result_value(context, sqlite3_column_value(own->call, 0));
    } else {
        sqlite3_result_error(context, sqlite3_errmsg(own->all->plain), -1);
        sqlite3_result_error_code(context, code);
    }
    if (own->call != NULL) {
        sqlite3_reset(own->call);
        sqlite3_clear_bindings(own->call);
    }
}

/* A number counts as nothing, since asking for its size would turn it into text. */
static int64_t size_of(sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    return type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_value_bytes(value) : 0;
}

static Status check_stop(const CostlyFunctions *all) {
    return all->host->should_stop != NULL && all->host->should_stop(all->host->context)
               ? error_set(all->failure, STATUS_CANCELLED, "the query was cancelled")
               : STATUS_OK;
}

static Status check_cost(const StandIn *own, int64_t first_bytes, int64_t second_bytes) {
    Error *failure = own->all->failure;
    if (first_bytes * second_bytes > own->builtin->max_product) {
        error_set(failure, STATUS_LIMIT, "%s could take too long on values of %s and %s",
                  own->builtin->name, units_size_text(first_bytes).text,
                  units_size_text(second_bytes).text);
        return error_hint(failure, "shorten one of them, as with substr");
    }
    return check_stop(own->all);
}

static int try_shortcut(const Builtin *builtin, sqlite3_value **arguments) {
    Slice texts[2];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        bool is_wanted =
            builtin->shortcut != NULL && sqlite3_value_type(arguments[i]) == SQLITE_TEXT;
        texts[i].data = is_wanted ? sqlite3_value_text(arguments[i]) : NULL;
        if (texts[i].data == NULL) {
            return -1;
        }
        texts[i].size = (size_t)sqlite3_value_bytes(arguments[i]);
    }
    return builtin->shortcut(texts[0], texts[1]);
}

static void stand_in(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    StandIn *own = sqlite3_user_data(context);
    int64_t first_bytes = size_of(arguments[0]);
    int64_t second_bytes = size_of(arguments[1]);
    bool is_cheap = (first_bytes + 1) * (second_bytes + 1) <= NEGLIGIBLE;
    if (!is_cheap && check_cost(own, first_bytes, second_bytes) != STATUS_OK) {
        sqlite3_result_error(context, own->all->failure->message, -1);
        return;
    }
    int result = try_shortcut(own->builtin, arguments);
    if (result >= 0) {
        sqlite3_result_int(context, result);
    } else {
        call_builtin(own, context, arguments);
    }
}

/* Counts as SQLite does: a text ends at a NUL, and only a lead byte has bytes that continue it. */
static void length(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const CostlyFunctions *all = sqlite3_user_data(context);
    int type = sqlite3_value_type(arguments[0]);
    if (type != SQLITE_TEXT) {
        if (type != SQLITE_NULL) {
            sqlite3_result_int(context, sqlite3_value_bytes(arguments[0]));
        }
        return;
    }
    if (size_of(arguments[0]) > NEGLIGIBLE && check_stop(all) != STATUS_OK) {
        sqlite3_result_error(context, all->failure->message, -1);
        return;
    }
    const uint8_t *at = sqlite3_value_text(arguments[0]);
    int characters = 0;
    for (; at != NULL && *at != '\0'; characters++) {
        if (*at++ >= 0xc0) {
            while (!starts_character(*at)) {
                at++;
            }
        }
    }
    if (at != NULL) {
        sqlite3_result_int(context, characters);
    }
}

int costly_functions_register(sqlite3 *database, const SqlHost *host, Error *failure,
                              CostlyFunctions **functions) {
    CostlyFunctions *all = memory_zeroed(1, sizeof *all);
    *all = (CostlyFunctions){.host = host, .failure = failure};
    *functions = all;
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    int code = sqlite3_create_function(database, "length", 1, flags, all, length, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(builtins) && code == SQLITE_OK; i++) {
        all->stand_ins[i] = (StandIn){.all = all, .builtin = &builtins[i]};
        code = sqlite3_create_function(database, builtins[i].name, builtins[i].argument_count,
                                       flags, &all->stand_ins[i], stand_in, NULL, NULL);
    }
    return code;
}

void costly_functions_free(CostlyFunctions *functions) {
    if (functions != NULL) {
        for (size_t i = 0; i < COUNT_OF(builtins); i++) {
            sqlite3_finalize(functions->stand_ins[i].call);
        }
        sqlite3_close(functions->plain);
    }
    free(functions);
}
