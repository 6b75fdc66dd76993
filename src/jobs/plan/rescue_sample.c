#include "jobs/plan/rescue_sample.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "jobs/query/query.h"

enum { SAMPLE_ROWS = 5000 };
/* The rows may be few, in a table of any size. */
#define PATIENCE_US (3 * US_PER_SECOND)

/* Each is taken by the types of those after it. */
typedef enum { SEEN_NOTHING, SEEN_FRACTIONS, SEEN_SCALARS, SEEN_NESTED } Seen;

static Seen kind_at(const json_t *value, const char *path) {
    for (bool is_last = false; !is_last && value != NULL;) {
        size_t size = strcspn(path, ".");
        value = json_object_getn(value, path, size);
        is_last = path[size] == '\0';
        path += size + 1;
    }
    if (value == NULL || json_is_null(value)) {
        return SEEN_NOTHING;
    }
    if (json_is_object(value) || json_is_array(value)) {
        return SEEN_NESTED;
    }
    return json_is_real(value) && json_real_value(value) != floor(json_real_value(value))
               ? SEEN_FRACTIONS
               : SEEN_SCALARS;
}

static bool is_overdue(void *deadline_us) {
    return clock_steady_us() > *(const int64_t *)deadline_us;
}

static void sample(const PlanSources *sources, const char *table, const RescuedField *fields,
                   size_t count, Seen *seen) {
    int64_t deadline_us = clock_steady_us() + PATIENCE_US;
    QueryContext context = {.catalog = sources->catalog,
                            .store = sources->store,
                            .project = sources->settings->project,
                            .is_cancelled = is_overdue,
                            .argument = &deadline_us};
    Arena scratch = {0};
    const char *sql = arena_format(
        &scratch, "SELECT _rest FROM \"%s\" WHERE _rest IS NOT NULL LIMIT %d", table, SAMPLE_ROWS);
    Query *query = NULL;
    Error ignored;
    Status status = query_open(&context, sql, &query, &ignored);
    while (status == STATUS_OK && (status = query_next(query, &ignored)) == STATUS_OK) {
        Slice text = query_values(query)[0].bytes;
        json_t *rest = json_loadb((const char *)text.data, text.size,
                                  JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
        for (size_t i = 0; i < count; i++) {
            Seen kind = kind_at(rest, fields[i].path);
            seen[i] = MAX_OF(seen[i], kind);
        }
        json_decref(rest);
    }
    query_close(query);
    arena_free(&scratch);
}

static const char *better_type(const char *type, Seen seen) {
    if (type == NULL || strcmp(type, "struct") == 0 || strcmp(type, "json") == 0) {
        return NULL;
    }
    if (seen == SEEN_NESTED) {
        return "json";
    }
    /* A string takes every scalar, so these were second values of one name. */
    if (strcmp(type, "string") == 0) {
        return seen == SEEN_NOTHING ? "json" : NULL;
    }
    return seen == SEEN_FRACTIONS && strcmp(type, "long") == 0 ? "double" : "string";
}

void rescue_sample_judge(const PlanSources *sources, const char *table, RescuedField *fields,
                         size_t count) {
    Seen *seen = memory_zeroed(count + 1, sizeof *seen);
    bool has_columns = false;
    for (size_t i = 0; i < count; i++) {
        has_columns |= fields[i].column_type != NULL;
    }
    if (has_columns && sources->store != NULL) {
        sample(sources, table, fields, count, seen);
    }
    for (size_t i = 0; i < count; i++) {
        fields[i].better_type = better_type(fields[i].column_type, seen[i]);
    }
    free(seen);
}
