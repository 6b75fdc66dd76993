#include "jobs/query/pruning.h"

#include <stdlib.h>

static void ranges_add(RowRanges *ranges, RowRange range) {
    if (range.first >= range.end) {
        return;
    }
    if (ranges->count > 0 && ranges->items[ranges->count - 1].end == range.first) {
        ranges->items[ranges->count - 1].end = range.end;
        return;
    }
    ranges->items = memory_grow(ranges->items, &ranges->capacity, ranges->count + 1, sizeof range);
    ranges->items[ranges->count++] = range;
}

static int64_t window_us(const TableSource *source) {
    return source->table->definition.index.attributes[0].duration_us;
}

static bool time_may_match(const Condition *condition, int64_t min_us, int64_t max_us) {
    ValueStatistics times = {
        .rows = {0, 1}, .has_bounds = true, .min.integer = min_us, .max.integer = max_us};
    return condition_may_match(condition, COLUMN_TIMESTAMP, &times);
}

bool pruning_part_may_match(const TableSource *source, ConditionList conditions, const Part *part) {
    /* An index holds the starts of windows. */
    int64_t min_us = source->is_index
                         ? floor_divide(part->min_time_us, window_us(source)) * window_us(source)
                         : part->min_time_us;
    for (size_t i = 0; i < conditions.count; i++) {
        if (conditions.items[i].field == source->attribute_fields[0] &&
            !time_may_match(&conditions.items[i], min_us, part->max_time_us)) {
            return false;
        }
    }
    return true;
}

static Status check_attributes(const TableSource *source, const Part *part, const Batch *index,
                               Error *error) {
    size_t attribute_count = source->table->definition.index.count;
    bool fits = index->schema.count == attribute_count + 2;
    for (size_t i = 0; fits && i < index->schema.count; i++) {
        fits = index->schema.fields[i].type ==
               (i < attribute_count ? source->schema.fields[source->attribute_fields[i]].type
                                    : COLUMN_LONG);
    }
    return fits
               ? STATUS_OK
               : error_set(error, STATUS_CORRUPT,
                           "the index of part %s does not have its table's attributes", part->path);
}

Status pruning_begin_keys(TableSource *source, const Part *part, KeyWindows windows, Batch *keys,
                          KeyScan **scan, Error *error) {
    if (key_scan_begin(source->context->store, part, windows, keys, scan, error) != STATUS_OK) {
        return error->status;
    }
    source->bytes_read += part->index.size_bytes;
    return check_attributes(source, part, keys, error);
}

/* Whether it is a bound on the event time that the whole part is within. */
static bool is_met_by_part(const TableSource *source, const Condition *condition,
                           const Part *part) {
    if (condition->field != source->attribute_fields[0] || condition->kind == CONDITION_EQUAL) {
        return false;
    }
    return time_may_match(condition, part->min_time_us, part->min_time_us) &&
           time_may_match(condition, part->max_time_us, part->max_time_us);
}

static bool needs_keys(const TableSource *source, const Condition *condition, const Part *part) {
    return condition->kind != CONDITION_ANYTHING &&
           table_source_attribute(source, condition->field) >= 0 &&
           !is_met_by_part(source, condition, part);
}

/* Keys settle a condition on an attribute, but for a time inside a window. */
static bool needs_pages(const TableSource *source, const Condition *condition, const Part *part) {
    int attribute = table_source_attribute(source, condition->field);
    if (condition->kind == CONDITION_ANYTHING || attribute > 0 ||
        is_met_by_part(source, condition, part)) {
        return false;
    }
    if (attribute < 0) {
        return true;
    }
    TimeRange range = conditions_time_range((ConditionList){condition, 1}, condition->field);
    return condition->kind == CONDITION_EQUAL ||
           (range.min_us != INSTANT_MIN_US && range.min_us % window_us(source) != 0) ||
           (range.max_us != INSTANT_MAX_US && (range.max_us + 1) % window_us(source) != 0);
}

static bool window_may_match(const TableSource *source, ConditionList conditions,
                             int64_t start_us) {
    for (size_t i = 0; i < conditions.count; i++) {
        if (conditions.items[i].field == source->attribute_fields[0] &&
            !time_may_match(&conditions.items[i], start_us, start_us + window_us(source) - 1)) {
            return false;
        }
    }
    return true;
}

/* In the attributes other than the window. */
static bool key_matches(const TableSource *source, ConditionList conditions, const Batch *index,
                        size_t key) {
    for (size_t i = 0; i < conditions.count; i++) {
        const Condition *condition = &conditions.items[i];
        int attribute = table_source_attribute(source, condition->field);
        if (attribute > 0 &&
            !condition_matches_cell(condition, index->schema.fields[attribute].type,
                                    &index->columns[attribute], key)) {
            return false;
        }
    }
    return true;
}

static void choose_keys(const TableSource *source, ConditionList conditions, const Batch *keys,
                        RowRanges *ranges) {
    const int64_t *firsts = keys->columns[keys->schema.count - 2].integers;
    const int64_t *counts = keys->columns[keys->schema.count - 1].integers;
    const int64_t *starts_us = keys->columns[0].integers;
    bool window_matches = false;
    for (size_t key = 0; key < keys->row_count; key++) {
        if (key == 0 || starts_us[key] != starts_us[key - 1]) {
            window_matches = window_may_match(source, conditions, starts_us[key]);
        }
        if (window_matches && key_matches(source, conditions, keys, key)) {
            ranges_add(ranges, (RowRange){firsts[key], firsts[key] + counts[key]});
        }
    }
}

static Status select_keys(TableSource *source, ConditionList conditions, const Part *part,
                          RowRanges *ranges, Error *error) {
    TimeRange range = conditions_time_range(conditions, source->attribute_fields[0]);
    KeyWindows windows = {range.min_us - window_us(source) + 1, range.max_us};
    Batch keys;
    KeyScan *scan = NULL;
    Status status = pruning_begin_keys(source, part, windows, &keys, &scan, error);
    while (status == STATUS_OK && (status = key_scan_next(scan, error)) == STATUS_OK) {
        choose_keys(source, conditions, &keys, ranges);
    }
    key_scan_free(scan);
    batch_free(&keys);
    return status == STATUS_END ? STATUS_OK : status;
}

static void keep_matching_pages(const Condition *condition, ColumnType type, PageStatistics pages,
                                RowRanges *ranges) {
    RowRanges kept = {0};
    for (size_t range = 0, page = 0; range < ranges->count && page < pages.count;) {
        RowRange a = ranges->items[range];
        RowRange b = pages.items[page].rows;
        if (condition_may_match(condition, type, &pages.items[page])) {
            ranges_add(&kept, (RowRange){MAX_OF(a.first, b.first), MIN_OF(a.end, b.end)});
        }
        range += a.end <= b.end;
        page += b.end <= a.end;
    }
    free(ranges->items);
    *ranges = kept;
}

static Status select_pages(const Field *field, const Condition *condition, PartReader *reader,
                           RowRanges *ranges, Error *error) {
    ValueStatistics whole;
    if (part_column_statistics(reader, field->id, &whole, error) != STATUS_OK) {
        return error->status;
    }
    PageStatistics pages = {0};
    if (condition_may_match(condition, field->type, &whole) &&
        part_page_statistics(reader, field->id, &pages, error) != STATUS_OK) {
        return error->status;
    }
    keep_matching_pages(condition, field->type, pages, ranges);
    return STATUS_OK;
}

bool pruning_uses_keys(const TableSource *source, ConditionList conditions, const Part *part) {
    bool uses_keys = false;
    for (size_t i = 0; i < conditions.count; i++) {
        uses_keys |= needs_keys(source, &conditions.items[i], part);
    }
    return uses_keys;
}

bool pruning_is_exact(const TableSource *source, ConditionList conditions, const Part *part) {
    bool is_exact = true;
    for (size_t i = 0; i < conditions.count; i++) {
        is_exact &= !needs_pages(source, &conditions.items[i], part);
    }
    return is_exact;
}

Status pruning_find_rows(TableSource *source, ConditionList conditions, const Part *part,
                         PartReader *reader, RowRanges *ranges, Error *error) {
    ranges->count = 0;
    Status status = STATUS_OK;
    if (pruning_uses_keys(source, conditions, part)) {
        status = select_keys(source, conditions, part, ranges, error);
    } else {
        ranges_add(ranges, (RowRange){0, part->row_count});
    }
    for (size_t i = 0; i < conditions.count && ranges->count > 0 && status == STATUS_OK; i++) {
        const Condition *condition = &conditions.items[i];
        if (needs_pages(source, condition, part)) {
            Field field = table_source_part_field(source, condition->field);
            status = select_pages(&field, condition, reader, ranges, error);
        }
    }
    return status;
}
