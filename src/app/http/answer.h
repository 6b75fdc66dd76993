/* The body of a reply from /v1 as it is built: one JSON object, or one list as CSV. It is sent only
 * when it is whole, so its status code is true of all of it. */
#pragma once

#include "app/http/message.h"
#include "app/service/report.h"

#define ANSWER_MAX_BYTES (64 * MIB)

/* A zeroed one is ready. A handler that has all of its JSON appends it to `reply.body` instead. */
typedef struct {
    HttpReply reply;
    int64_t max_rows; /* of each list; 0 for no limit */
    bool is_csv;
    bool quotes_big_integers; /* those that a double cannot hold, for JavaScript */
    bool outlasts_failure;    /* it says what was done, so an error is added to it */
    bool is_truncated;

    bool has_members;
    bool is_in_list;
    Columns columns;
    int64_t row_count;
} Answer;

void answer_add(Answer *answer, const char *name, Cell value);
/* Takes one row, whose cells become members. */
RowSink answer_members(Answer *answer, Columns columns);
void answer_add_report(Answer *answer, const Report *report);

/* Begins a list of objects, which ends at the next member. The sink gives STATUS_END for a row that
 * does not fit. */
RowSink answer_list(Answer *answer, const char *name, Columns columns);
/* For a list that may be cut short: adds "truncated", and takes STATUS_END for STATUS_OK. */
MUST_CHECK Status answer_end_list(Answer *answer, Status status);

/* `failure` is NULL if there was none. */
HttpReply answer_finish(Answer *answer, HttpCode code, const Error *failure);
