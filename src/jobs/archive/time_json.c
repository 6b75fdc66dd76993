#include "jobs/archive/time_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

typedef struct {
    char text[256];
} Spelled;

void time_json_append(Buffer *out, int64_t instant_us) {
    InstantText full = instant_text(instant_us);
    const char *unneeded = instant_us % US_PER_SECOND == 0 ? ".000000Z"
                           : instant_us % US_PER_MS == 0   ? "000Z"
                                                           : "Z";
    buffer_append_byte(out, '"');
    buffer_append(out, full.text, strlen(full.text) - strlen(unneeded));
    buffer_append_string(out, "Z\"");
}

static Spelled spell_in_unit(int64_t instant_us, TimeUnit unit) {
    int64_t unit_us = unit == TIME_UNIT_S ? US_PER_SECOND : unit == TIME_UNIT_MS ? US_PER_MS : 1;
    int64_t size_us = instant_us < 0 ? -instant_us : instant_us;
    const char *sign = instant_us < 0 ? "-" : "";
    Spelled spelled;
    if (size_us % unit_us == 0) {
        snprintf(spelled.text, sizeof spelled.text, "%s%" PRId64 "%s", sign, size_us / unit_us,
                 unit == TIME_UNIT_NS && size_us != 0 ? "000" : "");
    } else {
        snprintf(spelled.text, sizeof spelled.text, "%s%" PRId64 ".%0*" PRId64, sign,
                 size_us / unit_us, unit == TIME_UNIT_S ? 6 : 3, size_us % unit_us);
    }
    return spelled;
}

/* As a clock in UTC shows it. strftime lacks %f, and takes %s from the machine's zone. */
static Spelled spell_in_format(int64_t instant_us, const char *format) {
    time_t seconds = floor_divide(instant_us, US_PER_SECOND);
    Buffer filled = {0};
    for (const char *at = format; *at != '\0'; at++) {
        if (*at != '%' || at[1] == '\0') {
            buffer_append_byte(&filled, (uint8_t)*at);
        } else if (*++at == 'f') {
            buffer_append_format(&filled, "%06" PRId64, instant_us - seconds * US_PER_SECOND);
        } else if (*at == 's') {
            buffer_append_format(&filled, "%" PRId64, (int64_t)seconds);
        } else {
            buffer_append(&filled, at - 1, 2);
        }
    }
    struct tm clock;
    Spelled spelled;
    if (gmtime_r(&seconds, &clock) == NULL ||
        strftime(spelled.text, sizeof spelled.text, buffer_string(&filled), &clock) == 0) {
        spelled.text[0] = '\0';
    }
    buffer_free(&filled);
    return spelled;
}

/* What the parser makes of a text shows how far its zone is from UTC. Coming from the next day
 * avoids the hour that clocks skip, and takes a second correction just before they change. */
static bool append_in_format(Buffer *out, int64_t instant_us, const char *format,
                             const InstantParser *parser) {
    int64_t shown_us = instant_us + US_PER_DAY;
    for (int attempt = 0; attempt < 3; attempt++) {
        Spelled spelled = spell_in_format(shown_us, format);
        int64_t read_us = 0;
        if (instant_parse(parser, slice_of_string(spelled.text), &read_us) != INSTANT_EXACT) {
            return false;
        }
        if (read_us == instant_us) {
            text_append_json(out, slice_of_string(spelled.text));
            return true;
        }
        shown_us += instant_us - read_us;
    }
    return false;
}

void time_json_append_spelled(Buffer *out, int64_t instant_us, const TimeSpelling *spelling,
                              const InstantParser *parser) {
    if (spelling->format != NULL && append_in_format(out, instant_us, spelling->format, parser)) {
        return;
    }
    if (spelling->unit != TIME_UNIT_BY_MAGNITUDE) {
        Spelled spelled = spell_in_unit(instant_us, spelling->unit);
        int64_t read_us = 0;
        if (instant_parse(parser, slice_of_string(spelled.text), &read_us) == INSTANT_EXACT &&
            read_us == instant_us) {
            buffer_append_string(out, spelled.text);
            return;
        }
    }
    time_json_append(out, instant_us);
}
