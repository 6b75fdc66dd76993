#include "jobs/query/loop.h"

#include "jobs/sql/values.h"

enum {
    LUMPED_COLUMN = 63,
    PASSES_PER_INDEX = 4, /* about what building a join index costs */
    LONG_LIST = 32,       /* too long to compare at every start */
};

void loop_free(Loop *loop) {
    join_index_free(loop->index);
    scan_free(&loop->scan);
    buffer_free(&loop->encoded);
    arena_free(&loop->first_arena);
    arena_free(&loop->current_arena);
}

static bool is_used(const Loop *loop, size_t column) {
    return (loop->used_columns >> MIN_OF(column, (size_t)LUMPED_COLUMN) & 1) != 0;
}

static bool may_encode(const Loop *loop) {
    return loop->source->encoder.encode != NULL && is_used(loop, loop->source->column_count);
}

static void choose_fields(Loop *loop) {
    const TableSource *source = loop->source;
    loop->wanted = arena_zeroed(&loop->first_arena, source->schema.count, sizeof(bool));
    for (size_t column = 0; column < source->column_count; column++) {
        int32_t field = source->column_fields[column];
        loop->wanted[field] =
            source->is_taken[field] ||
            (is_used(loop, column) &&
             (column < LUMPED_COLUMN || source->is_named[field] || source->has_implied_columns));
    }
    for (size_t field = 0; may_encode(loop) && field < source->schema.count; field++) {
        loop->wanted[field] = true;
    }
    for (size_t i = 0; i < loop->term_count; i++) {
        loop->wanted[loop->terms[i].field] = true;
    }
}

static Condition condition_of(const Loop *loop, const Term *term, sqlite3_value **arguments,
                              Arena *arena) {
    return condition_new(term->kind, &loop->source->schema, term->field,
                         term->argument < 0 ? NULL : arguments[term->argument], term->is_list,
                         arena);
}

static void start_first_time(Loop *loop, sqlite3_value **arguments) {
    choose_fields(loop);
    loop->scan = scan_new(loop->source, loop->wanted);
    for (size_t i = 0; i < loop->term_count; i++) {
        loop->first[i] = condition_of(loop, &loop->terms[i], arguments, &loop->first_arena);
        loop->current[i] = loop->first[i];
        loop->terms[i].varies =
            loop->first[i].kind == CONDITION_ANYTHING || loop->first[i].operand_count > LONG_LIST;
    }
}

static void start_again(Loop *loop, sqlite3_value **arguments) {
    arena_free(&loop->current_arena);
    for (size_t i = 0; i < loop->term_count; i++) {
        Term *term = &loop->terms[i];
        if (term->varies) {
            loop->current[i] = (Condition){.kind = CONDITION_ANYTHING, .field = term->field};
            continue;
        }
        loop->current[i] = condition_of(loop, term, arguments, &loop->current_arena);
        if (!condition_is_same(&loop->current[i], &loop->first[i])) {
            term->varies = true;
            loop->current[i].kind = CONDITION_ANYTHING;
            loop->current[i].operand_count = 0;
            join_index_free(loop->index);
            loop->index = NULL;
        }
    }
}

static bool is_join_key(const Term *term) {
    return term->varies && term->kind == CONDITION_EQUAL && !term->is_list;
}

/* Without a key, each look-up goes through the whole index, so it must be no longer than a scan. */
static bool index_would_pay(const Loop *loop) {
    bool has_key = false;
    bool has_varying = false;
    for (size_t i = 0; i < loop->term_count; i++) {
        has_key |= is_join_key(&loop->terms[i]);
        has_varying |= loop->terms[i].varies;
    }
    const Scan *scan = &loop->scan;
    bool is_short = table_source_row_count(loop->source) <= scan->work_done / loop->start_count;
    return !may_encode(loop) && (has_key || !has_varying || is_short) &&
           scan->work_done > PASSES_PER_INDEX * scan->work_per_pass;
}

static Status look_up(Loop *loop, sqlite3_value **arguments, Error *error) {
    int32_t fields[LOOP_MAX_TERMS];
    sqlite3_value *values[LOOP_MAX_TERMS];
    size_t count = 0;
    for (size_t i = 0; i < loop->term_count; i++) {
        if (is_join_key(&loop->terms[i])) {
            fields[count] = loop->terms[i].field;
            values[count++] = arguments[loop->terms[i].argument];
        }
    }
    if (loop->index == NULL &&
        (scan_start(&loop->scan, (ConditionList){loop->current, loop->term_count}, error) !=
             STATUS_OK ||
         join_index_new(&loop->scan, fields, count, &loop->index, error) != STATUS_OK)) {
        return error->status;
    }
    join_index_seek(loop->index, values);
    return STATUS_OK;
}

static Status scan_afresh(Loop *loop, sqlite3_value **arguments, Error *error) {
    for (size_t i = 0; i < loop->term_count && loop->start_count > 1; i++) {
        if (loop->terms[i].varies) {
            loop->current[i] = condition_of(loop, &loop->terms[i], arguments, &loop->current_arena);
        }
    }
    return scan_start(&loop->scan, (ConditionList){loop->current, loop->term_count}, error);
}

Status loop_start(Loop *loop, sqlite3_value **arguments, Error *error) {
    loop->source->last_started = loop;
    if (loop->start_count++ == 0) {
        start_first_time(loop, arguments);
    } else {
        start_again(loop, arguments);
    }
    Status status = loop->index != NULL || index_would_pay(loop)
                        ? look_up(loop, arguments, error)
                        : scan_afresh(loop, arguments, error);
    return status == STATUS_OK ? loop_next(loop, error) : status;
}

Status loop_next(Loop *loop, Error *error) {
    Status status =
        loop->index != NULL ? join_index_next(loop->index, error) : scan_next(&loop->scan, error);
    loop->is_done = status != STATUS_OK;
    return status == STATUS_END ? STATUS_OK : status;
}

void loop_result_column(const Loop *loop, sqlite3_context *context, int column) {
    int32_t field = loop->source->column_fields[column];
    if (!loop->wanted[field]) {
        sqlite3_result_error(context, "SQLite asked for a column that it had not announced", -1);
    } else if (loop->index != NULL) {
        sqlite3_result_value(context, join_index_value(loop->index, field));
    } else {
        sql_result_cell(context, &loop->scan.batch, (size_t)field, loop->scan.row);
    }
}

Status loop_result_encoded(Loop *loop, sqlite3_context *context, Error *error) {
    const RowEncoder *encoder = &loop->source->encoder;
    const Scan *scan = &loop->scan;
    loop->encoded.size = 0;
    if (encoder->encode(encoder->context, scan->part, &scan->batch, scan->row, &loop->encoded,
                        error) != STATUS_OK) {
        return error->status;
    }
    sql_result_blob(context, buffer_slice(&loop->encoded));
    return STATUS_OK;
}

int64_t loop_row_id(const Loop *loop) {
    return loop->index != NULL ? join_index_row_id(loop->index) : loop->scan.row_id;
}
