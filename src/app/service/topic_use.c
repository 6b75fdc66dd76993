#include "app/service/topic_use.h"

#include "base/instant_parse.h"
#include "base/text.h"
#include "base/units.h"

Status position_parse(const char *text, StreamPosition *position, Error *error) {
    if (strcmp(text, "earliest") == 0 || strcmp(text, "latest") == 0) {
        *position = (StreamPosition){POSITION_OFFSET, text[0] == 'e' ? 0 : INT64_MAX};
        return STATUS_OK;
    }
    if (text[strspn(text, "+-0123456789.")] == '\0' &&
        strchr(text + (text[0] == '-'), '-') == NULL) {
        position->kind = POSITION_OFFSET;
        return units_parse_integer(text, 0, INT64_MAX, &position->value, error);
    }
    int64_t time_us;
    if (!instant_is_valid(instant_parse(NULL, slice_of_string(text), &time_us))) {
        int64_t age_us;
        if (units_parse_duration(text, 0, &age_us, error) != STATUS_OK) {
            error_set(error, STATUS_USAGE, "\"%s\" is no place in a topic",
                      text_excerpt(slice_of_string(text)).text);
            return error_hint(error, "give earliest, latest, an offset, a time such as "
                                     "2025-01-15T10:00:00Z, or an age such as 2h");
        }
        time_us = clock_wall_us() - age_us;
    }
    *position = (StreamPosition){POSITION_TIME, floor_divide(time_us + US_PER_MS - 1, US_PER_MS)};
    return STATUS_OK;
}

const char *const acks_choices[ACKS_CHOICE_COUNT] = {"0", "1", "all", "-1"};

Properties producer_settings_for(const Settings *settings, const char *topic, const Property *extra,
                                 size_t extra_count, size_t acks, Arena *arena) {
    const TopicDefinition *configured = settings_find_topic(settings, topic);
    PropertyList block = configured != NULL ? configured->producer : (PropertyList){0};
    Property *items = arena_zeroed(arena, block.count + extra_count + 1, sizeof *items);
    bool waives_acks = acks < 2;
    size_t count = 0;
    for (size_t i = 0; i < block.count; i++) {
        /* Idempotence needs acks=all, and the choice beats the file. */
        if (!waives_acks || strcmp(block.items[i].name, "enable.idempotence") != 0) {
            items[count++] = block.items[i];
        }
    }
    for (size_t i = 0; i < extra_count; i++) {
        items[count++] = extra[i];
    }
    if (acks < ACKS_CHOICE_COUNT) {
        items[count++] = (Property){"acks", acks_choices[acks]};
    }
    return (Properties){items, count};
}
