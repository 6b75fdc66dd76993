#include "app/cli/input_flags.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/terminal.h"
#include "base/checksum.h"
#include "base/file.h"

static Status read_form(const Invocation *call, InputOptions *options, Error *error) {
    static const char *const NAMES[] = {"jsonl", "json", "csv", "tsv"};
    static const InputFormat FORMATS[] = {INPUT_FORMAT_JSON_LINES, INPUT_FORMAT_JSON,
                                          INPUT_FORMAT_CSV, INPUT_FORMAT_CSV, INPUT_FORMAT_GUESS};
    size_t form = COUNT_OF(NAMES);
    if (flag_choice(call, "--input-format", NAMES, COUNT_OF(NAMES), &form, error) != STATUS_OK) {
        return error->status;
    }
    options->format = FORMATS[form];
    const char *delimiter = flag_value(call, "--delimiter");
    if (delimiter == NULL) {
        options->delimiter = form < COUNT_OF(NAMES) && strcmp(NAMES[form], "tsv") == 0 ? '\t' : 0;
    } else if (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0) {
        options->delimiter = '\t';
    } else if (strlen(delimiter) == 1 && strchr("\"\r\n", delimiter[0]) == NULL) {
        options->delimiter = (uint8_t)delimiter[0];
    } else {
        error_set(error, STATUS_USAGE, "--delimiter: \"%s\" cannot separate cells", delimiter);
        return error_hint(error, "give one ASCII character, as in --delimiter ';', or tab");
    }
    return STATUS_OK;
}

uint64_t input_flags_hash(const Invocation *call) {
    static const Flag FLAGS[] = {INPUT_FLAGS};
    uint64_t sum = 0;
    for (const Flag *flag = FLAGS; flag < FLAGS + COUNT_OF(FLAGS); flag++) {
        FlagValues values = flag_values(call, flag->name);
        for (size_t i = 0; i < values.count; i++) {
            sum += checksum_xxh3(
                slice_of_string(arena_format(call->arena, "%s=%s", flag->name, values.items[i])));
        }
    }
    return sum;
}

Status input_flags_read(const Invocation *call, InputOptions *options, Error *error) {
    static const char *const MARKS[] = {"point", "comma", ".", ","};
    static const char *const SHORT_ROWS[] = {"reject", "fill"};
    static const char *const QUOTES[] = {"double", "none"};
    FlagValues text = flag_values(call, "--text");
    FlagValues numbers = flag_values(call, "--number");
    *options = (InputOptions){.encoding = flag_value(call, "--encoding"),
                              .records_field = flag_value(call, "--records"),
                              .text_columns = {text.items, text.count},
                              .number_columns = {numbers.items, numbers.count},
                              .max_record_bytes = ARCHIVE_MAX_RECORD_BYTES};
    size_t quotes = 0;
    size_t mark = 0;
    size_t short_rows = 0;
    if (read_form(call, options, error) != STATUS_OK ||
        flag_choice(call, "--quotes", QUOTES, COUNT_OF(QUOTES), &quotes, error) != STATUS_OK ||
        flag_choice(call, "--decimal", MARKS, COUNT_OF(MARKS), &mark, error) != STATUS_OK ||
        flag_choice(call, "--short-rows", SHORT_ROWS, COUNT_OF(SHORT_ROWS), &short_rows, error) !=
            STATUS_OK ||
        flag_integer(call, "--header-line", 0, INT32_MAX, &options->header_line, error) !=
            STATUS_OK) {
        return error->status;
    }
    options->has_no_quoting = quotes == 1;
    if (flag_is_set(call, "--decimal")) {
        options->decimal_mark = mark % 2 == 0 ? '.' : ',';
    }
    if (flag_is_set(call, "--short-rows")) {
        options->short_rows = short_rows == 0 ? SHORT_ROWS_REJECT : SHORT_ROWS_FILL;
    }
    if (flag_is_set(call, "--header-line") && options->header_line == 0) {
        options->header_line = INPUT_NO_HEADER;
    }
    return STATUS_OK;
}

Status input_file_open(const char *path, InputFile *file, Error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    *file = (InputFile){.name = is_stdin ? "stdin" : path};
    file->descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    int code = file->descriptor < 0 || fstat(file->descriptor, &facts) != 0 ? errno
               : S_ISDIR(facts.st_mode)                                     ? EISDIR
                                                                            : 0;
    if (code != 0) {
        input_file_close(file);
        return error_from_errno(error, code, "cannot read %s", file->name);
    }
    file->can_rewind = S_ISREG(facts.st_mode) && lseek(file->descriptor, 0, SEEK_CUR) == 0;
    file->size_bytes = file->can_rewind ? facts.st_size : 0;
    if (isatty(file->descriptor)) {
        terminal_note("reading %s; end it with Ctrl-D", file->name);
    }
    return STATUS_OK;
}

void input_file_close(InputFile *file) {
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    file->descriptor = -1;
}

Status input_file_spool(InputFile *file, Error *error) {
    File copy;
    if (file_open_temporary(&copy, error) != STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    uint8_t chunk[64 * KIB];
    file->size_bytes = 0;
    for (ssize_t size;
         status == STATUS_OK && (size = read(file->descriptor, chunk, sizeof chunk)) != 0;
         file->size_bytes += size) {
        status = size < 0 ? error_from_errno(error, errno, "cannot read %s", file->name)
                          : file_write_at(&copy, (uint64_t)file->size_bytes,
                                          slice_of(chunk, (size_t)size), error);
    }
    input_file_close(file);
    file->descriptor = copy.descriptor;
    file->can_rewind = true;
    free(copy.path);
    return status;
}

void input_file_rewind(const InputFile *file) {
    off_t position = lseek(file->descriptor, 0, SEEK_SET);
    ASSERT(position == 0);
}

void input_tell_guesses(Input *input, const char *name) {
    const char *guesses = input_take_guesses(input);
    if (guesses != NULL) {
        terminal_note("%s: guessed %s", name, guesses);
    }
}
