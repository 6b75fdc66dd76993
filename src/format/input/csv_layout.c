#include "format/input/csv_layout.h"

#include "base/instant_parse.h"
#include "base/text.h"
#include "format/input/csv_value.h"
#include "format/input/window.h"

enum { SURVEY_ROWS = 200, TITLE_MAX_ROWS = 50 };

typedef struct {
    size_t start_bytes;
    size_t count;
    size_t filled;
    size_t extent;
    size_t numbers;
    bool has_measurement; /* a time or a fraction, which no heading is */
    bool is_comment;
    bool precedes_gap;
} RowShape;

/* The first rows that are not blank, as one delimiter splits them. */
typedef struct {
    RowShape rows[SURVEY_ROWS];
    size_t count;
    size_t width;
    size_t rows_of_width;
    size_t extent; /* the largest among the rows of that width */
    size_t header;
} Survey;

static RowShape shape_of(const CsvRow *row, Buffer *scratch) {
    RowShape shape = {.count = row->count, .filled = row->filled, .extent = row->extent};
    shape.is_comment = row->cells[0].text.size > 0 && row->cells[0].text.data[0] == '#';
    for (size_t i = 0; i < row->extent; i++) {
        Slice text = trim_blanks(row->cells[i].text);
        int64_t instant_us;
        scratch->size = 0;
        if (csv_append_number(scratch, text, (NumberStyle){'.', false}) ||
            csv_append_number(scratch, text, (NumberStyle){',', false})) {
            shape.numbers++;
            shape.has_measurement |= memchr(scratch->data, '.', scratch->size) != NULL ||
                                     scratch->size >= strlen("1700000000");
        } else if (text.size > strlen("2025-01-15")) {
            shape.has_measurement |= instant_parse(NULL, text, &instant_us) != INSTANT_INVALID;
        }
    }
    return shape;
}

static void find_width(Survey *survey) {
    for (size_t i = 0; i < survey->count; i++) {
        size_t width = survey->rows[i].count;
        size_t rows = 0;
        size_t extent = 0;
        for (size_t j = 0; j < survey->count; j++) {
            if (survey->rows[j].count == width) {
                rows++;
                extent = MAX_OF(extent, survey->rows[j].extent);
            }
        }
        /* Titles and notes have one cell, and may outnumber the rows of a short file. */
        bool beats_titles = survey->width == 1 && rows > 1 && rows * 10 > survey->count;
        if (survey->width == 0 || beats_titles || (width > 1 && rows >= survey->rows_of_width)) {
            survey->width = width;
            survey->rows_of_width = rows;
            survey->extent = extent;
        }
    }
}

static bool is_title(const Survey *survey, size_t position) {
    const RowShape *row = &survey->rows[position];
    const RowShape *next = row + 1;
    if (position + 1 == survey->count) {
        return false;
    }
    if (row->count != survey->width && (row->is_comment || row->precedes_gap)) {
        return true;
    }
    bool next_is_headings = next->count == survey->width && next->filled >= survey->extent &&
                            next->numbers == 0 && !next->has_measurement;
    if (next_is_headings && position + 2 < survey->count &&
        (row->count != survey->width || row->precedes_gap || row->filled < next->filled ||
         row->has_measurement) &&
        (next[1].numbers > 0 || next[1].has_measurement) &&
        row->numbers < MAX_OF(next[1].numbers, 1)) {
        return true;
    }
    return row->extent < survey->extent && row->filled * 2 <= survey->extent;
}

static void survey_rows(Survey *survey, Slice sample, size_t start_bytes, CsvDialect dialect) {
    *survey = (Survey){0};
    CsvRow row = {0};
    Buffer scratch = {0};
    Slice rest = slice_of(sample.data + start_bytes, sample.size - start_bytes);
    while (rest.size > 0 && survey->count < SURVEY_ROWS) {
        size_t row_start = sample.size - rest.size;
        csv_row_take(&row, &rest, dialect);
        if (row.filled > 0) {
            survey->rows[survey->count] = shape_of(&row, &scratch);
            survey->rows[survey->count++].start_bytes = row_start;
        } else if (survey->count > 0) {
            survey->rows[survey->count - 1].precedes_gap = true;
        }
    }
    csv_row_free(&row);
    buffer_free(&scratch);
    find_width(survey);
    while (survey->header < survey->count && is_title(survey, survey->header)) {
        if (++survey->header == TITLE_MAX_ROWS) {
            survey->header = 0;
            break;
        }
    }
}

static bool looks_like_data(const RowShape *row) {
    return row->has_measurement || (row->filled > 0 && row->numbers == row->filled);
}

/* Decimal commas split rows evenly too, but leave no row of headings. */
static size_t survey_score(const Survey *survey) {
    if (survey->width < 2) {
        return 0;
    }
    const RowShape *header = &survey->rows[survey->header];
    bool has_headings = header->numbers == 0 && !header->has_measurement && header->count > 1;
    return survey->rows_of_width * (has_headings ? 2 : 1);
}

/* Excel's first line "sep=;". */
static uint8_t take_declared_delimiter(Slice *text) {
    Slice rest = *text;
    Slice line = split_line(&rest);
    size_t at = line.size > 0 && line.data[0] == '"';
    if (line.size < at + 5 ||
        !text_equal_ignoring_case(slice_of(line.data + at, 4), slice_of_string("sep="))) {
        return 0;
    }
    *text = rest;
    return line.data[at + 4];
}

CsvLayout csv_layout_guess(Slice sample, const InputOptions *options) {
    Slice rest = sample;
    uint8_t declared = take_declared_delimiter(&rest);
    uint8_t given = options->delimiter != 0 ? options->delimiter : declared;
    if (options->header_line > 0) {
        rest = sample;
        for (int64_t line = 1; line < options->header_line && rest.size > 0; line++) {
            split_line(&rest);
        }
    }
    size_t start_bytes = sample.size - rest.size;
    CsvLayout layout = {.dialect = {given != 0 ? given : ',', !options->has_no_quoting}};
    Survey survey;
    size_t best_score = 0;
    for (const char *candidate = "\t;,|"; given == 0 && *candidate != '\0'; candidate++) {
        CsvDialect tried = {(uint8_t)*candidate, layout.dialect.has_quoting};
        survey_rows(&survey, sample, start_bytes, tried);
        if (survey_score(&survey) > best_score) {
            best_score = survey_score(&survey);
            layout.dialect = tried;
        }
    }
    survey_rows(&survey, sample, start_bytes, layout.dialect);
    const RowShape *first = &survey.rows[options->header_line == 0 ? survey.header : 0];
    layout.is_table = given != 0 || survey.width > 1;
    layout.has_header =
        options->header_line == 0 ? !looks_like_data(first) : options->header_line > 0;
    layout.start_bytes = survey.count > 0 ? first->start_bytes : sample.size;
    layout.width = survey.width;
    return layout;
}
