#include "config/yaml_text.h"

#include <errno.h>
#include <iconv.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/logging.h"
#include "base/map.h"
#include "base/text.h"

static Status read_bytes(const char *path, size_t max_bytes, Buffer *bytes, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return error_from_errno(error, errno, "cannot open the settings file %s", path);
    }
    bytes->size = fread(buffer_reserve(bytes, max_bytes + 1), 1, max_bytes + 1, file);
    Status status = STATUS_OK;
    if (ferror(file)) {
        status = error_from_errno(error, errno, "cannot read the settings file %s", path);
    } else if (bytes->size > max_bytes) {
        status = error_set(error, STATUS_LIMIT, "the settings file %s is larger than %zu bytes",
                           path, max_bytes);
    }
    (void)fclose(file);
    return status;
}

/* NULL for UTF-8. Without a byte-order mark, YAML's first character is ASCII. */
static const char *encoding_of(Slice bytes) {
    if (bytes.size >= 2 && (memcmp(bytes.data, "\xFF\xFE", 2) == 0 || bytes.data[1] == 0)) {
        return "UTF-16LE";
    }
    if (bytes.size >= 2 && (memcmp(bytes.data, "\xFE\xFF", 2) == 0 || bytes.data[0] == 0)) {
        return "UTF-16BE";
    }
    return utf8_is_valid(bytes) ? NULL : "Windows-1252";
}

static bool convert_to_utf8(Buffer *bytes, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return false;
    }
    Buffer converted = {0};
    char *from = (char *)bytes->data;
    size_t room = 3 * bytes->size;
    char *to = (char *)buffer_reserve(&converted, room);
    bool is_converted = iconv(converter, &from, &bytes->size, &to, &room) != (size_t)-1;
    converted.size = (size_t)(to - (char *)converted.data);
    iconv_close(converter);
    buffer_free(bytes);
    *bytes = converted;
    return is_converted;
}

static void make_line_ends_plain(Buffer *bytes) {
    size_t size = 0;
    size_t start = bytes->size >= 3 && memcmp(bytes->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (size_t i = start; i < bytes->size; i++) {
        if (bytes->data[i] != '\r') {
            bytes->data[size++] = bytes->data[i];
        } else if (i + 1 == bytes->size || bytes->data[i + 1] != '\n') {
            bytes->data[size++] = '\n';
        }
    }
    bytes->size = size;
}

/* Text pasted from a page or a chat brings code fences, which become comments, and no-break spaces,
 * which become plain ones where YAML wants those: in the indentation and after a key. */
static Slice without_paste_marks(uint8_t *text, size_t size) {
    size_t kept = 0;
    enum { IN_INDENTATION, IN_KEY, AFTER_KEY, IN_VALUE } place = IN_INDENTATION;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = text[i];
        if (byte == '`' && (kept == 0 || text[kept - 1] == '\n')) {
            byte = '#';
        } else if ((place == IN_INDENTATION || place == AFTER_KEY) && size - i >= 2 &&
                   memcmp(text + i, "\xC2\xA0", 2) == 0) {
            byte = ' ';
            i++;
        }
        if (byte == '\n') {
            place = IN_INDENTATION;
        } else if (place == IN_INDENTATION && byte != ' ' && byte != '-') {
            place = IN_KEY;
        } else if (place == IN_KEY && byte == ':') {
            place = AFTER_KEY;
        } else if (place == AFTER_KEY && byte != ' ') {
            place = IN_VALUE;
        }
        text[kept++] = byte;
    }
    return slice_of(text, kept);
}

static Status read_text(const char *path, size_t max_bytes, Arena *arena, Slice *text,
                        Error *error) {
    Buffer bytes = {0};
    Status status = read_bytes(path, max_bytes, &bytes, error);
    const char *encoding = status == STATUS_OK ? encoding_of(buffer_slice(&bytes)) : NULL;
    if (encoding != NULL && !convert_to_utf8(&bytes, encoding)) {
        error_set(error, STATUS_USAGE, "the settings file %s is not text", path);
        status = error_hint(error, "save it as UTF-8");
    } else if (encoding != NULL && encoding[0] == 'W') {
        logging_write(LOG_LEVEL_WARNING, "config", "%s is not UTF-8; reading it as %s", path,
                      encoding);
    }
    if (status == STATUS_OK) {
        make_line_ends_plain(&bytes);
        Slice plain = without_paste_marks(bytes.data, bytes.size);
        *text = slice_of(arena_copy(arena, plain), plain.size);
    } else {
        status = error->status = STATUS_USAGE;
    }
    buffer_free(&bytes);
    return status;
}

/* Each environment, and each reload, reads the file anew. A pipe would be empty by then, and pass
 * for a file with no settings, so its text is kept. */
Status yaml_text_read(const char *path, size_t max_bytes, Arena *arena, Slice *text, Error *error) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static Arena kept;
    static Map texts;
    struct stat facts;
    if (stat(path, &facts) != 0 || S_ISREG(facts.st_mode)) {
        return read_text(path, max_bytes, arena, text, error);
    }
    pthread_mutex_lock(&mutex);
    Slice *known = map_get(&texts, slice_of_string(path));
    if (known == NULL && read_text(path, max_bytes, &kept, text, error) == STATUS_OK) {
        known = arena_zeroed(&kept, 1, sizeof *known);
        *known = *text;
        map_put(&texts, slice_of_string(arena_string(&kept, path)), known);
    }
    pthread_mutex_unlock(&mutex);
    if (known == NULL) {
        return error->status;
    }
    *text = *known;
    return STATUS_OK;
}

Slice yaml_text_line(Slice text, size_t line) {
    size_t start = 0;
    for (; start < text.size && line > 1; start++) {
        line -= text.data[start] == '\n';
    }
    size_t end = start;
    while (end < text.size && text.data[end] != '\n') {
        end++;
    }
    return slice_of(text.data + start, end - start);
}

size_t yaml_text_line_at(Slice text, size_t position) {
    size_t line = 1;
    for (size_t i = 0; i < position && i < text.size; i++) {
        line += text.data[i] == '\n';
    }
    return line;
}
