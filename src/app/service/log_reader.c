#include "app/service/log_reader.h"

#include <stdlib.h>

#include "base/instant.h"
#include "jobs/maintain/dated_file.h"

/* A file, at the next of its lines that the filter lets through. */
typedef struct {
    const char *path;
    int64_t first_us;
    bool is_damaged;
    Buffer text;
    size_t position;
    Arena arena; /* of `line` */
    LogLine line;
} Cursor;

typedef struct {
    LogReader *reader;
    int64_t recent_day;
    Map recent; /* what `seen` becomes */
    Arena arena;
    Cursor *cursors;
    size_t count;
    size_t capacity;
} Pass;

static bool passes(const LogFilter *filter, const LogEntry *entry) {
    return entry->time_us >= filter->since_us && entry->time_us < filter->until_us &&
           entry->level >= filter->min_level && entry->level <= filter->max_level &&
           (filter->component == NULL || strcmp(entry->component, filter->component) == 0) &&
           (filter->text == NULL || strcasestr(entry->message, filter->text) != NULL);
}

static void note_damage(Cursor *cursor, const Error *error) {
    if (!cursor->is_damaged) {
        logging_write(LOG_LEVEL_WARNING, "logs", "%s: %s", cursor->path, error->message);
    }
    cursor->is_damaged = true;
}

static void cursor_close(Cursor *cursor) {
    buffer_free(&cursor->text);
    arena_free(&cursor->arena);
    *cursor = (Cursor){
        .path = cursor->path, .first_us = cursor->first_us, .is_damaged = cursor->is_damaged};
}

/* STATUS_END, having closed the cursor, after the last line. */
static Status cursor_advance(Cursor *cursor, const LogFilter *filter, Error *error) {
    while (cursor->position < cursor->text.size) {
        Slice text =
            slice_of(cursor->text.data + cursor->position, cursor->text.size - cursor->position);
        const uint8_t *end = memchr(text.data, '\n', text.size);
        text = end == NULL ? text : slice_between(text.data, end);
        cursor->position += text.size + 1;
        arena_free(&cursor->arena);
        Status status = log_line_parse(text, &cursor->arena, &cursor->line, error);
        if (status == STATUS_CORRUPT) {
            note_damage(cursor, error);
        } else if (status != STATUS_OK) {
            return error_prefix(error, "%s", cursor->path);
        } else if (passes(filter, &cursor->line.entry)) {
            return STATUS_OK;
        }
    }
    cursor_close(cursor);
    return STATUS_END;
}

/* A file that a vacuum has just deleted has no lines. */
static Status cursor_open(Cursor *cursor, const LogReader *reader, Error *error) {
    Status status =
        store_get(reader->store, cursor->path, LOG_FILE_MAX_BYTES, &cursor->text, error);
    if (status == STATUS_LIMIT) {
        note_damage(cursor, error);
        cursor->text.size = 0;
    } else if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    return cursor_advance(cursor, &reader->filter, error);
}

static Status consider(void *context, const StoreEntry *entry, Error *error) {
    Pass *pass = context;
    const LogReader *reader = pass->reader;
    Slice path = slice_of_string(entry->path);
    DatedFile file;
    if (!dated_file_parse(entry, 2, &file) || file.final_path_size != path.size ||
        file.day < instant_day(reader->filter.since_us) ||
        file.day > instant_day(reader->filter.until_us)) {
        return STATUS_OK;
    }
    if (file.day >= pass->recent_day) {
        map_put(&pass->recent, path, pass->reader);
    }
    if (map_get(&reader->seen, path) != NULL) {
        return STATUS_OK;
    }
    Cursor cursor = {.path = entry->path};
    Status status = cursor_open(&cursor, reader, error);
    cursor.first_us = cursor.line.entry.time_us;
    cursor_close(&cursor);
    if (status == STATUS_OK) {
        cursor.path = arena_copy(&pass->arena, path);
        pass->cursors = arena_grow(&pass->arena, pass->cursors, &pass->capacity, pass->count + 1,
                                   sizeof cursor);
        pass->cursors[pass->count++] = cursor;
    }
    return status == STATUS_END ? STATUS_OK : status;
}

static Status list_files(Pass *pass, Error *error) {
    const LogReader *reader = pass->reader;
    if (!reader->has_read) {
        return store_list(reader->store, LOG_FOLDER, consider, pass, error);
    }
    Status status = STATUS_OK;
    for (int64_t day = pass->recent_day; day <= pass->recent_day + 1 && status == STATUS_OK;
         day++) {
        status = store_list(reader->store,
                            arena_format(&pass->arena, LOG_FOLDER "/%s", day_text(day).text),
                            consider, pass, error);
    }
    return status;
}

static int compare_starts(const void *a, const void *b) {
    const Cursor *first = a;
    const Cursor *second = b;
    return first->first_us != second->first_us ? (first->first_us > second->first_us ? 1 : -1)
                                               : strcmp(first->path, second->path);
}

/* The cursors before `done` have ended, those before `opened` are open, and the rest wait their
 * turn. */
static Status merge_files(Pass *pass, Error *error) {
    const LogReader *reader = pass->reader;
    Cursor *done = pass->cursors;
    Cursor *opened = pass->cursors;
    Cursor *end = pass->cursors + pass->count;
    while (done < end) {
        Cursor *next = done;
        for (Cursor *each = done; each < opened; each++) {
            if (each->line.entry.time_us < next->line.entry.time_us) {
                next = each;
            }
        }
        Status status;
        if (opened < end && (done == opened || opened->first_us < next->line.entry.time_us)) {
            next = opened++;
            status = cursor_open(next, reader, error);
        } else if (reader->visit(reader->context, &next->line, error) != STATUS_OK) {
            return error->status;
        } else {
            status = cursor_advance(next, &reader->filter, error);
        }
        if (status == STATUS_END) {
            *next = *done;
            *done++ = (Cursor){0};
        } else if (status != STATUS_OK) {
            return status;
        }
    }
    return STATUS_OK;
}

Status log_reader_read(LogReader *reader, Error *error) {
    Pass pass = {.reader = reader, .recent_day = instant_day(clock_wall_us()) - 1};
    Status status = list_files(&pass, error);
    if (status == STATUS_OK && pass.count > 0) {
        qsort(pass.cursors, pass.count, sizeof *pass.cursors, compare_starts);
        status = merge_files(&pass, error);
    }
    for (size_t i = 0; i < pass.count; i++) {
        cursor_close(&pass.cursors[i]);
    }
    arena_free(&pass.arena);
    map_free(&reader->seen);
    reader->seen = pass.recent;
    reader->has_read = true;
    return status;
}

void log_reader_free(LogReader *reader) {
    map_free(&reader->seen);
}
