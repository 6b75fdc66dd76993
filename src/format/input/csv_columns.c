#include "format/input/csv_columns.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"
#include "format/input/byte_vector.h"

static Slice arena_slice(Arena *arena, Slice text) {
    return slice_of(arena_copy(arena, text), text.size);
}

/* How often `name` has now been asked for, in any letter case. */
static size_t count_use(Map *uses, Arena *arena, Slice name) {
    char *folded = arena_copy(arena, name);
    for (size_t i = 0; i < name.size; i++) {
        folded[i] = (char)tolower(name.data[i]);
    }
    size_t *count = map_get(uses, slice_of(folded, name.size));
    if (count == NULL) {
        count = arena_zeroed(arena, 1, sizeof *count);
        map_put(uses, slice_of(folded, name.size), count);
    }
    return ++*count;
}

static void name_columns(CsvColumns *columns, const CsvRow *header, Spelling *spelling) {
    Arena *arena = &columns->arena;
    Map uses = {0};
    Buffer scratch = {0};
    for (size_t i = 0; i < columns->count; i++) {
        CsvColumn *column = &columns->items[i];
        CsvCell cell = i < header->count ? header->cells[i] : (CsvCell){slice_of_string(""), false};
        column->heading = arena_slice(arena, trim_blanks(cell.text));
        columns->is_padded |= !cell.is_quoted && column->heading.size != cell.text.size;
        Slice name = trim_blanks(csv_cell_value(cell, &scratch));
        name = name.size > 0 ? arena_slice(arena, spelling_of_heading(spelling, name))
                             : slice_of_string(arena_format(arena, "column_%zu", i + 1));
        for (size_t use; (use = count_use(&uses, arena, name)) > 1;) {
            name = slice_of_string(arena_format(arena, "%.*s_%zu", SLICE_PRINTF(name), use));
        }
        column->name = name;
        scratch.size = 0;
        text_append_json(&scratch, name);
        buffer_append_byte(&scratch, ':');
        uint8_t *key = arena_zeroed(arena, scratch.size + VECTOR_BYTES, 1);
        column->key = slice_of(memcpy(key, scratch.data, scratch.size), scratch.size);
    }
    buffer_free(&scratch);
    map_free(&uses);
}

bool csv_columns_fit(const CsvColumns *columns, const CsvRow *row) {
    return row->extent <= columns->count &&
           (row->count >= columns->required || columns->fills_short_rows);
}

bool csv_columns_is_header(const CsvColumns *columns, const CsvRow *row) {
    for (size_t i = 0; i < row->extent && i < columns->count; i++) {
        if (!slice_equal(trim_blanks(row->cells[i].text), columns->items[i].heading)) {
            return false;
        }
    }
    return row->extent == columns->required;
}

/* How many of a column's sampled cells can be read each way. */
typedef struct {
    size_t values;
    size_t markers;
    size_t booleans;
    size_t non_numbers;
    size_t plain_point;
    size_t plain_comma;
    size_t grouped_point;
    size_t grouped_comma;
    Slice first_word;   /* the first value that is no number, nor only digits */
    Slice first_marked; /* the first number that is not written the plain way */
} Tally;

static bool is_all_digits(Slice text) {
    size_t at = text.data[0] == '+';
    while (at < text.size && is_digit(text.data[at])) {
        at++;
    }
    return at == text.size;
}

static void tally_cell(Tally *tally, Slice text, Buffer *scratch) {
    if (text.size == 0) {
        return;
    }
    if (csv_is_missing_marker(text)) {
        tally->markers++;
        return;
    }
    scratch->size = 0;
    tally->values++;
    size_t numbers_before = tally->grouped_point + tally->grouped_comma;
    tally->booleans += csv_boolean(text) != NULL;
    bool is_plain = csv_append_number(scratch, text, (NumberStyle){'.', false});
    tally->plain_point += is_plain;
    tally->plain_comma += csv_append_number(scratch, text, (NumberStyle){',', false});
    tally->grouped_point += csv_append_number(scratch, text, (NumberStyle){'.', true});
    tally->grouped_comma += csv_append_number(scratch, text, (NumberStyle){',', true});
    bool is_number = tally->grouped_point + tally->grouped_comma > numbers_before;
    tally->non_numbers += !is_number;
    if (tally->first_word.data == NULL && !is_number && !is_all_digits(text)) {
        tally->first_word = text;
    }
    if (tally->first_marked.data == NULL && !is_plain && !is_all_digits(text)) {
        tally->first_marked = text;
    }
}

static bool has_digit_at_a_start(const CsvRow *row) {
    for (size_t i = 0; i < row->extent; i++) {
        Slice text = trim_blanks(row->cells[i].text);
        if ((text.size > 0 && is_digit(text.data[0])) ||
            (text.size > 1 && ispunct(text.data[0]) && is_digit(text.data[1]))) {
            return true;
        }
    }
    return false;
}

/* A row of units under the header has no time, so it will be rejected. It must not make every
 * column text. */
static Slice skip_units_row(Slice sample, CsvDialect dialect) {
    CsvRow row = {0};
    Slice after_first = sample;
    csv_row_take(&row, &after_first, dialect);
    bool is_wordy = !has_digit_at_a_start(&row);
    Slice rest = after_first;
    csv_row_take(&row, &rest, dialect);
    bool is_units = is_wordy && has_digit_at_a_start(&row);
    csv_row_free(&row);
    return is_units ? after_first : sample;
}

/* Nor must a spreadsheet's totals. */
static bool is_total_row(const CsvRow *row) {
    return row->extent > 0 && row->cells[0].text.size >= strlen("total") &&
           text_equal_ignoring_case(slice_of(row->cells[0].text.data, strlen("total")),
                                    slice_of_string("total"));
}

static void tally_rows(const CsvColumns *columns, Slice sample, CsvDialect dialect,
                       Tally *tallies) {
    CsvRow row = {0};
    Buffer scratch = {0};
    while (sample.size > 0) {
        csv_row_take(&row, &sample, dialect);
        if (!csv_columns_fit(columns, &row) || csv_columns_is_header(columns, &row) ||
            is_total_row(&row)) {
            continue;
        }
        for (size_t i = 0; i < row.extent; i++) {
            tally_cell(&tallies[i], trim_blanks(row.cells[i].text), &scratch);
        }
    }
    csv_row_free(&row);
    buffer_free(&scratch);
}

/* Some programs leave out the empty cells at the end of a row. A few short rows are damage. */
static bool short_rows_are_usual(const CsvColumns *columns, Slice sample, CsvDialect dialect) {
    CsvRow row = {0};
    size_t rows = 0;
    size_t short_rows = 0;
    bool ends_in_empty_cell = false;
    while (sample.size > 0) {
        csv_row_take(&row, &sample, dialect);
        rows += row.filled > 0;
        short_rows += row.filled > 1 && row.count < columns->required;
        ends_in_empty_cell |= row.filled > 0 && row.extent < row.count;
    }
    csv_row_free(&row);
    return short_rows >= 3 && short_rows * 10 > rows && !ends_in_empty_cell;
}

/* "1,234" reads both ways, so only columns that read one way count. Without any, thousands are
 * taken to be ungrouped. */
static NumberStyle guess_number_style(const Tally *tallies, size_t count, CsvDialect dialect) {
    size_t points = 0;
    size_t commas = 0;
    bool has_commas = false;
    for (const Tally *tally = tallies; tally < tallies + count; tally++) {
        points += tally->grouped_point == tally->values && tally->grouped_comma < tally->values;
        commas += tally->grouped_comma == tally->values && tally->grouped_point < tally->values;
        has_commas |= tally->plain_comma == tally->values && tally->plain_point < tally->values;
    }
    bool is_comma = commas > points ||
                    (dialect.delimiter == ';' && (commas > 0 || (has_commas && points == 0)));
    return (NumberStyle){is_comma ? ',' : '.', is_comma ? commas > 0 && points == 0 : points > 0};
}

static void type_column(CsvColumn *column, const Tally *tally, NumberStyle style) {
    bool is_comma = style.decimal_mark == ',';
    column->style = style;
    if (column->is_number) {
        column->has_missing_markers = true;
        return;
    }
    if ((is_comma ? tally->plain_comma : tally->plain_point) == tally->values) {
        column->is_text |= tally->values == 0 && tally->markers > 0;
    } else if (!style.groups ||
               (is_comma ? tally->grouped_comma : tally->grouped_point) < tally->values) {
        column->style = (NumberStyle){'.', false};
        column->is_text |= tally->plain_point < tally->values && tally->booleans < tally->values;
    }
    column->has_missing_markers = !column->is_text && tally->markers > 0;
}

static InputKind known_kind(const Window *window, const CsvColumn *column) {
    const InputOptions *options = window->options;
    for (size_t i = 0; i < options->known_kind_count; i++) {
        if (options->known_kinds[i] != INPUT_KIND_UNKNOWN &&
            text_equal_ignoring_case(column->name,
                                     slice_of_string(options->known_fields.items[i]))) {
            return options->known_kinds[i];
        }
    }
    return INPUT_KIND_UNKNOWN;
}

/* As text, "1.500" would reach a column of numbers without the file's decimal mark. */
static void overlook_words(const CsvColumns *columns, const Window *window, Tally *tallies) {
    for (size_t i = 0; i < columns->count; i++) {
        const CsvColumn *column = &columns->items[i];
        if (column->is_number ||
            (!column->is_text && known_kind(window, column) == INPUT_KIND_NUMBER)) {
            tallies[i].values -= tallies[i].non_numbers;
        }
    }
}

/* A column of numbers that a few words have made text would sort as text without anyone knowing. */
static void note_spoilt_column(const CsvColumns *columns, const Tally *tallies, Window *window) {
    for (size_t i = 0; i < columns->count; i++) {
        const Tally *tally = &tallies[i];
        bool has_word = tally->first_word.data != NULL;
        if (columns->items[i].is_text && tally->first_marked.data != NULL &&
            MAX_OF(tally->grouped_point, tally->grouped_comma) * 2 > tally->values &&
            window->options->text_columns.count == 0 &&
            known_kind(window, &columns->items[i]) != INPUT_KIND_TEXT) {
            window_note_guess(window, "\"%s\" as text because of \"%s\" (%s)",
                              text_excerpt(columns->items[i].name).text,
                              text_excerpt(has_word ? tally->first_word : tally->first_marked).text,
                              has_word ? "--number" : "--decimal");
        }
    }
}

static void type_columns(CsvColumns *columns, Window *window, CsvDialect dialect) {
    Tally *tallies = memory_zeroed(columns->count + 1, sizeof *tallies);
    tally_rows(columns, skip_units_row(window_sample(window), dialect), dialect, tallies);
    overlook_words(columns, window, tallies);
    uint8_t given = window->options->decimal_mark;
    NumberStyle style = given != 0 ? (NumberStyle){given, true}
                                   : guess_number_style(tallies, columns->count, dialect);
    bool has_groups = false;
    const CsvColumn *marked = NULL;
    size_t marked_count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        CsvColumn *column = &columns->items[i];
        type_column(column, &tallies[i], style);
        has_groups |= !column->is_text && column->style.groups &&
                      (style.decimal_mark == ',' ? tallies[i].plain_comma
                                                 : tallies[i].plain_point) < tallies[i].values;
        if (column->has_missing_markers && tallies[i].markers > 0 && marked_count++ == 0) {
            marked = column;
        }
    }
    if (given == 0 && (style.decimal_mark == ',' || has_groups)) {
        window_note_guess(window, "decimal %s%s (--decimal)",
                          style.decimal_mark == ',' ? "commas" : "points",
                          has_groups ? " and grouped thousands" : "");
    }
    if (marked != NULL) {
        window_note_guess(window, "NA and the like as null in \"%s\"%s (--text)",
                          text_excerpt(marked->name).text, marked_count > 1 ? " and others" : "");
    }
    note_spoilt_column(columns, tallies, window);
    free(tallies);
}

static Status mark_columns(CsvColumns *columns, const Window *window, bool as_text, Error *error) {
    NameList names = as_text ? window->options->text_columns : window->options->number_columns;
    for (size_t n = 0; n < names.count; n++) {
        size_t i = 0;
        while (i < columns->count &&
               !text_equal_ignoring_case(columns->items[i].name, slice_of_string(names.items[n]))) {
            i++;
        }
        if (i == columns->count) {
            return error_set(error, STATUS_USAGE, "%s: %s has no column \"%s\"",
                             as_text ? "--text" : "--number", window->name, names.items[n]);
        }
        columns->items[i].is_text = as_text;
        columns->items[i].is_number = !as_text;
    }
    return STATUS_OK;
}

Status csv_columns_read(CsvColumns *columns, Window *window, const CsvLayout *layout,
                        Spelling *spelling, Error *error) {
    CsvRow header = {0};
    if (layout->has_header) {
        Slice rest = window_sample(window);
        csv_row_take(&header, &rest, layout->dialect);
        Slice text = window_recode(window, window_take(window, header.size_bytes));
        csv_row_take(&header, &text, layout->dialect);
    }
    /* More cells than headings are damage, unless the header itself leaves room for them. */
    columns->count = layout->has_header ? header.count : layout->width;
    columns->required = layout->has_header ? header.extent : layout->width;
    if (columns->count > CSV_MAX_CELLS) {
        csv_row_free(&header);
        return error_set(error, STATUS_LIMIT, "%s has more than %d columns", window->name,
                         CSV_MAX_CELLS);
    }
    columns->items = arena_zeroed(&columns->arena, columns->count + 1, sizeof *columns->items);
    name_columns(columns, &header, spelling);
    csv_row_free(&header);

    ShortRows short_rows = window->options->short_rows;
    if (short_rows == SHORT_ROWS_GUESS &&
        short_rows_are_usual(columns, window_sample(window), layout->dialect)) {
        window_note_guess(window, "short rows filled with nulls (--short-rows)");
        short_rows = SHORT_ROWS_FILL;
    }
    columns->fills_short_rows = short_rows == SHORT_ROWS_FILL;
    for (size_t i = 0; i < columns->count; i++) {
        columns->items[i].is_text = known_kind(window, &columns->items[i]) == INPUT_KIND_TEXT;
    }
    if (mark_columns(columns, window, true, error) != STATUS_OK ||
        mark_columns(columns, window, false, error) != STATUS_OK) {
        return error->status;
    }
    type_columns(columns, window, layout->dialect);
    return STATUS_OK;
}
