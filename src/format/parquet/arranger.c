/* Sorted rows are a few hundred ascending runs, interleaved in the batch. Reading a column in order
 * and writing each value to its place touches only the ends of those runs, which stay in the cache,
 * and is nearly three times as quick as picking the values out in sorted order. Picking is left for
 * rows that are thinly spread over the batch. */
#include "format/parquet/arranger.h"

#include <stdlib.h>

#include "format/parquet/encodings.h"
#include "format/parquet/vectorized.h"

/* Looking through a stretch's flags is worthwhile unless it is this much longer than the rows. */
enum { MAX_SEARCHED_ROWS_PER_ROW = 32 };

/* There are too many runs for the processor to follow, so it is told of the next line of each. */
enum { PREFETCH_VALUES = 8 };

typedef enum { PRESENCE_SOME, PRESENCE_ALL, PRESENCE_NONE } Presence;

struct Arranger {
    const Batch *batch;
    const uint32_t *rows;
    size_t row_count;
    /* The stretch of the batch that holds the rows. */
    size_t stretch_start;
    size_t stretch_length;
    /* Where each row of the stretch goes: `row_count` if it is not wanted. NULL if rows are picked.
     */
    uint32_t *places;
    Presence *presence; /* for each field; PRESENCE_SOME may stand for any */
    uint64_t *values;
    uint16_t *levels;
};

VECTORIZED static void find_stretch(Arranger *arranger) {
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    for (size_t i = 0; i < arranger->row_count; i++) {
        low = MIN_OF(low, arranger->rows[i]);
        high = MAX_OF(high, arranger->rows[i]);
    }
    arranger->stretch_start = low;
    arranger->stretch_length = (size_t)(high - low) + 1;
}

static void find_places(Arranger *arranger) {
    size_t count = arranger->row_count;
    uint32_t *places = memory_resize(NULL, arranger->stretch_length, sizeof *places);
    if (arranger->stretch_length > count) {
        for (size_t i = 0; i < arranger->stretch_length; i++) {
            places[i] = (uint32_t)count;
        }
    }
    for (size_t i = 0; i < count; i++) {
        places[arranger->rows == NULL ? i : arranger->rows[i] - arranger->stretch_start] =
            (uint32_t)i;
    }
    arranger->places = places;
}

static Presence presence_of(const uint8_t *present, size_t count) {
    if (memchr(present, !present[0], count) != NULL) {
        return PRESENCE_SOME;
    }
    return present[0] ? PRESENCE_ALL : PRESENCE_NONE;
}

Arranger *arranger_new(const Batch *batch, const uint32_t *rows, size_t first, size_t row_count) {
    Arranger *arranger = memory_zeroed(1, sizeof *arranger);
    *arranger = (Arranger){
        .batch = batch,
        .row_count = row_count,
        .stretch_start = first,
        .stretch_length = row_count,
        .presence = memory_zeroed(batch->schema.count, sizeof *arranger->presence),
        .values = memory_resize(NULL, row_count + PREFETCH_VALUES, sizeof *arranger->values),
        .levels = memory_resize(NULL, row_count + 1, sizeof *arranger->levels),
    };
    if (rows != NULL) {
        arranger->rows = rows + first;
        find_stretch(arranger);
    }
    if (arranger->stretch_length <= row_count + row_count / 2) {
        find_places(arranger);
    }
    if (arranger->stretch_length <= row_count * MAX_SEARCHED_ROWS_PER_ROW) {
        for (size_t i = 0; i < batch->schema.count; i++) {
            arranger->presence[i] = presence_of(batch->columns[i].present + arranger->stretch_start,
                                                arranger->stretch_length);
        }
    }
    return arranger;
}

void arranger_free(Arranger *arranger) {
    free(arranger->places);
    free(arranger->presence);
    free(arranger->values);
    free(arranger->levels);
    free(arranger);
}

static void add_to_levels(Arranger *arranger, const uint8_t *present) {
    uint16_t *levels = arranger->levels;
    if (arranger->places == NULL) {
        for (size_t i = 0; i < arranger->row_count; i++) {
            levels[i] += present[arranger->rows[i]];
        }
    } else {
        for (size_t i = 0; i < arranger->stretch_length; i++) {
            levels[arranger->places[i]] += present[arranger->stretch_start + i];
        }
    }
}

/* A row's level is the number of fields that it has, of this one and the structs around it. */
static void arrange_levels(Arranger *arranger, int32_t field, ArrangedColumn *column) {
    const Field *fields = arranger->batch->schema.fields;
    for (int32_t at = field; at != FIELD_NONE; at = fields[at].parent) {
        column->max_level++;
        if (arranger->presence[at] == PRESENCE_ALL) {
            column->only_level++;
        } else if (arranger->presence[at] == PRESENCE_SOME) {
            column->levels = arranger->levels;
        }
    }
    if (column->levels == NULL) {
        return;
    }
    rle_expand_run(arranger->levels, column->only_level, arranger->row_count + 1);
    for (int32_t at = field; at != FIELD_NONE; at = fields[at].parent) {
        if (arranger->presence[at] == PRESENCE_SOME) {
            add_to_levels(arranger, arranger->batch->columns[at].present);
        }
    }
}

static inline uint64_t load_value(const uint8_t *values, size_t row, size_t value_bytes) {
    uint64_t value = 0;
    memcpy(&value, values + row * value_bytes, value_bytes);
    return value;
}

/* Inlined with a constant `value_bytes`. The rubbish of null rows is moved too. */
static inline __attribute__((always_inline)) void
move_values(Arranger *arranger, const uint8_t *from, size_t value_bytes) {
    uint64_t *values = arranger->values;
    const uint32_t *places = arranger->places;
    if (places == NULL) {
        for (size_t i = 0; i < arranger->row_count; i++) {
            values[i] = load_value(from, arranger->rows[i], value_bytes);
        }
        return;
    }
    size_t count = arranger->stretch_length;
    from += arranger->stretch_start * value_bytes;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(values + places[i] + PREFETCH_VALUES, 1);
        values[places[i]] = load_value(from, i, value_bytes);
    }
}

static size_t drop_nulls(uint64_t *values, const uint16_t *levels, size_t row_count,
                         uint16_t max_level) {
    size_t kept = 0;
    for (size_t i = 0; i < row_count; i++) {
        values[kept] = values[i];
        kept += levels[i] == max_level;
    }
    return kept;
}

ArrangedColumn arranger_column(Arranger *arranger, int32_t field) {
    const Column *from = &arranger->batch->columns[field];
    ArrangedColumn column = {.type = arranger->batch->schema.fields[field].type,
                             .strings = &from->strings,
                             .row_count = arranger->row_count,
                             .values = arranger->values};
    arrange_levels(arranger, field, &column);
    if (arranger->presence[field] == PRESENCE_NONE) {
        return column;
    }
    if (column.type == COLUMN_BOOL) {
        move_values(arranger, from->values, sizeof *from->bools);
    } else if (column_type_is_bytes(column.type)) {
        move_values(arranger, from->values, sizeof *from->codes);
    } else {
        move_values(arranger, from->values, sizeof *from->integers);
    }
    column.value_count = column.levels == NULL ? column.row_count
                                               : drop_nulls(arranger->values, column.levels,
                                                            column.row_count, column.max_level);
    return column;
}
