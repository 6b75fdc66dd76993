#include "jobs/sql/functions.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "config/table_definition.h"
#include "jobs/sql/values.h"

static Error *failure_of(sqlite3_context *context) {
    return sqlite3_user_data(context);
}

static void fail(sqlite3_context *context) {
    sqlite3_result_error(context, failure_of(context)->message, -1);
}

static bool has_null(int count, sqlite3_value **arguments) {
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL) {
            return true;
        }
    }
    return false;
}

static bool read_time(sqlite3_context *context, sqlite3_value *value, int64_t *instant_us) {
    /* SQLite's own text for a double has 15 digits, too few for microseconds. */
    DoubleText digits = {0};
    if (sqlite3_value_type(value) == SQLITE_FLOAT && isfinite(sqlite3_value_double(value))) {
        digits = text_of_double(sqlite3_value_double(value));
    }
    Slice text = digits.text[0] != '\0' ? slice_of_string(digits.text) : sql_value_bytes(value);
    if (sql_parse_time(text, instant_us, failure_of(context)) != STATUS_OK) {
        fail(context);
        return false;
    }
    return true;
}

static void result_time(sqlite3_context *context, int64_t instant_us) {
    InstantText time = instant_text(instant_us);
    sql_result_text(context, slice_of_string(time.text));
}

static void instant(sqlite3_context *context, int count, sqlite3_value **arguments) {
    int64_t instant_us = 0;
    if (!has_null(count, arguments) && read_time(context, arguments[0], &instant_us)) {
        result_time(context, instant_us);
    }
}

Status sql_parse_window(const char *text, int64_t *duration_us, Error *error) {
    if (units_parse_duration(text, 0, duration_us, error) != STATUS_OK) {
        return error_prefix(error, "timewindow");
    }
    if (*duration_us <= 0 || *duration_us > INSTANT_MAX_US) {
        return error_set(error, STATUS_USAGE, "timewindow: no window can last '%s'",
                         text_excerpt(slice_of_string(text)).text);
    }
    return STATUS_OK;
}

static void timewindow(sqlite3_context *context, int count, sqlite3_value **arguments) {
    int64_t instant_us = 0;
    if (has_null(count, arguments) || !read_time(context, arguments[0], &instant_us)) {
        return;
    }
    const int64_t *known_us = sqlite3_get_auxdata(context, 1);
    int64_t duration_us = known_us == NULL ? 0 : *known_us;
    if (known_us == NULL) {
        const char *text = (const char *)sqlite3_value_text(arguments[1]);
        if (sql_parse_window(text == NULL ? "" : text, &duration_us, failure_of(context)) !=
            STATUS_OK) {
            fail(context);
            return;
        }
        sqlite3_set_auxdata(
            context, 1,
            memcpy(memory_zeroed(1, sizeof duration_us), &duration_us, sizeof duration_us), free);
    }
    result_time(context, floor_divide(instant_us, duration_us) * duration_us);
}

static bool read_numbers(sqlite3_context *context, const char *function, int count,
                         sqlite3_value **arguments, double *numbers) {
    for (int i = 0; i < count; i++) {
        int storage = sqlite3_value_numeric_type(arguments[i]);
        if (storage != SQLITE_INTEGER && storage != SQLITE_FLOAT) {
            error_set(failure_of(context), STATUS_INVALID, "%s: '%s' is not a number", function,
                      text_excerpt(sql_value_bytes(arguments[i])).text);
            fail(context);
            return false;
        }
        numbers[i] = sqlite3_value_double(arguments[i]);
    }
    return true;
}

/* Null for a position that is not on the globe, so that one bad row does not end a query. */
static void heretile(sqlite3_context *context, int count, sqlite3_value **arguments) {
    double numbers[3] = {0};
    if (has_null(count, arguments) || !read_numbers(context, "heretile", 3, arguments, numbers)) {
        return;
    }
    double zoom = numbers[2];
    if (zoom < 0 || zoom > HERETILE_MAX_ZOOM || zoom != floor(zoom)) {
        error_set(failure_of(context), STATUS_INVALID,
                  "heretile: zoom %g is not a whole number from 0 to %d", zoom, HERETILE_MAX_ZOOM);
        fail(context);
    } else if (tile_is_position(numbers[0], numbers[1])) {
        sqlite3_result_int64(context, tile_id(numbers[0], numbers[1], (int32_t)zoom));
    }
}

static bool read_box(sqlite3_context *context, sqlite3_value **arguments, TileBox *box) {
    double sides[4] = {0};
    if (has_null(4, arguments) || !read_numbers(context, "in_box", 4, arguments, sides)) {
        return false;
    }
    *box = (TileBox){.south = sides[0], .west = sides[1], .north = sides[2], .east = sides[3]};
    if (box->south > box->north) {
        error_set(failure_of(context), STATUS_INVALID, "in_box: south (%g) is north of north (%g)",
                  box->south, box->north);
        error_hint(failure_of(context), "the order is in_box(tile, south, west, north, east)");
        fail(context);
        return false;
    }
    return true;
}

static void result_touches(sqlite3_context *context, sqlite3_value *tile, TileBox box) {
    if (sqlite3_value_type(tile) != SQLITE_NULL) {
        sqlite3_result_int(context, tile_touches_box(sqlite3_value_int64(tile), box));
    }
}

static void in_box(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    TileBox box;
    if (read_box(context, arguments + 1, &box)) {
        result_touches(context, arguments[0], box);
    }
}

static void pack_box(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    TileBox box;
    if (read_box(context, arguments, &box)) {
        sqlite3_result_blob(context, memcpy(memory_zeroed(1, sizeof box), &box, sizeof box),
                            sizeof box, free);
    }
}

bool sql_value_box(sqlite3_value *value, TileBox *box) {
    if (sqlite3_value_type(value) != SQLITE_BLOB || sql_value_bytes(value).size != sizeof *box) {
        return false;
    }
    memcpy(box, sql_value_bytes(value).data, sizeof *box);
    return box->south <= box->north && !isnan(box->west) && !isnan(box->east);
}

void sql_touches_box(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    TileBox box;
    if (sql_value_box(arguments[1], &box)) {
        result_touches(context, arguments[0], box);
    }
}

int sql_functions_register(sqlite3 *database, Error *failure) {
    static const struct {
        const char *name;
        int argument_count;
        void (*run)(sqlite3_context *context, int count, sqlite3_value **arguments);
    } functions[] = {
        {"instant", 1, instant},   {"timewindow", 2, timewindow},
        {"heretile", 3, heretile}, {"in_box", 5, in_box},
        {SQL_BOX, 4, pack_box},    {SQL_TOUCHES_BOX, 2, sql_touches_box},
    };
    int code = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(functions) && code == SQLITE_OK; i++) {
        code = sqlite3_create_function(database, functions[i].name, functions[i].argument_count,
                                       SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                                       failure, functions[i].run, NULL, NULL);
    }
    return code;
}
