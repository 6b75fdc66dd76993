#include "format/input/input.h"

#include <stdlib.h>

#include "format/input/csv_reader.h"
#include "format/input/json_reader.h"

enum { SNIFFED_LINES = 200, TITLE_LINES = 5 };

struct Input {
    InputOptions options;
    InputFormat format;
    Window window;
    Spelling spelling;
    JsonReader json;
    CsvReader csv;
    Buffer guesses;
};

/* Whether at least half of the first lines each look like one object. */
static bool has_object_lines(Slice sample) {
    size_t lines = 0;
    size_t objects = 0;
    while (sample.size > 0 && lines < SNIFFED_LINES) {
        Slice line = trim_blanks(split_line(&sample));
        lines += line.size > 0;
        objects += line.size > 1 && line.data[0] == '{' && line.data[line.size - 1] == '}';
    }
    return objects > 0 && objects * 2 >= lines;
}

static bool has_document_below_title(Slice sample) {
    for (size_t lines = 0; lines < TITLE_LINES && sample.size > 0; lines++) {
        Slice line = trim_blanks(split_line(&sample));
        if (slice_is(line, "[") || slice_is(line, "{") ||
            (line.size > 2 && memcmp(line.data, "[{\"", 3) == 0)) {
            return true;
        }
    }
    return false;
}

static bool is_named_as_table(const char *name) {
    return strcasestr(name, ".csv") != NULL || strcasestr(name, ".tsv") != NULL;
}

static InputFormat guess_json_format(const Window *window) {
    Slice start = trim_blanks(window_view(window));
    if (start.size == 0) {
        return INPUT_FORMAT_JSON_LINES;
    }
    Slice second = trim_blanks(slice_of(start.data + 1, start.size - 1));
    uint8_t next = second.size > 0 ? second.data[0] : 0;
    if (window->options->records_field != NULL ||
        (start.data[0] == '[' && (next == 0 || strchr("{[]\"", next) != NULL))) {
        return INPUT_FORMAT_JSON;
    }
    bool is_object = start.data[0] == 0x1e ||
                     (start.data[0] == '{' && (next == 0 || next == '"' || next == '}'));
    if (is_object &&
        memmem(start.data, start.size, "\"features\"", strlen("\"features\"")) != NULL) {
        return INPUT_FORMAT_JSON;
    }
    if (has_object_lines(window_sample(window))) {
        return INPUT_FORMAT_JSON_LINES;
    }
    return is_object || (!is_named_as_table(window->name) && has_document_below_title(start))
               ? INPUT_FORMAT_JSON
               : INPUT_FORMAT_GUESS;
}

static Status start_reading(Input *input, Error *error) {
    Window *window = &input->window;
    const InputOptions *options = &input->options;
    spelling_start(&input->spelling, window);
    input->format = options->format;
    if (input->format == INPUT_FORMAT_GUESS) {
        input->format = options->delimiter != 0 ? INPUT_FORMAT_CSV : guess_json_format(window);
    }
    if (input->format == INPUT_FORMAT_GUESS || input->format == INPUT_FORMAT_CSV) {
        CsvLayout layout = csv_layout_guess(window_sample(window), options);
        if (input->format == INPUT_FORMAT_CSV || layout.is_table ||
            is_named_as_table(window->name)) {
            input->format = INPUT_FORMAT_CSV;
            return csv_reader_open(&input->csv, window, &layout, &input->spelling, error);
        }
        window_note_guess(window,
                          "JSON Lines, though it does not start like them (--input-format)");
        input->format = INPUT_FORMAT_JSON_LINES;
    }
    input->json =
        (JsonReader){.window = window, .is_by_line = input->format == INPUT_FORMAT_JSON_LINES};
    return STATUS_OK;
}

Status input_open(int descriptor, const char *name, const InputOptions *options, Input **input,
                  Error *error) {
    Input *opened = memory_zeroed(1, sizeof *opened);
    opened->options = *options;
    if (window_open(&opened->window, descriptor, name, &opened->options, error) != STATUS_OK ||
        start_reading(opened, error) != STATUS_OK) {
        input_close(opened);
        return error->status;
    }
    *input = opened;
    return STATUS_OK;
}

void input_close(Input *input) {
    if (input == NULL) {
        return;
    }
    csv_reader_close(&input->csv);
    json_reader_close(&input->json);
    spelling_free(&input->spelling);
    window_close(&input->window);
    buffer_free(&input->guesses);
    free(input);
}

static bool read_record(Input *input, InputRecord *record) {
    if (input->format == INPUT_FORMAT_RAW) {
        return window_take_line(&input->window, record);
    }
    if (input->format == INPUT_FORMAT_CSV) {
        return csv_reader_next(&input->csv, record);
    }
    if (!json_reader_next(&input->json, record)) {
        return false;
    }
    if (record->problem == NULL) {
        record->value = spelling_of_record(&input->spelling, record->value);
    }
    return true;
}

Status input_next(Input *input, InputRecord *record, Error *error) {
    Window *window = &input->window;
    /* After an interruption or a read error, a record that seems broken may only be unfinished. */
    if (read_record(input, record) &&
        (record->problem == NULL ||
         (window->ended != STATUS_CANCELLED && window->ended != STATUS_IO))) {
        if (record->value.size > input->options.max_record_bytes) {
            window_set_too_large(window, record);
        }
        return STATUS_OK;
    }
    if (window->ended != STATUS_END) {
        *error = window->failure;
    }
    return window->ended;
}

const char *input_take_guesses(Input *input) {
    if (input->window.guesses.size == 0) {
        return NULL;
    }
    input->guesses.size = 0;
    buffer_append_slice(&input->guesses, buffer_slice(&input->window.guesses));
    input->window.guesses.size = 0;
    return buffer_string(&input->guesses);
}

uint64_t input_bytes_read(const Input *input) {
    return input_source_bytes_read(input->window.source);
}
