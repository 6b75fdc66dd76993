#include <stdio.h>
#include <stdlib.h>

#include "app/http/api_handlers.h"
#include "app/service/table_rows.h"
#include "base/map.h"
#include "base/text.h"

enum { USUAL_REJECTS = 100, MAX_KINDS = 200 };
#define OTHER_REASONS "(other reasons)"
#define ELLIPSIS "\xe2\x80\xa6"

typedef struct {
    const char *reason;
    const char *example;
    int64_t count;
    int64_t last_us;
} Kind;

typedef struct {
    ApiCall *call;
    Table table;
    Buffer kind_text;
    /* For listing. */
    const char *wanted_reason;
    int64_t skip_count;
    RowSink sink;
    /* For counting. */
    Map kinds_by_reason;
    Kind kinds[MAX_KINDS + 1];
    size_t kind_count;
} RejectWalk;

/* Numbers and times that stand alone, outside quotes, become an ellipsis. */
static void append_without_numbers(Buffer *out, const char *text) {
    bool is_quoted = false;
    for (const char *at = text; *at != '\0';) {
        if (!is_quoted && is_digit((uint8_t)*at) && at > text && (at[-1] == ' ' || at[-1] == ':')) {
            size_t size = strspn(at, "0123456789-:.TZ");
            at += size - (at[size - 1] == ':');
            buffer_append_string(out, ELLIPSIS);
        } else {
            is_quoted ^= *at == '"';
            buffer_append_byte(out, (uint8_t)*at++);
        }
    }
}

/* A reason without what differs from record to record. A rule's stays as it was written. */
static Slice kind_of(RejectWalk *walk, const Reject *reject) {
    const TableDefinition *definition = &walk->table.definition;
    for (size_t i = 0; i < definition->reject_rule_count; i++) {
        if (slice_is(reject->reason, definition->reject_rules[i].reason)) {
            return reject->reason;
        }
    }
    char reason[ERROR_MESSAGE_BYTES];
    (void)snprintf(reason, sizeof reason, "%.*s", SLICE_PRINTF(reject->reason));
    const char *value = strstr(reason, "\" is ");
    const char *after = NULL;
    for (const char *at = value; at != NULL && (at = strstr(at + 1, ", which ")) != NULL;) {
        after = at;
    }
    walk->kind_text.size = 0;
    if (after != NULL) {
        buffer_append_format(&walk->kind_text, "%.*s\" is " ELLIPSIS "%s", (int)(value - reason),
                             reason, after);
    } else {
        append_without_numbers(&walk->kind_text, reason);
    }
    return slice_of_string(buffer_string(&walk->kind_text));
}

/* The newest flush's first. */
static Status walk_rejects(RejectWalk *walk, RejectVisitor visit, Error *error) {
    ApiCall *call = walk->call;
    ArchiveContext context;
    RejectFileList files;
    if (api_read_timeout(call, &call->timeout_us, error) != STATUS_OK ||
        api_table(call, &context, &walk->table, error) != STATUS_OK ||
        catalog_load_reject_files(context.catalog, walk->table.id, call->arena, &files, error) !=
            STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    for (size_t i = files.count; i-- > 0 && status == STATUS_OK;) {
        status = reject_file_read(context.store, &files.items[i], visit, walk, error);
    }
    buffer_free(&walk->kind_text);
    return status;
}

static Status list_reject(void *context, const Reject *reject, Error *error) {
    RejectWalk *walk = context;
    bool is_wanted = walk->wanted_reason == NULL || slice_is(reject->reason, walk->wanted_reason) ||
                     slice_is(kind_of(walk, reject), walk->wanted_reason);
    return is_wanted && walk->skip_count-- <= 0 ? reject_row_put(&walk->sink, reject, error)
                                                : api_check_cancelled(walk->call, error);
}

Status api_get_rejects(ApiCall *call, Error *error) {
    RejectWalk walk = {.call = call,
                       .wanted_reason = api_text(call, "reason"),
                       .sink = answer_list(&call->answer, "rejects", reject_columns)};
    if (api_limit_rows(call, USUAL_REJECTS, error) != STATUS_OK ||
        api_integer(call, "skip", 0, INT64_MAX, &walk.skip_count, error) != STATUS_OK) {
        return error->status;
    }
    return answer_end_list(&call->answer, walk_rejects(&walk, list_reject, error));
}

static Status count_reject(void *context, const Reject *reject, Error *error) {
    RejectWalk *walk = context;
    Slice reason = kind_of(walk, reject);
    Kind *kind = map_get(&walk->kinds_by_reason, reason);
    if (kind == NULL && walk->kind_count >= MAX_KINDS) {
        reason = slice_of_string(OTHER_REASONS);
        kind = map_get(&walk->kinds_by_reason, reason);
    }
    if (kind == NULL) {
        kind = &walk->kinds[walk->kind_count++];
        *kind = (Kind){.reason = arena_copy(walk->call->arena, reason),
                       .example = arena_copy(walk->call->arena, reject->reason)};
        map_put(&walk->kinds_by_reason, reason, kind);
    }
    kind->count++;
    kind->last_us = MAX_OF(kind->last_us, reject->time_us);
    return api_check_cancelled(walk->call, error);
}

static int compare_commonest_first(const void *a, const void *b) {
    const Kind *left = a;
    const Kind *right = b;
    return left->count != right->count ? (left->count < right->count) - (left->count > right->count)
                                       : strcmp(left->reason, right->reason);
}

Status api_get_reject_reasons(ApiCall *call, Error *error) {
    static const char *const names[] = {"reason", "count", "last_time", "example"};
    RejectWalk walk = {.call = call};
    Status status = walk_rejects(&walk, count_reject, error);
    map_free(&walk.kinds_by_reason);
    qsort(walk.kinds, walk.kind_count, sizeof *walk.kinds, compare_commonest_first);
    RowSink sink = answer_list(&call->answer, "reasons", (Columns){names, COUNT_OF(names)});
    for (const Kind *kind = walk.kinds; kind < walk.kinds + walk.kind_count && status == STATUS_OK;
         kind++) {
        Cell cells[] = {cell_string(kind->reason), cell_integer(kind->count),
                        cell_instant(kind->last_us), cell_string(kind->example)};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}
