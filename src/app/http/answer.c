#include "app/http/answer.h"

#include <inttypes.h>

#include "base/text.h"

#define MAX_EXACT_IN_DOUBLE ((INT64_C(1) << 53) - 1)

static void begin_member(Answer *answer) {
    buffer_append_string(&answer->reply.body, answer->is_in_list    ? "],"
                                              : answer->has_members ? ","
                                                                    : "{");
    answer->is_in_list = false;
    answer->has_members = true;
}

static void append_member(Answer *answer, const char *name, Cell value) {
    Buffer *body = &answer->reply.body;
    if (answer->quotes_big_integers && value.kind == CELL_INTEGER &&
        (value.integer > MAX_EXACT_IN_DOUBLE || value.integer < -MAX_EXACT_IN_DOUBLE)) {
        text_append_json(body, slice_of_string(name));
        buffer_append_format(body, ":\"%" PRId64 "\"", value.integer);
    } else {
        cell_append_json(body, name, value);
    }
}

void answer_add(Answer *answer, const char *name, Cell value) {
    begin_member(answer);
    append_member(answer, name, value);
}

static Status take_members(void *context, const Cell *cells, Error *error) {
    (void)error;
    Answer *answer = context;
    for (size_t i = 0; i < answer->columns.count; i++) {
        answer_add(answer, answer->columns.names[i], cells[i]);
    }
    return STATUS_OK;
}

RowSink answer_members(Answer *answer, Columns columns) {
    answer->columns = columns;
    return (RowSink){take_members, answer};
}

void answer_add_report(Answer *answer, const Report *report) {
    for (size_t i = 0; i < report->page.fact_count; i++) {
        answer_add(answer, report->page.fact_names[i], report->page.facts[i]);
    }
    for (size_t i = 0; i < report->section_count; i++) {
        answer_add(answer, report->sections[i].name,
                   section_json(&report->sections[i], report->page.arena));
    }
}

static void append_row(Answer *answer, const Cell *cells) {
    Buffer *body = &answer->reply.body;
    if (answer->is_csv) {
        cells_append_csv(body, cells, answer->columns.count, false);
        buffer_append_byte(body, '\n');
        return;
    }
    buffer_append_string(body, answer->row_count > 0 ? ",{" : "{");
    for (size_t i = 0; i < answer->columns.count; i++) {
        if (i > 0) {
            buffer_append_byte(body, ',');
        }
        append_member(answer, answer->columns.names[i], cells[i]);
    }
    buffer_append_byte(body, '}');
}

/* The least that the row will take, known before a huge one is escaped. */
static size_t least_row_bytes(const Answer *answer, const Cell *cells) {
    size_t size_bytes = 0;
    for (const Cell *cell = cells; cell < cells + answer->columns.count; cell++) {
        size_bytes += cell_has_bytes(cell) ? cell->text.size : 0;
    }
    return size_bytes;
}

static Status take_row(void *context, const Cell *cells, Error *error) {
    Answer *answer = context;
    answer->is_truncated |=
        (answer->max_rows > 0 && answer->row_count == answer->max_rows) ||
        answer->reply.body.size + least_row_bytes(answer, cells) > ANSWER_MAX_BYTES;
    if (answer->is_truncated) {
        error_set(error, STATUS_END, "the answer is larger than %zu MiB", ANSWER_MAX_BYTES / MIB);
        error_hint(error, "ask for less, or use the command line, which has no such limit");
        return STATUS_END;
    }
    append_row(answer, cells);
    answer->row_count++;
    return STATUS_OK;
}

RowSink answer_list(Answer *answer, const char *name, Columns columns) {
    Buffer *body = &answer->reply.body;
    answer->columns = columns;
    answer->row_count = 0;
    if (answer->is_csv) {
        answer->reply.content_type = "text/csv; charset=utf-8";
        columns_append_csv(body, columns, false);
        buffer_append_byte(body, '\n');
    } else {
        begin_member(answer);
        buffer_append_format(body, "\"%s\":[", name);
        answer->is_in_list = true;
    }
    return (RowSink){take_row, answer};
}

Status answer_end_list(Answer *answer, Status status) {
    answer_add(answer, "truncated", cell_bool(answer->is_truncated));
    return status == STATUS_END ? STATUS_OK : status;
}

HttpReply answer_finish(Answer *answer, HttpCode code, const Error *failure) {
    HttpReply *reply = &answer->reply;
    if (failure != NULL && !answer->outlasts_failure) {
        http_reply_free(reply);
        return http_error_reply(code, failure);
    }
    if (failure != NULL) {
        begin_member(answer);
        http_append_error(&reply->body, code, failure);
    }
    if (answer->has_members) {
        buffer_append_string(&reply->body, answer->is_in_list ? "]}\n" : "}\n");
    }
    reply->code = code;
    return *reply;
}
