#include "jobs/plan/key_census.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "format/columns/batch.h"
#include "table/part/key_scan.h"

enum {
    SAMPLE_PARTS = 48,
    SAMPLE_KEYS = 200000,
    LARGEST_INDEX_BYTES = 32 << 20,
    /* With fewer rows than this, any index is small. */
    ADVISED_FROM_ROWS = 1000,
    GOOD_ROWS_PER_KEY = 5 * FEW_ROWS_PER_KEY,
    CITY_KM = 20,
    EQUATOR_KM = 40075,
};

typedef struct {
    int64_t values[INDEX_MAX_ATTRIBUTES]; /* the window's start first; a hash for text */
    int64_t rows;
} Key;

/* Without keys, the census goes by `rows_per_day`. */
typedef struct {
    const TableIndex *index;
    double rows_per_day;
    Key *keys;
    size_t key_count;
    size_t key_capacity;
    double rows;
} Census;

static int64_t coarsened(const Attribute *attribute, const CoarserIndex *change, int64_t value) {
    if (attribute != change->attribute) {
        return value;
    }
    if (attribute->type == ATTRIBUTE_TIMEWINDOW) {
        return floor_divide(value, change->duration_us);
    }
    return attribute->type == ATTRIBUTE_HERETILE
               ? (int64_t)((uint64_t)value >> (2 * (attribute->zoom - change->zoom)))
               : 0;
}

static double count_distinct(const Census *census, const CoarserIndex *change) {
    size_t slot_count = 2 * census->key_count;
    uint64_t *slots = memory_zeroed(slot_count, sizeof *slots);
    size_t distinct = 0;
    for (size_t k = 0; k < census->key_count; k++) {
        int64_t values[INDEX_MAX_ATTRIBUTES] = {0};
        for (size_t a = 0; a < census->index->count; a++) {
            values[a] = coarsened(&census->index->attributes[a], change, census->keys[k].values[a]);
        }
        uint64_t hash = XXH3_64bits(values, sizeof values) | UINT64_C(1) << 63;
        size_t slot = hash % slot_count;
        while (slots[slot] != 0 && slots[slot] != hash) {
            slot = (slot + 1) % slot_count;
        }
        distinct += slots[slot] == 0;
        slots[slot] = hash;
    }
    free(slots);
    return (double)distinct;
}

static double expected_window_rows(const Census *census, const CoarserIndex *change) {
    const Attribute *window = &census->index->attributes[0];
    int64_t duration_us = change->attribute == window ? change->duration_us : window->duration_us;
    return fmax(census->rows_per_day * (double)duration_us / (double)US_PER_DAY, 1);
}

static double expected_window_keys(const Census *census, const CoarserIndex *change) {
    double keys = 1;
    for (size_t a = 0; a < census->index->count; a++) {
        const Attribute *attribute = &census->index->attributes[a];
        if (attribute->type == ATTRIBUTE_HERETILE) {
            int32_t zoom = attribute == change->attribute ? change->zoom : attribute->zoom;
            keys = fmax(keys, pow(ceil(ldexp((double)CITY_KM / EQUATOR_KM, zoom)), 2));
        }
    }
    return fmin(keys, expected_window_rows(census, change));
}

static double rows_per_key(const Census *census, const CoarserIndex *change) {
    return census->key_count > 0
               ? census->rows / count_distinct(census, change)
               : expected_window_rows(census, change) / expected_window_keys(census, change);
}

/* The first that is good enough wins, and otherwise the best. */
static void consider(const Census *census, CoarserIndex change, CoarserIndex *best) {
    if (best->rows_per_key < GOOD_ROWS_PER_KEY) {
        change.rows_per_key = rows_per_key(census, &change);
        if (change.rows_per_key > best->rows_per_key) {
            *best = change;
        }
    }
}

/* Tries the changes that cost queries least first: larger tiles, longer windows, one attribute
 * fewer. Advice has to double the rows to a key at least. */
static CoarserIndex find_coarser(const Census *census, double present_rows_per_key) {
    static const int64_t minutes[] = {5, 10, 30, 60, 180, 360, 720, 1440};
    const Attribute *window = census->index->attributes;
    const Attribute *end = window + census->index->count;
    CoarserIndex best = {.rows_per_key = 2 * present_rows_per_key};
    for (const Attribute *each = window + 1; each < end; each++) {
        for (int32_t zoom = each->zoom - 1; each->type == ATTRIBUTE_HERETILE && zoom > 0; zoom--) {
            consider(census, (CoarserIndex){.attribute = each, .zoom = zoom}, &best);
        }
    }
    for (size_t i = 0; i < COUNT_OF(minutes); i++) {
        int64_t duration_us = minutes[i] * US_PER_MINUTE;
        if (duration_us > window->duration_us) {
            consider(census, (CoarserIndex){.attribute = window, .duration_us = duration_us},
                     &best);
        }
    }
    for (const Attribute *each = window + 1; each < end; each++) {
        if (each->type != ATTRIBUTE_HERETILE) {
            consider(census, (CoarserIndex){.attribute = each}, &best);
        }
    }
    return best;
}

static void conclude(const Census *census, bool may_advise, TablePlan *table) {
    table->rows_per_key = rows_per_key(census, &(CoarserIndex){0});
    table->coarser = may_advise && table->rows_per_key < FEW_ROWS_PER_KEY
                         ? find_coarser(census, table->rows_per_key)
                         : (CoarserIndex){0};
}

void key_census_expect(TablePlan *table) {
    Census census = {.index = &table->definition->index, .rows_per_day = table->rows_per_day};
    table->key_source = FIGURES_EXPECTED;
    table->keys_per_window = expected_window_keys(&census, &(CoarserIndex){0});
    conclude(&census, table->rows_per_day >= ADVISED_FROM_ROWS, table);
}

static int64_t value_at(const Batch *index, size_t column_number, size_t row) {
    const Column *column = &index->columns[column_number];
    ColumnType type = index->schema.fields[column_number].type;
    if (!column->present[row]) {
        return INT64_MIN;
    }
    if (column_type_is_bytes(type)) {
        Slice text = column_bytes(column, row);
        return (int64_t)XXH3_64bits(text.data, text.size);
    }
    return type == COLUMN_BOOL ? column->bools[row] : column->integers[row];
}

static void add_key(Census *census, const Batch *index, size_t row) {
    size_t attribute_count = census->index->count;
    Key key = {.rows = index->columns[attribute_count + 1].integers[row]};
    for (size_t a = 0; a < attribute_count; a++) {
        key.values[a] = value_at(index, a, row);
    }
    census->keys =
        memory_grow(census->keys, &census->key_capacity, census->key_count + 1, sizeof key);
    census->keys[census->key_count++] = key;
    census->rows += (double)key.rows;
}

/* Keys are in order of their windows, so the last are the newest. */
static Status add_part(Census *census, Store *store, const Part *part, Error *error) {
    int64_t unwanted = part->key_count - (int64_t)(SAMPLE_KEYS - census->key_count);
    Batch index;
    KeyScan *scan = NULL;
    Status status = key_scan_begin(store, part, EVERY_KEY_WINDOW, &index, &scan, error);
    while (status == STATUS_OK && (status = key_scan_next(scan, error)) == STATUS_OK) {
        for (size_t row = 0; row < index.row_count; row++) {
            if (unwanted-- <= 0) {
                add_key(census, &index, row);
            }
        }
    }
    key_scan_free(scan);
    batch_free(&index);
    return status == STATUS_END ? STATUS_OK : status;
}

static int compare_keys(const void *a, const void *b) {
    return memcmp(((const Key *)a)->values, ((const Key *)b)->values, sizeof(Key){0}.values);
}

/* In the window of the average row, so that stragglers' nearly empty windows do not count. */
static double measured_window_keys(Census *census) {
    const Key *keys = census->keys;
    qsort(census->keys, census->key_count, sizeof *keys, compare_keys);
    double weighted = 0;
    for (size_t first = 0, end = 0; first < census->key_count; first = end) {
        double rows = 0;
        double distinct = 0;
        for (; end < census->key_count && keys[end].values[0] == keys[first].values[0]; end++) {
            rows += (double)keys[end].rows;
            distinct += end == first || compare_keys(&keys[end - 1], &keys[end]) != 0;
        }
        weighted += rows * distinct;
    }
    return weighted / census->rows;
}

Status key_census_measure(TablePlan *table, const TableIndex *index, Store *store,
                          PartRecordList parts, Error *error) {
    Census census = {.index = index};
    Status status = STATUS_OK;
    for (size_t taken = 0; taken < MIN_OF(parts.count, SAMPLE_PARTS) && status == STATUS_OK &&
                           census.key_count < SAMPLE_KEYS;
         taken++) {
        const Part *part = &parts.items[parts.count - 1 - taken].part;
        if (part->index.size_bytes <= LARGEST_INDEX_BYTES) {
            status = add_part(&census, store, part, error);
        }
    }
    if (status == STATUS_OK && census.key_count > 0) {
        table->key_source = FIGURES_MEASURED;
        table->keys_per_window = measured_window_keys(&census);
        conclude(&census, census.rows >= ADVISED_FROM_ROWS, table);
    }
    free(census.keys);
    return status;
}
