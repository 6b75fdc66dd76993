#include "jobs/query/condition.h"

#include <float.h>
#include <stdlib.h>

#include "jobs/sql/functions.h"
#include "jobs/sql/values.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

/* A longer IN list is left to SQLite. */
enum { MAX_OPERANDS = 100000 };

static int compare_operands(const void *left, const void *right) {
    const Operand *a = left;
    const Operand *b = right;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : slice_compare(a->text, b->text);
}

/* False where SQLite would first convert one side, by rules that are best left to it. */
static bool read_operand(ColumnType type, sqlite3_value *value, Arena *arena, Operand *operand) {
    int storage = sqlite3_value_type(value);
    if (type != COLUMN_TIMESTAMP && !column_type_is_bytes(type)) {
        operand->number = storage == SQLITE_INTEGER ? (long double)sqlite3_value_int64(value)
                          : storage == SQLITE_FLOAT ? sqlite3_value_double(value)
                                                    : 0;
        return storage == SQLITE_INTEGER || storage == SQLITE_FLOAT;
    }
    if (storage != SQLITE_TEXT) {
        return false;
    }
    Slice text = sql_value_bytes(value);
    if (type != COLUMN_TIMESTAMP) {
        operand->text = slice_of(arena_copy(arena, text), text.size);
        return true;
    }
    int64_t instant_us = 0;
    bool is_time = sql_is_exact_time(text, &instant_us);
    operand->number = (long double)instant_us;
    return is_time;
}

static bool read_operands(Condition *condition, ColumnType type, sqlite3_value *source,
                          bool is_list, Arena *arena) {
    Operand *operands = NULL;
    size_t count = 0;
    size_t capacity = 0;
    sqlite3_value *value = source;
    int code = is_list ? sqlite3_vtab_in_first(source, &value) : SQLITE_OK;
    for (; code == SQLITE_OK; code = is_list ? sqlite3_vtab_in_next(source, &value) : SQLITE_DONE) {
        if (sqlite3_value_type(value) == SQLITE_NULL) {
            continue;
        }
        operands = arena_grow(arena, operands, &capacity, count + 1, sizeof *operands);
        if (count == MAX_OPERANDS || !read_operand(type, value, arena, &operands[count++])) {
            return false;
        }
    }
    if (count > 1) {
        qsort(operands, count, sizeof *operands, compare_operands);
    }
    /* Nothing compares with null. */
    condition->kind = count == 0 ? CONDITION_EQUAL : condition->kind;
    condition->operands = operands;
    condition->operand_count = count;
    return code == SQLITE_DONE;
}

Condition condition_new(ConditionKind kind, const Schema *schema, int32_t field,
                        sqlite3_value *value, bool is_list, Arena *arena) {
    ColumnType type = schema->fields[field].type;
    Condition condition = {.kind = kind, .field = field};
    bool is_usable = true;
    if (kind == CONDITION_IN_BOX) {
        is_usable = type == COLUMN_LONG && sql_value_box(value, &condition.box);
    } else if (kind != CONDITION_NULL && kind != CONDITION_NOT_NULL) {
        /* A binary cell may be a blob, which SQLite puts after all text. */
        is_usable = (type != COLUMN_BINARY || kind == CONDITION_EQUAL) &&
                    read_operands(&condition, type, value, is_list, arena);
    }
    return is_usable ? condition : (Condition){.kind = CONDITION_ANYTHING, .field = field};
}

bool condition_is_same(const Condition *a, const Condition *b) {
    bool is_same = a->kind == b->kind && a->operand_count == b->operand_count &&
                   a->box.south == b->box.south && a->box.west == b->box.west &&
                   a->box.north == b->box.north && a->box.east == b->box.east;
    for (size_t i = 0; is_same && i < a->operand_count; i++) {
        is_same = compare_operands(&a->operands[i], &b->operands[i]) == 0;
    }
    return is_same;
}

static bool has_operand_between(const Condition *condition, const Operand *min,
                                const Operand *max) {
    size_t low = 0;
    for (size_t high = condition->operand_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_operands(&condition->operands[middle], min) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < condition->operand_count && compare_operands(&condition->operands[low], max) <= 0;
}

static bool may_match_between(const Condition *condition, const Operand *min, const Operand *max) {
    switch (condition->kind) {
    case CONDITION_EQUAL:
        return has_operand_between(condition, min, max);
    case CONDITION_LESS:
        return compare_operands(min, condition->operands) < 0;
    case CONDITION_AT_MOST:
        return compare_operands(min, condition->operands) <= 0;
    case CONDITION_GREATER:
        return compare_operands(max, condition->operands) > 0;
    case CONDITION_AT_LEAST:
        return compare_operands(max, condition->operands) >= 0;
    case CONDITION_IN_BOX:
        return min->number != max->number || tile_touches_box((int64_t)min->number, condition->box);
    default:
        return condition->kind != CONDITION_NULL;
    }
}

static Operand operand_of(ColumnType type, ValueBound bound) {
    if (column_type_is_bytes(type)) {
        return (Operand){.text = bound.bytes};
    }
    return (Operand){.number = type == COLUMN_DOUBLE ? bound.real : (long double)bound.integer};
}

bool condition_may_match(const Condition *condition, ColumnType type,
                         const ValueStatistics *statistics) {
    if (condition->kind == CONDITION_ANYTHING) {
        return true;
    }
    if (condition->kind == CONDITION_NULL) {
        return statistics->null_count != 0;
    }
    if (!statistics->has_bounds) {
        return !statistics_all_null(statistics);
    }
    Operand min = operand_of(type, statistics->min);
    Operand max = operand_of(type, statistics->max);
    return may_match_between(condition, &min, &max);
}

bool condition_matches_cell(const Condition *condition, ColumnType type, const Column *column,
                            size_t row) {
    if (column->present[row] == 0) {
        return condition->kind == CONDITION_NULL || condition->kind == CONDITION_ANYTHING;
    }
    Operand value = {0};
    if (column_type_is_bytes(type)) {
        value.text = column_bytes(column, row);
    } else if (type == COLUMN_DOUBLE) {
        value.number = column->doubles[row];
    } else {
        value.number =
            type == COLUMN_BOOL ? column->bools[row] : (long double)column->integers[row];
    }
    return may_match_between(condition, &value, &value);
}

TimeRange conditions_time_range(ConditionList conditions, int32_t field) {
    TimeRange range = {INSTANT_MIN_US, INSTANT_MAX_US};
    for (size_t i = 0; i < conditions.count; i++) {
        const Condition *condition = &conditions.items[i];
        ConditionKind kind = condition->kind;
        if (kind == CONDITION_EQUAL && condition->operand_count == 0) {
            return (TimeRange){INSTANT_MAX_US, INSTANT_MIN_US};
        }
        if (condition->field != field || condition->operand_count == 0) {
            continue;
        }
        int64_t low_us = (int64_t)condition->operands[0].number + (kind == CONDITION_GREATER);
        int64_t high_us = (int64_t)condition->operands[condition->operand_count - 1].number -
                          (kind == CONDITION_LESS);
        if (kind != CONDITION_LESS && kind != CONDITION_AT_MOST) {
            range.min_us = MAX_OF(range.min_us, low_us);
        }
        if (kind != CONDITION_GREATER && kind != CONDITION_AT_LEAST) {
            range.max_us = MIN_OF(range.max_us, high_us);
        }
    }
    return range;
}
