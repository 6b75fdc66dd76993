#include "jobs/query/join_index.h"

#include <math.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "jobs/sql/values.h"

struct JoinIndex {
    sqlite3 *database;
    sqlite3_stmt *lookup;
    size_t key_count;
    int *slots; /* by field: its parameter in the insert, and its column in the look-up; or 0 */
    int row_id_slot;
};

/* SQLite may compare a number with text by its first 15 digits. Neighbouring numbers stay
 * neighbours, so that look-ups in order find their pages cached. */
static uint64_t hash_number(double number) {
    if (fabs(number) >= 1e15 || number != floor(number)) {
        char digits[32];
        number = strtod(sqlite3_snprintf(sizeof digits, digits, "%.15g", number), NULL);
    }
    number += 0.0; /* makes -0 into 0 */
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static uint64_t hash_value(sqlite3_value *value) {
    int storage = sqlite3_value_type(value);
    if (storage == SQLITE_INTEGER || storage == SQLITE_FLOAT) {
        return hash_number(sqlite3_value_double(value));
    }
    sqlite3_value *copy = storage == SQLITE_TEXT ? sqlite3_value_dup(value) : NULL;
    bool is_number = copy != NULL && sqlite3_value_numeric_type(copy) != SQLITE_TEXT;
    uint64_t hash =
        is_number ? hash_number(sqlite3_value_double(copy)) : checksum_xxh3(sql_value_bytes(value));
    sqlite3_value_free(copy);
    return hash;
}

/* Null, which equals nothing, if any argument is. */
static void join_key(sqlite3_context *context, int count, sqlite3_value **arguments) {
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL) {
            return;
        }
        hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) + hash_value(arguments[i]);
    }
    sqlite3_result_int64(context, (int64_t)hash);
}

static Status check(const JoinIndex *index, int code, Error *error) {
    if (code == SQLITE_OK || code == SQLITE_DONE) {
        return STATUS_OK;
    }
    if (code == SQLITE_NOMEM) {
        return error_set(error, STATUS_LIMIT, "the query has no memory left for a join");
    }
    error_set(error, STATUS_IO, "cannot keep the rows of a join in a temporary file: %s",
              sqlite3_errmsg(index->database));
    return error_hint(error, "set TMPDIR to a directory with room");
}

/* Appends "<prefix>1, <prefix>2, ...". */
static void append_series(Buffer *sql, const char *prefix, int count) {
    for (int i = 1; i <= count; i++) {
        buffer_append_format(sql, "%s%s%d", i == 1 ? "" : ", ", prefix, i);
    }
}

static int create_table(JoinIndex *index, const int32_t *key_fields, sqlite3_stmt **insert) {
    Buffer sql = {0};
    buffer_append_string(
        &sql,
        "PRAGMA cache_size = -32768; PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE copy (hash, ");
    append_series(&sql, "c", index->row_id_slot);
    buffer_append_string(&sql, ")");
    int code =
        sqlite3_open_v2("", &index->database,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK) {
        code =
            sqlite3_create_function(index->database, "join_key", -1,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, join_key, NULL, NULL);
    }
    if (code == SQLITE_OK) {
        code = sqlite3_exec(index->database, buffer_string(&sql), NULL, NULL, NULL);
    }

    sql.size = 0;
    buffer_append_string(&sql, "INSERT INTO copy VALUES (join_key(");
    for (size_t i = 0; i < index->key_count; i++) {
        buffer_append_format(&sql, "%s?%d", i == 0 ? "" : ", ", index->slots[key_fields[i]]);
    }
    buffer_append_string(&sql, "), ");
    append_series(&sql, "?", index->row_id_slot);
    buffer_append_string(&sql, ")");
    if (code == SQLITE_OK) {
        code = sqlite3_prepare_v2(index->database, buffer_string(&sql), -1, insert, NULL);
    }
    buffer_free(&sql);
    return code;
}

static Status copy_rows(JoinIndex *index, Scan *scan, sqlite3_stmt *insert, Error *error) {
    Status status = scan_next(scan, error);
    for (; status == STATUS_OK; status = scan_next(scan, error)) {
        for (size_t field = 0; field < scan->batch.schema.count; field++) {
            if (index->slots[field] != 0) {
                sql_bind_cell(insert, index->slots[field], &scan->batch, field, scan->row);
            }
        }
        sqlite3_bind_int64(insert, index->row_id_slot, scan->row_id);
        if (check(index, sqlite3_step(insert), error) != STATUS_OK) {
            return error->status;
        }
        sqlite3_reset(insert);
    }
    return status == STATUS_END ? STATUS_OK : status;
}

static int prepare_lookup(JoinIndex *index) {
    Buffer sql = {0};
    buffer_append_string(&sql, "CREATE INDEX by_hash ON copy (hash, ");
    append_series(&sql, "c", index->row_id_slot);
    buffer_append_string(&sql, ")");
    int code = sqlite3_exec(index->database, buffer_string(&sql), NULL, NULL, NULL);

    sql.size = 0;
    buffer_append_string(&sql, "SELECT * FROM copy WHERE hash = join_key(");
    append_series(&sql, "?", (int)index->key_count);
    buffer_append_string(&sql, ")");
    if (code == SQLITE_OK) {
        code = sqlite3_prepare_v2(index->database, buffer_string(&sql), -1, &index->lookup, NULL);
    }
    buffer_free(&sql);
    return code;
}

Status join_index_new(Scan *scan, const int32_t *key_fields, size_t key_count, JoinIndex **index,
                      Error *error) {
    size_t field_count = scan->source->schema.count;
    JoinIndex *made = memory_zeroed(1, sizeof *made);
    *made = (JoinIndex){
        .key_count = key_count, .slots = memory_zeroed(field_count, sizeof(int)), .row_id_slot = 1};
    for (size_t field = 0; field < field_count; field++) {
        made->slots[field] = scan->wanted[field] ? made->row_id_slot++ : 0;
    }
    sqlite3_stmt *insert = NULL;
    Status status = check(made, create_table(made, key_fields, &insert), error);
    if (status == STATUS_OK) {
        status = copy_rows(made, scan, insert, error);
    }
    sqlite3_finalize(insert);
    if (status == STATUS_OK) {
        status = check(made, prepare_lookup(made), error);
    }
    if (status != STATUS_OK) {
        join_index_free(made);
    }
    *index = status == STATUS_OK ? made : NULL;
    return status;
}

void join_index_free(JoinIndex *index) {
    if (index != NULL) {
        sqlite3_finalize(index->lookup);
        sqlite3_close(index->database);
        free(index->slots);
    }
    free(index);
}

void join_index_seek(JoinIndex *index, sqlite3_value *const *values) {
    sqlite3_reset(index->lookup);
    for (size_t i = 0; i < index->key_count; i++) {
        sqlite3_bind_value(index->lookup, (int)i + 1, values[i]);
    }
}

Status join_index_next(JoinIndex *index, Error *error) {
    int code = sqlite3_step(index->lookup);
    return code == SQLITE_ROW    ? STATUS_OK
           : code == SQLITE_DONE ? STATUS_END
                                 : check(index, code, error);
}

sqlite3_value *join_index_value(const JoinIndex *index, int32_t field) {
    return sqlite3_column_value(index->lookup, index->slots[field]);
}

int64_t join_index_row_id(const JoinIndex *index) {
    return sqlite3_column_int64(index->lookup, index->row_id_slot);
}
