#include "jobs/archive/import_sample.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/instant_scan.h"
#include "base/text.h"
#include "format/decode/json_scan.h"
#include "format/input/window.h"
#include "table/part/tile.h"

#define SAMPLE_MAX_BYTES (16 * MIB)
#define RECENT_US (INT64_C(100000000) * US_PER_SECOND)
enum { SAMPLE_RECORDS = 1000, MAX_FIELDS = 4000, MAX_PATH_BYTES = 512, LISTED_FIELDS = 12 };

typedef struct {
    ImportSample *sample;
    int64_t line;
    Buffer path;
    Buffer scratch;
} Walk;

static Slice fold(Slice path, char folded[MAX_PATH_BYTES]) {
    size_t size = MIN_OF(path.size, MAX_PATH_BYTES);
    for (size_t i = 0; i < size; i++) {
        folded[i] = (char)tolower(path.data[i]);
    }
    return slice_of(folded, size);
}

const SampledField *import_sample_find(const ImportSample *sample, const char *path) {
    char folded[MAX_PATH_BYTES];
    return map_get(&sample->by_path, fold(slice_of_string(path), folded));
}

static SampledField *field_at(ImportSample *sample, Slice path) {
    char folded[MAX_PATH_BYTES];
    Slice key = fold(path, folded);
    SampledField *field = map_get(&sample->by_path, key);
    if (field == NULL) {
        field = arena_zeroed(sample->arena, 1, sizeof *field);
        field->path = arena_copy(sample->arena, path);
        map_put(&sample->by_path, key, field);
        sample->fields = arena_grow(sample->arena, sample->fields, &sample->field_capacity,
                                    sample->field_count + 1, sizeof *sample->fields);
        sample->fields[sample->field_count++] = field;
    }
    return field;
}

/* As in 13/01/2025, which can be read though 02/01/2025 further on cannot. */
static bool starts_with_day_or_month(Slice text) {
    size_t digits = 0;
    while (digits < text.size && is_digit(text.data[digits])) {
        digits++;
    }
    return digits > 0 && digits <= 2 && digits + 1 < text.size &&
           strchr("/.-", text.data[digits]) != NULL && is_digit(text.data[digits + 1]);
}

/* Codes such as 007 are no JSON numbers, but would be read as epoch numbers too. */
static bool reads_as_epoch(Slice text) {
    text = trim_blanks(text);
    return instant_read_epoch((Scanner){text.data, text.data + text.size}, TIME_UNIT_BY_MAGNITUDE,
                              &(int64_t){0}) != INSTANT_INVALID;
}

static void observe_time(Walk *walk, SampledField *field, Slice text, bool is_number) {
    ImportSample *sample = walk->sample;
    int64_t instant_us = 0;
    InstantOutcome outcome = instant_parse(sample->time_parser, text, &instant_us);
    bool is_time = instant_is_valid(outcome) || outcome == INSTANT_AMBIGUOUS;
    bool is_epoch = instant_is_valid(outcome) &&
                    (is_number || (!sample->has_time_format && reads_as_epoch(text)));
    field->times += is_time;
    field->written_times += is_time && !is_epoch;
    field->recent_epochs += is_epoch && instant_us >= RECENT_US;
    field->early_epochs += is_epoch && instant_us < RECENT_US && instant_us > -RECENT_US;
    if (field->ambiguous_time != NULL) {
        return;
    }
    if (outcome == INSTANT_AMBIGUOUS) {
        field->ambiguous_time = arena_string(sample->arena, text_excerpt(text).text);
        field->ambiguous_line = walk->line;
        sample->open_order_count -= field->has_open_order;
        field->has_open_order = false;
    } else if (!sample->has_time_format && !field->has_open_order && !is_epoch &&
               instant_is_valid(outcome) && starts_with_day_or_month(text)) {
        field->has_open_order = true;
        sample->open_order_count++;
    }
}

static void observe(Walk *walk, SampledField *field, const JsonValue *value) {
    field->is_container |= value->kind == JSON_KIND_OBJECT || value->kind == JSON_KIND_ARRAY;
    field->is_array |= value->kind == JSON_KIND_ARRAY;
    if (value->kind == JSON_KIND_NULL || field->is_container) {
        return;
    }
    field->values++;
    field->strings += value->kind == JSON_KIND_STRING;
    field->booleans += value->kind == JSON_KIND_TRUE || value->kind == JSON_KIND_FALSE;

    JsonNumber number;
    Slice text;
    bool is_number = json_value_number(value, &walk->scratch, &number, &text);
    if (is_number) {
        double real = 0;
        int64_t integer;
        json_number_to_double(&number, text, &real);
        field->latitudes += tile_is_position(real, 0);
        field->longitudes += tile_is_position(0, real);
        field->numbers++;
        field->fractions += value->kind == JSON_KIND_NUMBER && !number.is_integer;
        field->integers +=
            value->kind == JSON_KIND_NUMBER && json_number_to_long(&number, &integer);
    }
    text = json_value_content(value, &walk->scratch);
    if (field->example == NULL) {
        field->example = arena_string(walk->sample->arena, text_excerpt(text).text);
    }
    observe_time(walk, field, text, is_number);
}

static void observe_members(Walk *walk, const JsonValue *object) {
    size_t parent_size = walk->path.size;
    JsonItems items = json_items(object);
    JsonValue name;
    JsonValue value;
    while (json_items_next(&items, &name, &value)) {
        walk->path.size = parent_size;
        buffer_append_slice(&walk->path, json_value_content(&name, &walk->scratch));
        if (walk->path.size > MAX_PATH_BYTES ||
            (walk->sample->field_count >= MAX_FIELDS &&
             import_sample_find(walk->sample, buffer_string(&walk->path)) == NULL)) {
            continue;
        }
        observe(walk, field_at(walk->sample, buffer_slice(&walk->path)), &value);
        if (value.kind == JSON_KIND_OBJECT) {
            buffer_append_byte(&walk->path, '.');
            observe_members(walk, &value);
        }
    }
}

/* Covers what the walk over members does not: array elements, and records past the sample.
 * Returns whether each wanted field has now had a value. */
static bool observe_wanted(Walk *walk, const JsonValue *root, const FieldPath *paths, size_t count,
                           bool was_walked) {
    bool has_all = true;
    for (const FieldPath *path = paths; path < paths + count; path++) {
        const SampledField *field = import_sample_find(walk->sample, path->text);
        bool has_value = field != NULL && (field->values > 0 || field->is_container);
        JsonValue value;
        if ((!has_value || (was_walked && strchr(path->text, '[') != NULL)) &&
            json_find(root, path->steps, path->step_count, &value)) {
            observe(walk, field_at(walk->sample, slice_of_string(path->text)), &value);
            has_value = true;
        }
        has_all &= has_value;
    }
    return has_all;
}

static bool parse_object(ImportSample *sample, const InputRecord *record, JsonValue *root) {
    Error error;
    const char *cause = "not a JSON object";
    if (record->problem == NULL) {
        if (json_validate(record->value, root, &error) != STATUS_OK) {
            cause = error.message;
        } else if (root->kind == JSON_KIND_OBJECT) {
            return true;
        }
    }
    if (sample->first_problem == NULL) {
        sample->first_problem =
            record->problem != NULL
                ? arena_string(sample->arena, record->problem)
                : arena_format(sample->arena, "line %" PRId64 ": %s", record->line, cause);
    }
    return false;
}

Status import_sample_read(ImportSample *sample, Input *input, NameList wanted, Error *error) {
    FieldPath *paths = arena_zeroed(sample->arena, wanted.count + 1, sizeof *paths);
    for (size_t i = 0; i < wanted.count; i++) {
        if (field_path_parse(wanted.items[i], sample->arena, &paths[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    Walk walk = {.sample = sample};
    size_t objects = 0;
    size_t size_bytes = 0;
    InputRecord record;
    Status status;
    while ((status = input_next(input, &record, error)) == STATUS_OK) {
        JsonValue root;
        sample->records++;
        if (!parse_object(sample, &record, &root)) {
            continue;
        }
        bool is_in_sample = (objects++ < SAMPLE_RECORDS && size_bytes < SAMPLE_MAX_BYTES) ||
                            sample->open_order_count > 0;
        size_bytes += record.value.size;
        walk.line = record.line;
        walk.path.size = 0;
        if (is_in_sample) {
            sample->objects++;
            observe_members(&walk, &root);
        }
        if (observe_wanted(&walk, &root, paths, wanted.count, is_in_sample) && !is_in_sample) {
            break;
        }
    }
    buffer_free(&walk.path);
    buffer_free(&walk.scratch);
    return status == STATUS_END || (status == STATUS_CORRUPT && sample->objects > 0) ? STATUS_OK
                                                                                     : status;
}

void import_sample_free(ImportSample *sample) {
    map_free(&sample->by_path);
}

/* A nested field that was named without its parents, or else the nearest spelling. */
static const char *nearest_field(const ImportSample *sample, const char *path) {
    const char **paths = arena_zeroed(sample->arena, sample->field_count + 1, sizeof *paths);
    for (size_t i = 0; i < sample->field_count; i++) {
        paths[i] = sample->fields[i]->path;
        const char *dot = strrchr(paths[i], '.');
        if (dot != NULL &&
            text_equal_ignoring_case(slice_of_string(dot + 1), slice_of_string(path))) {
            return paths[i];
        }
    }
    return text_nearest(path, paths, sample->field_count);
}

Status import_sample_require(const ImportSample *sample, const char *flag, const char *path,
                             const SampledField **field, Error *error) {
    *field = import_sample_find(sample, path);
    if (*field != NULL && (*field)->is_container && (*field)->values == 0) {
        error_set(error, STATUS_USAGE, "%s: \"%s\" is an object or array, not a single value", flag,
                  path);
        return error_hint(error, "name something inside it, as in %s.name or %s[0]", path, path);
    }
    if (*field != NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "%s: no record has a field \"%s\"", flag, path);
    if (strchr(path, ',') != NULL && strcmp(flag, "--index") == 0) {
        return error_hint(error, "give --index once for each field");
    }
    const char *nearest = nearest_field(sample, path);
    if (nearest != NULL) {
        return error_hint(error, "did you mean \"%s\"?",
                          text_excerpt(slice_of_string(nearest)).text);
    }
    Buffer names = {0};
    for (size_t i = 0; i < MIN_OF(sample->field_count, LISTED_FIELDS); i++) {
        buffer_append_format(&names, "%s%s", i > 0 ? ", " : "",
                             text_excerpt(slice_of_string(sample->fields[i]->path)).text);
    }
    error_hint(error, "the fields are %s%s", buffer_string(&names),
               sample->field_count > LISTED_FIELDS ? " and more" : "");
    buffer_free(&names);
    return error->status;
}
