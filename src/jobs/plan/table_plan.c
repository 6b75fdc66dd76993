#include "jobs/plan/table_plan.h"

#include <math.h>

#include "base/instant.h"
#include "jobs/plan/key_census.h"
#include "jobs/plan/rescue_sample.h"
#include "table/catalog/life_cycle.h"

enum { SAMPLE_DAYS = 9, SECONDS_PER_DAY = 86400 };
/* What is left of JSON as Parquet: a little more than in docs/benchmarks.md. */
#define PARQUET_SHARE 0.125
/* Rows that span less than this say nothing of a day's. */
#define SHORTEST_SPAN_US US_PER_MINUTE

static void count_parts(TablePlan *table) {
    const TableDefinition *definition = table->definition;
    double flushes = (double)US_PER_DAY / (double)MAX_OF(definition->flush_window_us, 1);
    table->parts_per_day =
        table->rows_per_day > 0 ? fmin(flushes, fmax(table->rows_per_day, 1)) : flushes;
    /* A merge joins whole parts, as many as fit the target. */
    if (table->bytes_per_day > 0) {
        double flush_bytes = table->bytes_per_day / table->parts_per_day;
        double joined = fmax(floor((double)definition->merge_target_bytes / flush_bytes), 1);
        table->merged_parts_per_day = ceil(table->parts_per_day / joined);
    }
}

void table_plan_expect(TablePlan *table, const Traffic *traffic) {
    double day_bytes = traffic->bytes_per_second * SECONDS_PER_DAY;
    table->source = day_bytes > 0 ? FIGURES_EXPECTED : FIGURES_UNKNOWN;
    table->bytes_per_day = day_bytes * PARQUET_SHARE * (table->definition->keep_raw ? 2 : 1);
    table->rows_per_day = traffic->record_bytes > 0 ? day_bytes / traffic->record_bytes : 0;
    count_parts(table);
    if (table->rows_per_day > 0) {
        key_census_expect(table);
    }
}

typedef struct {
    double rows;
    double size_bytes;
    int64_t span_us;
} Volume;

static Volume volume_of_day(PartRecordList parts, int64_t day) {
    Volume volume = {0};
    int64_t first_us = INT64_MAX;
    for (size_t i = 0; i < parts.count; i++) {
        const Part *part = &parts.items[i].part;
        if (part->day == day) {
            first_us = MIN_OF(first_us, part->min_time_us);
            volume.span_us = MAX_OF(volume.span_us, part->max_time_us - first_us);
            volume.rows += (double)part->row_count;
            volume.size_bytes += (double)part_size_bytes(part);
        }
    }
    return volume;
}

/* By event time, so that a backfill does not pass for a day's traffic. The first and last days
 * are seldom whole, and are left out if there are others. */
static void measure_growth(TablePlan *table, PartRecordList parts, DayList days) {
    size_t edge = days.count > 2 ? 1 : 0;
    Volume total = {0};
    for (size_t i = edge; i + edge < days.count; i++) {
        Volume day = volume_of_day(parts, days.items[i]);
        total.rows += day.rows;
        total.size_bytes += day.size_bytes;
        total.span_us += edge > 0 ? US_PER_DAY : day.span_us;
    }
    if (total.rows > 0 && total.span_us >= SHORTEST_SPAN_US) {
        double day_count = (double)total.span_us / (double)US_PER_DAY;
        table->source = FIGURES_MEASURED;
        table->rows_per_day = total.rows / day_count;
        table->bytes_per_day = total.size_bytes / day_count;
        count_parts(table);
    }
}

static Status measure_parts(TablePlan *table, const PlanSources *sources, const Table *stored,
                            Arena *scratch, Error *error) {
    DayList days;
    PartRecordList parts;
    if (catalog_load_days_since(sources->catalog, stored->id, 0, scratch, &days, error) !=
        STATUS_OK) {
        return error->status;
    }
    int64_t today = instant_day(clock_wall_us());
    while (days.count > 1 && days.items[days.count - 1] > today) {
        days.count--;
    }
    if (days.count == 0) {
        return STATUS_OK;
    }
    if (days.count > SAMPLE_DAYS) {
        days = (DayList){days.items + days.count - SAMPLE_DAYS, SAMPLE_DAYS};
    }
    if (catalog_load_part_records(sources->catalog, stored->id, days.items[0],
                                  days.items[days.count - 1], PART_LIVE, scratch, &parts,
                                  error) != STATUS_OK) {
        return error->status;
    }
    measure_growth(table, parts, days);
    return sources->store == NULL || parts.count == 0
               ? STATUS_OK
               : key_census_measure(table, &stored->definition.index, sources->store, parts, error);
}

static Status list_rescues(TablePlan *table, const PlanSources *sources, int64_t table_id,
                           Arena *arena, Error *error) {
    Catalog *catalog = sources->catalog;
    RescueCountList counts;
    Schema schema = {0};
    if (catalog_load_rescues(catalog, table_id, arena, &counts, error) != STATUS_OK ||
        catalog_load_schema(catalog, table_id, &schema, error) != STATUS_OK) {
        schema_free(&schema);
        return error->status;
    }
    RescuedField *fields = arena_zeroed(arena, counts.count + 1, sizeof *fields);
    table->rescues = fields;
    for (size_t i = 0; i < counts.count && counts.items[i].count > 0; i++) {
        const RescueCount *count = &counts.items[i];
        int32_t position = schema_find_path(&schema, count->path);
        bool has_column =
            position != FIELD_NONE && strcmp(schema.fields[position].path, count->path) == 0;
        fields[table->rescue_count++] = (RescuedField){
            count->path, count->count,
            .column_type = has_column ? column_type_name(schema.fields[position].type) : NULL};
    }
    schema_free(&schema);
    rescue_sample_judge(sources, table->definition->name, fields, table->rescue_count);
    return STATUS_OK;
}

Status table_plan_measure(TablePlan *table, const PlanSources *sources, const Table *stored,
                          Arena *arena, Error *error) {
    TableTotals totals;
    table->is_live = true;
    if (catalog_load_totals(sources->catalog, stored->id, &totals, error) != STATUS_OK ||
        list_rescues(table, sources, stored->id, arena, error) != STATUS_OK) {
        return error->status;
    }
    table->size_bytes = (int64_t)totals.size_bytes;
    Arena scratch = {0};
    Status status = measure_parts(table, sources, stored, &scratch, error);
    arena_free(&scratch);
    return status;
}
