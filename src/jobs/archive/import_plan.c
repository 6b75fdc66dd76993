#include "jobs/archive/import_plan.h"

#include <strings.h>

#include "base/units.h"
#include "jobs/archive/import_time.h"

#define TILE_NAME "tileId"

void import_wish_field(const char *text, Arena *arena, Attribute *attribute) {
    const char *equals = strchr(text, '=');
    attribute->name =
        equals != NULL ? arena_copy(arena, slice_of(text, (size_t)(equals - text))) : NULL;
    attribute->field = equals != NULL ? equals + 1 : text;
}

Status import_wish_tile(const char *text, Arena *arena, Attribute *attribute, Error *error) {
    import_wish_field(text, arena, attribute);
    char *rest = arena_string(arena, attribute->field);
    *attribute = (Attribute){.name = attribute->name, .type = ATTRIBUTE_HERETILE};
    attribute->lat = strsep(&rest, ",");
    attribute->lon = strsep(&rest, ",");
    if (rest == NULL) {
        error_set(error, STATUS_USAGE, "--tile: \"%s\" is not LAT,LON,ZOOM", text);
        return error_hint(error,
                          "name two fields and a zoom level, as in --tile latitude,longitude,12");
    }
    int64_t zoom = 0;
    if (units_parse_integer(rest, 0, HERETILE_MAX_ZOOM, &zoom, error) != STATUS_OK) {
        return error_prefix(error, "--tile's zoom");
    }
    attribute->zoom = (int32_t)zoom;
    return STATUS_OK;
}

/* Such a field comes from the Kafka record, not from the file. */
static bool is_record_field(const char *field) {
    return field != NULL &&
           (strcmp(field, FIELD_RECORD_TIMESTAMP) == 0 || strcmp(field, FIELD_RECORD_KEY) == 0 ||
            strcmp(field, FIELD_RECORD_PARTITION) == 0);
}

void import_wishes_list_fields(const ImportWishes *wishes, KnownFields *fields) {
    for (size_t i = 0; i <= wishes->other_count; i++) {
        const Attribute *wish = i == 0 ? &wishes->time : &wishes->others[i - 1];
        known_fields_add(fields, is_record_field(wish->field) ? NULL : wish->field,
                         INPUT_KIND_UNKNOWN);
        known_fields_add(fields, wish->lat, INPUT_KIND_NUMBER);
        known_fields_add(fields, wish->lon, INPUT_KIND_NUMBER);
    }
}

static Status name_after_field(Attribute *attribute, Arena *arena, Error *error) {
    FieldPath path;
    if (attribute->name != NULL) {
        return STATUS_OK;
    }
    if (field_path_parse(attribute->field, arena, &path, error) != STATUS_OK) {
        return error->status;
    }
    size_t last = path.step_count - 1;
    while (path.steps[last].name.data == NULL) {
        last--;
    }
    attribute->name = arena_copy(arena, path.steps[last].name);
    return STATUS_OK;
}

static Status add_attribute(TableDefinition *definition, const ImportSample *sample,
                            const char *flag, Attribute attribute, Error *error) {
    Arena *arena = sample->arena;
    if (name_after_field(&attribute, arena, error) != STATUS_OK) {
        return error->status;
    }
    bool is_own_field = attribute.field != NULL && strcasecmp(attribute.field, attribute.name) == 0;
    const char *rival =
        !is_own_field && import_sample_find(sample, attribute.name) != NULL ? "field" : NULL;
    for (size_t i = 0; i < definition->index.count; i++) {
        if (strcasecmp(definition->index.attributes[i].name, attribute.name) == 0) {
            rival = "attribute";
        }
    }
    if (rival == NULL) {
        return table_definition_add_attribute(definition, attribute, error);
    }
    const char *source = attribute.field != NULL ? attribute.field
                                                 : arena_format(arena, "%s,%s,%d", attribute.lat,
                                                                attribute.lon, attribute.zoom);
    error_set(error, STATUS_USAGE,
              "%s %s would make an attribute \"%s\", but another %s has that name", flag, source,
              attribute.name, rival);
    return error_hint(error, "name it yourself with %s NAME=%s, as in %s %s_key=%s", flag, source,
                      flag, attribute.name, source);
}

static Status plan_time(Attribute time, const ImportSample *sample, TableDefinition *definition,
                        Error *error) {
    time.type = ATTRIBUTE_TIMEWINDOW;
    time.duration_us =
        time.duration_us != 0 ? time.duration_us : definition->index.attributes[0].duration_us;
    definition->index.count = 0;
    if (!is_record_field(time.field)) {
        const SampledField *field = NULL;
        Status status = time.field != NULL
                            ? import_sample_require(sample, "--time", time.field, &field, error)
                            : import_time_find(sample, &field, error);
        if (status != STATUS_OK || import_time_check(field, &time.spelling, error) != STATUS_OK) {
            return error->status;
        }
        time.field = time.field != NULL ? time.field : field->path;
    }
    return add_attribute(definition, sample, "--time", time, error);
}

static Status check_coordinate(const ImportSample *sample, const char *path, bool is_latitude,
                               Error *error) {
    const SampledField *field;
    if (import_sample_require(sample, "--tile", path, &field, error) != STATUS_OK) {
        return error->status;
    }
    if ((is_latitude ? field->latitudes : field->longitudes) * 2 >= field->values) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE,
              "--tile: field \"%s\" does not hold %s in degrees: it starts with %s", path,
              is_latitude ? "latitudes" : "longitudes", field->example);
    return error_hint(
        error,
        "the order is LAT,LON,ZOOM; GeoJSON has geometry.coordinates[1],geometry.coordinates[0]");
}

static Status plan_other(Attribute attribute, const ImportSample *sample,
                         TableDefinition *definition, Error *error) {
    if (attribute.type == ATTRIBUTE_HERETILE) {
        if (check_coordinate(sample, attribute.lat, true, error) != STATUS_OK ||
            check_coordinate(sample, attribute.lon, false, error) != STATUS_OK) {
            return error->status;
        }
        attribute.name = attribute.name != NULL ? attribute.name : TILE_NAME;
        return add_attribute(definition, sample, "--tile", attribute, error);
    }
    const SampledField *field = NULL;
    if (!is_record_field(attribute.field) &&
        import_sample_require(sample, "--index", attribute.field, &field, error) != STATUS_OK) {
        return error->status;
    }
    attribute.type =
        strcmp(attribute.field, FIELD_RECORD_PARTITION) == 0 ? ATTRIBUTE_INT : ATTRIBUTE_STRING;
    if (field != NULL && field->values > 0 && field->integers == field->values) {
        attribute.type = ATTRIBUTE_INT;
    } else if (field != NULL && field->values > 0 && field->booleans == field->values) {
        attribute.type = ATTRIBUTE_BOOL;
    }
    /* The attribute would stand in for the field, and `speed > 50` would compare text. */
    if (attribute.type == ATTRIBUTE_STRING && attribute.name == NULL && field != NULL &&
        field->fractions > 0 && field->numbers == field->values &&
        strpbrk(attribute.field, ".[") == NULL) {
        error_set(error, STATUS_USAGE,
                  "--index: field \"%s\" holds fractions, which an index can only hold as text",
                  attribute.field);
        return error_hint(
            error, "queries filter on it without an index too; --index %s_text=%s indexes a copy",
            attribute.field, attribute.field);
    }
    return add_attribute(definition, sample, "--index", attribute, error);
}

Status import_plan_table(const ImportWishes *wishes, const ImportSample *sample,
                         TableDefinition *definition, Error *error) {
    if (plan_time(wishes->time, sample, definition, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < wishes->other_count; i++) {
        if (plan_other(wishes->others[i], sample, definition, error) != STATUS_OK) {
            return error->status;
        }
    }
    return table_definition_check(definition, error);
}

static bool name_agrees(const char *wished, const char *defined) {
    return wished == NULL || (defined != NULL && strcasecmp(wished, defined) == 0);
}

static bool agrees(const Attribute *wish, const Attribute *attribute) {
    return name_agrees(wish->name, attribute->name) && name_agrees(wish->field, attribute->field) &&
           name_agrees(wish->lat, attribute->lat) && name_agrees(wish->lon, attribute->lon) &&
           wish->zoom == attribute->zoom;
}

static const char *contradicting_flag(const ImportWishes *wishes, const TableIndex *index) {
    const Attribute *window = &index->attributes[0];
    const TimeSpelling *spelling = &wishes->time.spelling;
    if (!agrees(&wishes->time, window)) {
        return "--time";
    }
    if (wishes->time.duration_us != 0 && wishes->time.duration_us != window->duration_us) {
        return "--timewindow";
    }
    if (spelling->format != NULL && (window->spelling.format == NULL ||
                                     strcmp(spelling->format, window->spelling.format) != 0)) {
        return "--time-format";
    }
    if (spelling->unit != TIME_UNIT_BY_MAGNITUDE && spelling->unit != window->spelling.unit) {
        return "--time-unit";
    }
    if (!name_agrees(spelling->zone,
                     window->spelling.zone != NULL ? window->spelling.zone : "UTC")) {
        return "--zone";
    }
    for (const Attribute *wish = wishes->others; wish < wishes->others + wishes->other_count;
         wish++) {
        size_t i = 1;
        while (i < index->count && !agrees(wish, &index->attributes[i])) {
            i++;
        }
        if (i == index->count) {
            return wish->type == ATTRIBUTE_HERETILE ? "--tile" : "--index";
        }
    }
    return NULL;
}

Status import_check_wishes(const ImportWishes *wishes, const TableDefinition *definition,
                           Arena *arena, Error *error) {
    const char *flag = contradicting_flag(wishes, &definition->index);
    if (flag == NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "%s contradicts table \"%s\", whose index is: %s", flag,
              definition->name, table_index_text(&definition->index, arena));
    return error_hint(error,
                      "an index is fixed once its table exists, though varve.yaml can change how "
                      "its times are spelled; leave out %s, or import into another table",
                      flag);
}
