/* Rows far outnumber keys and mostly arrive in time order. So only the distinct keys are sorted,
 * rows are dealt out to them, and each key's few stragglers are merged back in. */
#include "table/part/sorted_rows.h"

#include <stdlib.h>

#include "base/clock.h"

typedef struct {
    const Column *columns[INDEX_MAX_ATTRIBUTES];
    AttributeType types[INDEX_MAX_ATTRIBUTES];
    size_t count;
    const int64_t *times;
    int64_t window_us;
} KeyColumns;

/* Each distinct key, known by the first row that has it. */
typedef struct {
    uint32_t *first_rows;
    size_t count;
    size_t capacity;
    uint32_t *slots; /* open addressing: position in `first_rows` + 1, or 0 */
    size_t slot_count;
} KeySet;

static KeyColumns find_key_columns(const Batch *batch, const TableIndex *index) {
    KeyColumns keys = {.count = index->count, .window_us = index->attributes[0].duration_us};
    for (size_t i = 0; i < index->count; i++) {
        int32_t field = schema_find_path(&batch->schema, index->attributes[i].name);
        ASSERT(field != FIELD_NONE && !batch->columns[field].strings.may_repeat);
        keys.columns[i] = &batch->columns[field];
        keys.types[i] = index->attributes[i].type;
    }
    ASSERT(keys.count > 0);
    keys.times = keys.columns[0]->integers;
    return keys;
}

/* For a string its code, which tells equality but not order. The value must be present. */
static inline int64_t attribute_value(const KeyColumns *keys, size_t attribute, uint32_t row) {
    const Column *column = keys->columns[attribute];
    if (keys->types[attribute] == ATTRIBUTE_STRING) {
        return column->codes[row];
    }
    return keys->types[attribute] == ATTRIBUTE_BOOL ? column->bools[row] : column->integers[row];
}

/* Its start. */
static inline int64_t window_of(const KeyColumns *keys, uint32_t row) {
    return floor_divide(keys->times[row], keys->window_us) * keys->window_us;
}

/* Spares most rows a division. */
static inline bool is_in_window(const KeyColumns *keys, uint32_t row, int64_t start_us) {
    return (uint64_t)(keys->times[row] - start_us) < (uint64_t)keys->window_us;
}

static inline uint64_t hash_key(const KeyColumns *keys, uint32_t row, int64_t start_us) {
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uint64_t)start_us * multiplier;
    for (size_t i = 1; i < keys->count; i++) {
        uint64_t value =
            keys->columns[i]->present[row] ? (uint64_t)attribute_value(keys, i, row) : 0;
        hash = (hash ^ hash >> 32 ^ value) * multiplier;
    }
    return (hash ^ hash >> 32) * multiplier >> 32;
}

static inline bool have_same_attributes(const KeyColumns *keys, uint32_t a, uint32_t b) {
    for (size_t i = 1; i < keys->count; i++) {
        const uint8_t *present = keys->columns[i]->present;
        if (present[a] != present[b] ||
            (present[a] && attribute_value(keys, i, a) != attribute_value(keys, i, b))) {
            return false;
        }
    }
    return true;
}

static inline __attribute__((always_inline)) uint32_t *
find_slot(const KeySet *set, const KeyColumns *keys, uint32_t row, int64_t start_us) {
    for (uint64_t i = hash_key(keys, row, start_us);; i++) {
        uint32_t *slot = &set->slots[i & (set->slot_count - 1)];
        if (*slot == 0 || (have_same_attributes(keys, set->first_rows[*slot - 1], row) &&
                           is_in_window(keys, set->first_rows[*slot - 1], start_us))) {
            return slot;
        }
    }
}

static void grow_slots(KeySet *set, const KeyColumns *keys) {
    /* Sparse while that is cheap, since a collision costs a mispredicted branch. */
    enum { SPARSE_SLOTS = 1 << 15 };
    free(set->slots);
    set->slot_count = MAX_OF(set->slot_count * 2, SPARSE_SLOTS);
    set->slots = memory_zeroed(set->slot_count, sizeof *set->slots);
    for (size_t key = 0; key < set->count; key++) {
        uint32_t row = set->first_rows[key];
        *find_slot(set, keys, row, window_of(keys, row)) = (uint32_t)key + 1;
    }
}

static KeySet number_keys(const KeyColumns *keys, size_t row_count, uint32_t *key_of_row) {
    KeySet set = {0};
    set.first_rows = memory_grow(NULL, &set.capacity, 1, sizeof *set.first_rows);
    int64_t start_us = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        if (!is_in_window(keys, row, start_us)) {
            start_us = window_of(keys, row);
        }
        if (set.count * 2 >= set.slot_count) {
            grow_slots(&set, keys);
        }
        uint32_t *slot = find_slot(&set, keys, row, start_us);
        if (*slot == 0) {
            set.first_rows =
                memory_grow(set.first_rows, &set.capacity, set.count + 1, sizeof *set.first_rows);
            set.first_rows[set.count++] = row;
            *slot = (uint32_t)set.count;
        }
        key_of_row[row] = *slot - 1;
    }
    free(set.slots);
    set.slots = NULL;
    return set;
}

static int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_keys(const void *left, const void *right, void *context) {
    const KeyColumns *keys = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = compare_integers(window_of(keys, a), window_of(keys, b));
    for (size_t i = 1; i < keys->count && order == 0; i++) {
        const Column *column = keys->columns[i];
        if (!column->present[a] || !column->present[b]) {
            order = column->present[a] - column->present[b];
        } else if (keys->types[i] == ATTRIBUTE_STRING) {
            order = slice_compare(column_bytes(column, a), column_bytes(column, b));
        } else {
            order = compare_integers(attribute_value(keys, i, a), attribute_value(keys, i, b));
        }
    }
    return order;
}

/* A row beside its time, so that sorting need not look the time up. */
typedef struct __attribute__((packed, aligned(4))) {
    int64_t time_us;
    uint32_t row;
} TimedRow;

/* Stable, with `spare` as large as `items`. Returns whichever of the two has the result. Merging
 * selects rather than branches, since which side comes next is anyone's guess. */
static const TimedRow *merge_sort(TimedRow *items, TimedRow *spare, size_t count) {
    for (size_t width = 1; width < count; width *= 2) {
        TimedRow *out = spare;
        for (size_t start = 0; start < count; start += 2 * width) {
            const TimedRow *left = items + start;
            const TimedRow *middle = items + MIN_OF(start + width, count);
            const TimedRow *right = middle;
            const TimedRow *end = items + MIN_OF(start + 2 * width, count);
            while (left < middle && right < end) {
                bool takes_right = right->time_us < left->time_us;
                *out++ = *(takes_right ? right : left);
                right += takes_right;
                left += !takes_right;
            }
            while (left < middle) {
                *out++ = *left++;
            }
            while (right < end) {
                *out++ = *right++;
            }
        }
        spare = items;
        items = out - count;
    }
    return items;
}

/* `stragglers` has room for twice `count`. One never comes before an ordered row of its time. */
static void sort_by_time(uint32_t *rows, size_t count, const int64_t *times, TimedRow *stragglers) {
    size_t in_order = 0;
    size_t straggler_count = 0;
    int64_t latest_us = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        if (times[rows[i]] >= latest_us) {
            latest_us = times[rows[i]];
            rows[in_order++] = rows[i];
        } else {
            stragglers[straggler_count++] = (TimedRow){times[rows[i]], rows[i]};
        }
    }
    const TimedRow *sorted = merge_sort(stragglers, stragglers + straggler_count, straggler_count);
    while (straggler_count > 0) {
        bool takes_straggler =
            in_order == 0 || sorted[straggler_count - 1].time_us >= times[rows[in_order - 1]];
        rows[--count] = takes_straggler ? sorted[--straggler_count].row : rows[--in_order];
    }
}

SortedRows sorted_rows_new(const Batch *batch, const TableIndex *index) {
    size_t row_count = batch->row_count;
    ASSERT(row_count < UINT32_MAX);
    KeyColumns keys = find_key_columns(batch, index);
    uint32_t *key_of_row = memory_resize(NULL, row_count, sizeof *key_of_row);
    KeySet set = number_keys(&keys, row_count, key_of_row);
    qsort_r(set.first_rows, set.count, sizeof *set.first_rows, compare_keys, &keys);

    /* Each key's row count, and then the place for its next row. */
    uint32_t *places = memory_zeroed(set.count, sizeof *places);
    for (size_t row = 0; row < row_count; row++) {
        places[key_of_row[row]]++;
    }
    uint32_t *key_starts = memory_zeroed(set.count + 1, sizeof *key_starts);
    size_t most_rows = 0;
    for (size_t rank = 0; rank < set.count; rank++) {
        uint32_t *place = &places[key_of_row[set.first_rows[rank]]];
        most_rows = MAX_OF(most_rows, *place);
        key_starts[rank + 1] = key_starts[rank] + *place;
        *place = key_starts[rank];
    }
    uint32_t *rows = memory_resize(NULL, row_count, sizeof *rows);
    for (uint32_t row = 0; row < row_count; row++) {
        rows[places[key_of_row[row]]++] = row;
    }
    free(places);
    free(set.first_rows);
    free(key_of_row);

    /* Only what stragglers touch of it takes memory. */
    TimedRow *scratch = memory_resize(NULL, 2 * most_rows, sizeof *scratch);
    for (size_t rank = 0; rank < set.count; rank++) {
        sort_by_time(rows + key_starts[rank], key_starts[rank + 1] - key_starts[rank], keys.times,
                     scratch);
    }
    free(scratch);
    return (SortedRows){.rows = rows, .key_starts = key_starts, .key_count = set.count};
}

void sorted_rows_free(SortedRows *sorted) {
    free((void *)sorted->rows);
    free((void *)sorted->key_starts);
    *sorted = (SortedRows){0};
}
