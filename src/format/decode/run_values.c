#include "format/decode/run_values.h"

#include "format/decode/json_short_number.h"

enum { HALF_VECTOR_BYTES = JSON_VECTOR_BYTES / 2 };

static size_t store_numbers_portable(const Slice *texts, RunMask records, bool is_long,
                                     Column *column, size_t first_row) {
    while (records != 0) {
        size_t record = run_mask_take(&records);
        Slice text = texts[record];
        JsonNumber number;
        if (json_short_number_scan(text.data, text.data + HALF_VECTOR_BYTES, &number) !=
                text.data + text.size ||
            (is_long && !number.is_integer)) {
            return record;
        }
        if (is_long) {
            column->integers[first_row + record] =
                (int64_t)(number.is_negative ? -number.digits : number.digits);
        } else {
            column->doubles[first_row + record] = json_short_number_to_double(&number);
        }
    }
    return RUN_MAX_RECORDS;
}

#if defined(__x86_64__)
/* Two numbers are converted at once, one in each half of a vector, and moved to its end. Masks
 * have 16 bits for each. */
#define IN_BOTH_HALVES(bits) (UINT32_C(0x00010001) * (bits))

/* From position `size`, a shuffle that moves so many bytes to the end, behind zeros. */
static const int8_t to_the_end[2 * HALF_VECTOR_BYTES] = {-9, -9, -9, -9, -9, -9, -9, -9, -9, -9, -9,
                                                         -9, -9, -9, -9, -9, 0,  1,  2,  3,  4,  5,
                                                         6,  7,  8,  9,  10, 11, 12, 13, 14, 15};
/* From position `places`, what that shuffle needs less to close up a point with so many digits
 * after it. HALF_VECTOR_BYTES stands for no point. */
static const int8_t over_the_point[2 * HALF_VECTOR_BYTES] = {1, 1, 1, 1, 1, 1, 1, 1,
                                                             1, 1, 1, 1, 1, 1, 1, 1};

TARGET_AVX2 static inline __m256i load_halves(const void *low, const void *high) {
    return _mm256_loadu2_m128i((const __m128i *)high, (const __m128i *)low);
}

typedef struct {
    uint32_t filled;
    uint32_t digits;
    uint32_t zeros;
    uint32_t points;
    uint32_t signs;
} NumberMasks;

/* Not zero in the half of a text that is no JSON number. Each half's first byte is blank, so the
 * shifts carry nothing from one into the other. */
static inline uint32_t find_faults(NumberMasks masks) {
    uint32_t last = IN_BOTH_HALVES(0x8000);
    uint32_t first = masks.filled & ~(masks.filled << 1);
    uint32_t sign = masks.signs & first;
    uint32_t lead = (first + sign) & masks.filled;
    uint32_t strays = masks.filled ^ masks.digits ^ masks.points ^ sign;
    uint32_t missing_digits = (lead | last) & ~masks.digits;
    uint32_t leading_zeros = lead & masks.zeros & masks.digits >> 1;
    uint32_t second_points = ((masks.points | last) - IN_BOTH_HALVES(1)) & masks.points;
    return strays | missing_digits | leading_zeros | second_points;
}

/* Each half gets the value of its first eight digits and of its last, as 32-bit numbers. */
TARGET_AVX2 static inline __m256i join_digits(__m256i bytes) {
    __m256i digits = _mm256_subs_epu8(bytes, filled_with('0'));
    __m256i twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 | 1 << 8));
    __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(100 | 1 << 16));
    return _mm256_madd_epi16(_mm256_packus_epi32(fours, fours), _mm256_set1_epi32(10000 | 1 << 16));
}

TARGET_AVX2 static inline __m128i whole_numbers(__m256i bytes) {
    __m256i eights = join_digits(bytes);
    __m256i sums = _mm256_add_epi64(_mm256_mul_epu32(eights, _mm256_set1_epi64x(100000000)),
                                    _mm256_srli_epi64(eights, 32));
    return _mm256_castsi256_si128(_mm256_permute4x64_epi64(sums, 0x08));
}

/* Below 2^52, an integer's bits are those of a double that is 2^52 greater. */
TARGET_AVX2 static inline __m128d to_doubles(__m128i integers) {
    __m128d bias = _mm_set1_pd(0x1p52);
    return _mm_sub_pd(_mm_or_pd(_mm_castsi128_pd(integers), bias), bias);
}

/* All ones for each half that has a sign. */
TARGET_AVX2 static inline __m128i negatives(uint32_t signs) {
    __m128i halves =
        _mm_and_si128(_mm_set1_epi32((int32_t)signs), _mm_set_epi64x(0xffff0000, 0x0000ffff));
    return _mm_cmpgt_epi64(halves, _mm_setzero_si128());
}

/* Returns the faults. */
TARGET_AVX2 ALWAYS_INLINE uint32_t convert_two(Slice a, Slice b, bool is_long, __m128i *values) {
    __m256i texts = load_halves(a.data, b.data);
    __m256i order = load_halves(to_the_end + a.size, to_the_end + b.size);
    __m256i bytes = _mm256_shuffle_epi8(texts, order);
    NumberMasks masks = {
        .filled = ~(uint32_t)_mm256_movemask_epi8(order),
        .digits = (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(bytes, filled_with('/'))),
        .zeros = mask_equal(bytes, '0'),
        .points = is_long ? 0 : mask_equal(bytes, '.'),
        .signs = mask_equal(bytes, '-')};
    __m128i negative = negatives(masks.signs);
    if (is_long) {
        *values = _mm_sub_epi64(_mm_xor_si128(whole_numbers(bytes), negative), negative);
        return find_faults(masks);
    }
    uint32_t a_places = _lzcnt_u32(masks.points << 16 | 0x8000);
    uint32_t b_places = _lzcnt_u32(masks.points | 0x8000);
    order =
        _mm256_sub_epi8(order, load_halves(over_the_point + a_places, over_the_point + b_places));
    /* Both operands are exact, so the one division rounds correctly. */
    __m128d sizes = _mm_div_pd(to_doubles(whole_numbers(_mm256_shuffle_epi8(texts, order))),
                               _mm_set_pd(json_powers_of_ten[b_places % HALF_VECTOR_BYTES],
                                          json_powers_of_ten[a_places % HALF_VECTOR_BYTES]));
    *values = _mm_or_si128(_mm_castpd_si128(sizes), _mm_slli_epi64(negative, 63));
    return find_faults(masks);
}

TARGET_AVX2 ALWAYS_INLINE size_t store_in_twos(const Slice *texts, RunMask records, bool is_long,
                                               int64_t *cells) {
    while (records != 0) {
        size_t a = run_mask_take(&records);
        size_t b = records == 0 ? a : run_mask_take(&records);
        __m128i values;
        uint32_t faults = convert_two(texts[a], texts[b], is_long, &values);
        _mm_storel_epi64((__m128i *)&cells[a], values);
        _mm_storel_epi64((__m128i *)&cells[b], _mm_unpackhi_epi64(values, values));
        if (UNLIKELY(faults != 0)) {
            return (faults & UINT16_MAX) != 0 ? a : b;
        }
    }
    return RUN_MAX_RECORDS;
}

TARGET_AVX2 static size_t store_numbers_avx2(const Slice *texts, RunMask records, bool is_long,
                                             Column *column, size_t first_row) {
    int64_t *cells = column->integers + first_row;
    return is_long ? store_in_twos(texts, records, true, cells)
                   : store_in_twos(texts, records, false, cells);
}
#endif

size_t run_store_numbers(const Slice *texts, RunMask records, ColumnType type, Column *column,
                         size_t first_row) {
    return KERNEL(store_numbers, json_uses_avx2, texts, records, type == COLUMN_LONG, column,
                  first_row);
}

void run_store_strings(const Slice *texts, RunMask records, Column *column, size_t first_row) {
    string_pool_intern_many(&column->strings, texts, records, column->codes + first_row);
}

void run_set_present(RunMask records, Column *column, size_t first_row) {
    uint8_t *present = column->present + first_row;
    size_t leading = run_mask_span(records, RUN_MAX_RECORDS);
    memset(present, 1, leading);
    for (records &= ~run_mask_below(leading); records != 0;) {
        present[run_mask_take(&records)] = 1;
    }
}
