#include "format/parquet/bounds.h"

#include <math.h>

#include "format/parquet/bytes.h"
#include "format/parquet/vectorized.h"

/* Orders the bits of doubles as integers, with NaNs beyond the infinities. Its own inverse. */
static inline int64_t double_order(int64_t bits) {
    return bits ^ (int64_t)((uint64_t)(bits >> 63) >> 1);
}

VECTORIZED void bounds_of_numbers(ValueStatistics *statistics, ColumnType type,
                                  const uint64_t *values, size_t count) {
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    if (type != COLUMN_DOUBLE) {
        for (size_t i = 0; i < count; i++) {
            min = MIN_OF(min, (int64_t)values[i]);
            max = MAX_OF(max, (int64_t)values[i]);
        }
        statistics->min.integer = min;
        statistics->max.integer = max;
        statistics->has_bounds = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t order = double_order((int64_t)values[i]);
        min = MIN_OF(min, order);
        max = MAX_OF(max, order);
    }
    statistics->min.integer = double_order(min);
    statistics->max.integer = double_order(max);
    statistics->has_bounds = !isnan(statistics->min.real) && !isnan(statistics->max.real);
    /* Parquet wants a zero bound to take in both zeros. */
    statistics->min.real = statistics->min.real == 0 ? -0.0 : statistics->min.real;
    statistics->max.real = statistics->max.real == 0 ? 0.0 : statistics->max.real;
}

/* The first 8 bytes as a number, which settles most comparisons. */
static inline uint64_t prefix_of(Slice text) {
    uint64_t bytes = 0;
    if (text.size >= sizeof bytes) {
        memcpy(&bytes, text.data, sizeof bytes);
    } else {
        for (size_t i = 0; i < text.size; i++) {
            bytes |= (uint64_t)text.data[i] << 8 * i;
        }
    }
    return __builtin_bswap64(bytes);
}

void bounds_of_strings(ValueStatistics *statistics, const StringPool *strings,
                       const uint64_t *codes, size_t count) {
    Slice min = string_pool_get(strings, (uint32_t)codes[0]);
    Slice max = min;
    uint64_t min_prefix = prefix_of(min);
    uint64_t max_prefix = min_prefix;
    for (size_t i = 1; i < count; i++) {
        Slice text = string_pool_get(strings, (uint32_t)codes[i]);
        uint64_t prefix = prefix_of(text);
        if (prefix >= max_prefix && slice_compare(text, max) > 0) {
            max = text;
            max_prefix = prefix;
        } else if (prefix <= min_prefix && slice_compare(text, min) < 0) {
            min = text;
            min_prefix = prefix;
        }
    }
    statistics->min.bytes = min;
    statistics->max.bytes = max;
    statistics->has_bounds = true;
}

static bool is_below(ValueBound a, ValueBound b, ColumnType type) {
    if (column_type_is_bytes(type)) {
        return slice_compare(a.bytes, b.bytes) < 0;
    }
    return type == COLUMN_DOUBLE ? a.real < b.real : a.integer < b.integer;
}

void bounds_merge(ValueStatistics *total, const ValueStatistics *next, ColumnType type) {
    if (statistics_all_null(total)) {
        total->has_bounds = next->has_bounds;
        total->min = next->min;
        total->max = next->max;
    } else if (total->has_bounds && next->has_bounds) {
        total->min = is_below(next->min, total->min, type) ? next->min : total->min;
        total->max = is_below(total->max, next->max, type) ? next->max : total->max;
    } else if (!statistics_all_null(next)) {
        total->has_bounds = false;
    }
    total->rows.end = next->rows.end;
    total->null_count += next->null_count;
}

static bool is_continuation(uint8_t byte) {
    return (byte & 0xc0) == 0x80;
}

static Slice shorten_min(Slice value, bool is_text, Arena *arena) {
    size_t size = MIN_OF(value.size, BOUND_MAX_BYTES);
    while (is_text && size > 0 && size < value.size && is_continuation(value.data[size])) {
        size--;
    }
    return slice_of(arena_copy(arena, slice_of(value.data, size)), size);
}

/* The longest short prefix whose last byte can be raised, raised. In text that byte must end a
 * character and remain ASCII or a continuation, which keeps UTF-8 valid. Null if there is none. */
static Slice shorten_max(Slice value, bool is_text, Arena *arena) {
    if (value.size <= BOUND_MAX_BYTES) {
        return slice_of(arena_copy(arena, value), value.size);
    }
    for (size_t size = BOUND_MAX_BYTES; size > 0; size--) {
        uint8_t last = value.data[size - 1];
        bool can_raise = is_text ? !is_continuation(value.data[size]) && last != 0x7f && last < 0xbf
                                 : last < 0xff;
        if (can_raise) {
            uint8_t *bound = (uint8_t *)arena_copy(arena, slice_of(value.data, size));
            bound[size - 1]++;
            return slice_of(bound, size);
        }
    }
    return (Slice){0};
}

StoredStatistics bounds_store(const ValueStatistics *statistics, ColumnType type, Arena *arena) {
    StoredStatistics stored = {.null_count = statistics->null_count};
    if (!statistics->has_bounds) {
        return stored;
    }
    if (column_type_is_bytes(type)) {
        stored.min = shorten_min(statistics->min.bytes, type != COLUMN_BINARY, arena);
        stored.max = shorten_max(statistics->max.bytes, type != COLUMN_BINARY, arena);
        stored.may_be_shortened =
            MAX_OF(statistics->min.bytes.size, statistics->max.bytes.size) > BOUND_MAX_BYTES;
    } else {
        size_t size = (plain_bits(type) + 7) / 8;
        stored.min = slice_of(arena_copy(arena, slice_of(&statistics->min, size)), size);
        stored.max = slice_of(arena_copy(arena, slice_of(&statistics->max, size)), size);
    }
    stored.has_bounds = stored.max.data != NULL;
    return stored;
}

static bool load_bound(Slice stored, ColumnType type, ValueBound *bound) {
    if (column_type_is_bytes(type)) {
        bound->bytes = stored;
        return true;
    }
    ByteCursor in = {.rest = stored};
    uint64_t bits = bytes_take_fixed(&in, (plain_bits(type) + 7) / 8);
    bound->integer = type == COLUMN_INT ? (int32_t)bits : (int64_t)bits;
    return !in.failed && in.rest.size == 0;
}

bool bounds_load(const StoredStatistics *stored, ColumnType type, RowRange rows,
                 ValueStatistics *statistics) {
    *statistics = (ValueStatistics){
        .rows = rows, .null_count = stored->null_count, .has_bounds = stored->has_bounds};
    return stored->null_count <= rows.end - rows.first &&
           (!stored->has_bounds || (load_bound(stored->min, type, &statistics->min) &&
                                    load_bound(stored->max, type, &statistics->max)));
}
