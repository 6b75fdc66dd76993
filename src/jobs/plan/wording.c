#include "jobs/plan/wording.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"

UnitText spoken_duration(double seconds) {
    static const struct {
        const char *name;
        double seconds;
        double from_seconds;
    } units[] = {{"d", 86400, 2 * 86400}, {"h", 3600, 3600}, {"m", 60, 120}, {"s", 1, 0}};
    UnitText result;
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && round(seconds) < units[unit].from_seconds) {
        unit++;
    }
    double count = seconds / units[unit].seconds;
    if (unit + 1 == COUNT_OF(units) || count >= 30) {
        (void)snprintf(result.text, sizeof result.text, count < 10 ? "%.2g%s" : "%.0f%s", count,
                       units[unit].name);
        return result;
    }
    long long per_unit = llround(units[unit].seconds / units[unit + 1].seconds);
    long long small = llround(seconds / units[unit + 1].seconds);
    if (small % per_unit == 0) {
        (void)snprintf(result.text, sizeof result.text, "%lld%s", small / per_unit,
                       units[unit].name);
    } else {
        (void)snprintf(result.text, sizeof result.text, "%lld%s %lld%s", small / per_unit,
                       units[unit].name, small % per_unit, units[unit + 1].name);
    }
    return result;
}

static int64_t rounded(double value) {
    return value >= 0x1p63 ? INT64_MAX : llround(value);
}

UnitText spoken_number(double value) {
    if (value >= 10) {
        return units_count_text(rounded(value));
    }
    UnitText result;
    (void)snprintf(result.text, sizeof result.text, "%.2g", value);
    return result;
}

UnitText spoken_size(double size_bytes) {
    return units_size_text(rounded(ceil(size_bytes)));
}

const char *spoken_count(int64_t count, const char *noun, Arena *arena) {
    return arena_format(arena, "%s %s%s", units_count_text(count).text, noun,
                        count == 1 ? "" : "s");
}

const char *spoken_rate(const Traffic *traffic, Arena *arena) {
    if (traffic_may_be_burst(traffic)) {
        return arena_format(arena, "%s/s (measured over only %s)",
                            spoken_size(traffic->bytes_per_second).text,
                            spoken_duration(traffic->measured_seconds).text);
    }
    return arena_format(arena, "the %s %s/s", figure_source_name(traffic->source),
                        spoken_size(traffic->bytes_per_second).text);
}

UnitText written_size(int64_t size_bytes) {
    static const char *const names[] = {"", "kB", "MB", "GB", "TB"};
    int64_t factor = 1;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(names) && size_bytes / factor >= 1000; unit++) {
        factor *= 1000;
    }
    UnitText result;
    (void)snprintf(result.text, sizeof result.text, "%.10g%s",
                   ceil((double)size_bytes * 10 / (double)factor) / 10, names[unit]);
    return result;
}

UnitText written_duration(double seconds) {
    static const int64_t steps_us[] = {US_PER_DAY, US_PER_HOUR, US_PER_MINUTE, US_PER_SECOND,
                                       US_PER_MS};
    int64_t duration_us = rounded(floor(seconds * US_PER_SECOND));
    size_t step = 0;
    while (step + 1 < COUNT_OF(steps_us) && duration_us < 4 * steps_us[step]) {
        step++;
    }
    return units_duration_text(duration_us - duration_us % steps_us[step]);
}
