#include "jobs/archive/import_time.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "config/column_names.h"

typedef enum { CLAIM_NONE, CLAIM_POSSIBLE, CLAIM_TIME, CLAIM_EVENT_TIME } Claim;

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static Claim claim_of_name(const char *path) {
    static const char *const EVENT_TIMES[] = {
        "time",      "timestamp",      "ts",      "t",         "datetime",
        "eventtime", "eventtimestamp", "eventts", "occurredat"};
    static const char *const PARTS[] = {"time",    "date",    "epoch", "stamp",
                                        "created", "updated", "when"};
    const char *name = strrchr(path, '.') != NULL ? strrchr(path, '.') + 1 : path;
    char letters[64] = "";
    for (size_t at = 0, size = 0; name[at] != '\0' && size + 1 < sizeof letters; at++) {
        if (isalnum((uint8_t)name[at])) {
            letters[size++] = (char)tolower((uint8_t)name[at]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(EVENT_TIMES); i++) {
        if (strcmp(letters, EVENT_TIMES[i]) == 0) {
            return CLAIM_EVENT_TIME;
        }
    }
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        if (strstr(letters, PARTS[i]) != NULL) {
            return CLAIM_TIME;
        }
    }
    bool is_timely = ends_with(name, "_at") || ends_with(name, "At") || ends_with(name, "_ts") ||
                     strncmp(name, "ts_", 3) == 0;
    return is_timely ? CLAIM_TIME : CLAIM_POSSIBLE;
}

/* Any number is some time, so a number needs a name that says so. */
static Claim claim_of(const ImportSample *sample, const SampledField *field) {
    int64_t times = field->written_times + field->recent_epochs;
    /* As the event time, "_timestamp" would mean the time of the import. */
    if (times == 0 || column_name_is_reserved(slice_of_string(field->path))) {
        return CLAIM_NONE;
    }
    if (times * 2 < sample->objects) {
        return field->written_times > 0 ? CLAIM_POSSIBLE : CLAIM_NONE;
    }
    Claim claim = claim_of_name(field->path);
    return field->written_times * 2 > times ? MAX_OF(claim, CLAIM_TIME) : claim;
}

/* An API's reply is one object, with the events in an array. */
static const SampledField *find_wrapped_records(const ImportSample *sample) {
    for (size_t i = 0; i < sample->field_count && sample->objects == 1; i++) {
        if (sample->fields[i]->is_array && strchr(sample->fields[i]->path, '.') == NULL) {
            return sample->fields[i];
        }
    }
    return NULL;
}

Status import_time_find(const ImportSample *sample, const SampledField **field, Error *error) {
    size_t counts[CLAIM_EVENT_TIME + 1] = {0};
    Claim best = CLAIM_NONE;
    for (size_t i = 0; i < sample->field_count; i++) {
        Claim claim = claim_of(sample, sample->fields[i]);
        counts[claim]++;
        if (claim > best) {
            best = claim;
            *field = sample->fields[i];
        }
    }
    if (best >= CLAIM_TIME && counts[best] == 1) {
        return STATUS_OK;
    }
    if (best == CLAIM_NONE) {
        error_set(error, STATUS_USAGE, "no field looks like an event time");
        const SampledField *wrapped = find_wrapped_records(sample);
        if (wrapped != NULL) {
            return error_hint(error, "if the events are the array \"%s\", give --records %s",
                              text_excerpt(slice_of_string(wrapped->path)).text,
                              text_excerpt(slice_of_string(wrapped->path)).text);
        }
        return error_hint(error, "name it with --time FIELD, with --time-format or --time-unit if "
                                 "it is unusual; --time _timestamp takes the time of the import");
    }
    Buffer names = {0};
    for (size_t i = 0; i < sample->field_count; i++) {
        const SampledField *candidate = sample->fields[i];
        if (claim_of(sample, candidate) >= MIN_OF(best, CLAIM_TIME)) {
            buffer_append_format(&names, "%s%s (%s)", names.size > 0 ? ", " : "",
                                 text_excerpt(slice_of_string(candidate->path)).text,
                                 candidate->example);
        }
    }
    error_set(error, STATUS_USAGE,
              "cannot tell which field is the event time; the candidates are %s",
              buffer_string(&names));
    buffer_free(&names);
    return error_hint(error, "choose with --time, as in --time %s",
                      text_excerpt(slice_of_string((*field)->path)).text);
}

typedef struct {
    char text[48];
} FormatText;

static bool format_reads(const char *format, const char *example) {
    InstantParser *parser = NULL;
    Error ignored;
    int64_t instant_us;
    bool reads =
        instant_parser_new(&(TimeSpelling){.format = format}, &parser, &ignored) == STATUS_OK &&
        instant_is_valid(instant_parse(parser, slice_of_string(example), &instant_us));
    instant_parser_free(parser);
    return reads;
}

/* A format that reads `example`, with its first two numbers as `first` and `second`. */
static FormatText format_for(const char *example, char first, char second) {
    static const char *const CLOCKS[] = {"",
                                         " %H:%M",
                                         " %H:%M:%S.%f",
                                         " %I:%M %p",
                                         " %I:%M:%S %p",
                                         " %H:%M:%S%z",
                                         " %H:%M:%S %z",
                                         " %H:%M:%S"};
    char separator = example[strspn(example, " 0123456789")];
    const char *year = strchr(strchr(example, separator) + 1, separator);
    char year_letter = year != NULL && strspn(year + 1, "0123456789") == 2 ? 'y' : 'Y';
    FormatText format;
    for (size_t i = 0; i < COUNT_OF(CLOCKS); i++) {
        snprintf(format.text, sizeof format.text, "%%%c%c%%%c%c%%%c%s", first, separator, second,
                 separator, year_letter, CLOCKS[i]);
        if (format_reads(format.text, example)) {
            break;
        }
    }
    return format;
}

Status import_time_check_order(const SampledField *field, Error *error) {
    const char *example = field->ambiguous_time;
    if (example == NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE,
              "day and month could be swapped in \"%s\" (field \"%s\", line %" PRId64
              "), so the times need a format",
              example, text_excerpt(slice_of_string(field->path)).text, field->ambiguous_line);
    return error_hint(
        error, "give --time-format '%s' if the day is first, or --time-format '%s' if the month is",
        format_for(example, 'd', 'm').text, format_for(example, 'm', 'd').text);
}

Status import_time_check_unit(const SampledField *field, const TimeSpelling *spelling,
                              Error *error) {
    /* Years, a spreadsheet's day numbers and seconds since a start would all land there. */
    if (field->early_epochs * 2 > field->times && spelling->unit == TIME_UNIT_BY_MAGNITUDE &&
        spelling->format == NULL) {
        error_set(
            error, STATUS_USAGE,
            "field \"%s\" holds small numbers such as %s, which as times would all be around 1970",
            text_excerpt(slice_of_string(field->path)).text, field->example);
        return error_hint(
            error,
            "name another field with --time, or give --time-unit if they do count from 1970");
    }
    return STATUS_OK;
}

Status import_time_check(const SampledField *field, const TimeSpelling *spelling, Error *error) {
    if (import_time_check_unit(field, spelling, error) != STATUS_OK) {
        return error->status;
    }
    if (field->times > 0) {
        return import_time_check_order(field, error);
    }
    error_set(error, STATUS_USAGE, "field \"%s\" holds no time that can be read: it starts with %s",
              text_excerpt(slice_of_string(field->path)).text,
              field->example != NULL ? field->example : "null");
    return error_hint(
        error,
        "name another with --time, or describe it, as in --time-format '%%d.%%m.%%Y %%H:%%M'");
}
