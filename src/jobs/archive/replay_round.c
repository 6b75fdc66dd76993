#include "jobs/archive/replay_round.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/new_rows.h"
#include "jobs/archive/reject_file.h"
#include "table/catalog/replays.h"

enum { MAX_FILES = 1024 };

/* What stays rejected of one input, and is not written yet. */
typedef struct {
    int64_t created_us;
    size_t first_byte; /* in the round's lines */
    SourceRange *sources;
    size_t source_count;
    size_t source_capacity;
} Remainder;

struct ReplayRound {
    const ArchiveContext *context;
    const Table *table;
    bool is_dry_run;
    size_t budget_bytes;
    ReplayTotals totals;
    Arena arena;

    Uuid judged_ids[MAX_FILES];
    size_t judged_count;
    RejectFile inputs[MAX_FILES]; /* those of them in which something changes */
    size_t input_count;
    Uuid incarnation;

    const RejectFile *file; /* in hand */
    bool has_changed;
    bool has_remainder;
    bool has_visited;

    RowBuilder *rows;
    Buffer lines;
    Remainder remainders[MAX_FILES];
    size_t remainder_count;

    FlushCommit *stages;
    Schema **schemas; /* the stages' */
    size_t stage_count;
    size_t stage_capacity;
    size_t schema_capacity;
};

Status replay_round_begin(const ArchiveContext *context, const Table *table, bool is_dry_run,
                          ReplayRound **round, Error *error) {
    Schema schema = {0};
    RowBuilder *rows = NULL;
    Status status = catalog_load_schema(context->catalog, table->id, &schema, error);
    if (status == STATUS_OK) {
        status = row_builder_new(&table->definition, &schema, &rows, error);
    }
    schema_free(&schema);
    if (status != STATUS_OK) {
        return status;
    }
    ReplayRound *made = memory_zeroed(1, sizeof *made);
    made->context = context;
    made->table = table;
    made->is_dry_run = is_dry_run;
    /* The other half is for writing, as in a flush. */
    made->budget_bytes = context->memory_bytes / 2;
    made->rows = rows;
    *round = made;
    return STATUS_OK;
}

void replay_round_free(ReplayRound *round) {
    if (round == NULL) {
        return;
    }
    for (size_t i = 0; i < round->stage_count; i++) {
        schema_free(round->schemas[i]);
    }
    row_builder_free(round->rows);
    buffer_free(&round->lines);
    arena_free(&round->arena);
    free(round);
}

static size_t used_bytes(const ReplayRound *round) {
    return row_builder_used_bytes(round->rows) + round->lines.size;
}

bool replay_round_has_room(const ReplayRound *round, const RejectFile *file) {
    return round->judged_count == 0 ||
           (round->judged_count < MAX_FILES && round->stage_count == 0 &&
            uuid_equal(file->sources[0].incarnation, round->incarnation) &&
            used_bytes(round) + file->file.size_bytes <= round->budget_bytes);
}

static Status pass(const char *point, const ReplayRound *round, Error *error) {
    return fault_check(point, round->table->definition.name, error);
}

static RejectFile *name_reject_files(ReplayRound *round) {
    RejectFile *files = arena_zeroed(&round->arena, round->remainder_count, sizeof *files);
    for (size_t i = 0; i < round->remainder_count; i++) {
        const Remainder *remainder = &round->remainders[i];
        files[i] = reject_file_new(round->table, remainder->created_us, remainder->sources,
                                   remainder->source_count, &round->arena);
    }
    return files;
}

static Status write_stage(ReplayRound *round, FlushCommit *stage, Error *error) {
    const ArchiveContext *context = round->context;
    Batch *batch = row_builder_batch(round->rows);
    Part *parts =
        new_rows_name_parts(round->rows, round->table, &round->arena, &stage->parts.count);
    RejectFile *files = name_reject_files(round);
    stage->parts.items = parts;
    stage->reject_files = files;
    stage->reject_file_count = round->remainder_count;
    if (new_rows_reserve(context->catalog, stage, &batch->schema, error) != STATUS_OK ||
        pass("replay.reserved", round, error) != STATUS_OK ||
        new_rows_write(context->store, round->table, batch, round->incarnation, parts,
                       stage->parts.count, &round->arena, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < round->remainder_count; i++) {
        size_t first = round->remainders[i].first_byte;
        size_t end = i + 1 < round->remainder_count ? round->remainders[i + 1].first_byte
                                                    : round->lines.size;
        if (reject_file_write(context->store, &files[i],
                              slice_of(round->lines.data + first, end - first),
                              error) != STATUS_OK) {
            return error->status;
        }
    }
    return pass("replay.written", round, error);
}

static bool is_empty(ReplayRound *round) {
    return row_builder_batch(round->rows)->row_count == 0 && round->remainder_count == 0;
}

/* A stage keeps its own schema: if a column widens later, the commit must fail. */
static Status make_stage(ReplayRound *round, Error *error) {
    RescueCountList rescues = new_rows_take_rescues(round->rows, &round->arena);
    FlushCommit stage = {.reservation_id = uuid_random(),
                         .table_id = round->table->id,
                         .rescues = rescues.items,
                         .rescue_count = rescues.count};
    for (size_t i = 0; i < rescues.count; i++) {
        round->totals.rescued_values += rescues.items[i].count;
    }
    if (!round->is_dry_run && write_stage(round, &stage, error) != STATUS_OK) {
        return error->status;
    }
    Batch written = row_builder_take(round->rows);
    Schema *schema = arena_zeroed(&round->arena, 1, sizeof *schema);
    *schema = schema_copy(&written.schema);
    batch_free(&written);
    stage.schema = schema;
    size_t count = round->stage_count++;
    round->stages =
        arena_grow(&round->arena, round->stages, &round->stage_capacity, count + 1, sizeof stage);
    round->schemas = arena_grow(&round->arena, round->schemas, &round->schema_capacity, count + 1,
                                sizeof(Schema *));
    round->stages[count] = stage;
    round->schemas[count] = schema;

    buffer_free(&round->lines);
    round->remainder_count = 0;
    /* Some of the file in hand is written now, so the rest must follow. */
    round->has_changed |= round->has_remainder;
    round->has_remainder = false;
    return STATUS_OK;
}

static void count_source(Remainder *remainder, const Reject *reject, Arena *arena) {
    size_t i = 0;
    while (i < remainder->source_count && remainder->sources[i].partition != reject->partition) {
        i++;
    }
    if (i == remainder->source_count) {
        remainder->sources = arena_grow(arena, remainder->sources, &remainder->source_capacity,
                                        ++remainder->source_count, sizeof *remainder->sources);
        remainder->sources[i] = (SourceRange){.incarnation = reject->incarnation,
                                              .partition = reject->partition,
                                              .first_offset = INT64_MAX};
    }
    SourceRange *source = &remainder->sources[i];
    source->first_offset = MIN_OF(source->first_offset, reject->record.offset);
    source->next_offset = MAX_OF(source->next_offset, reject->record.offset + 1);
    source->count++;
}

static Status keep_rejected(ReplayRound *round, const Reject *reject, const char *reason,
                            Error *error) {
    if (used_bytes(round) > round->budget_bytes && !is_empty(round) &&
        make_stage(round, error) != STATUS_OK) {
        return error->status;
    }
    if (!round->has_remainder) {
        round->remainders[round->remainder_count++] =
            (Remainder){.created_us = round->file->created_us, .first_byte = round->lines.size};
        round->has_remainder = true;
    }
    count_source(&round->remainders[round->remainder_count - 1], reject, &round->arena);
    reject_file_append(&round->lines, round->table, reject->incarnation, reject->partition,
                       &reject->record, reject->time_us, reason);
    round->has_changed |= !reject_has_reason(reject, reason);
    if (round->totals.still_rejected++ == 0) {
        round->totals.first_reason = text_excerpt(slice_of_string(reason));
    }
    return STATUS_OK;
}

static Status make_room(ReplayRound *round, Error *error) {
    size_t wanted_bytes = row_builder_wanted_bytes(round->rows);
    if (wanted_bytes + round->lines.size > round->budget_bytes && !is_empty(round)) {
        return make_stage(round, error);
    }
    row_builder_set_allowance(round->rows, wanted_bytes);
    return STATUS_OK;
}

/* A dry run takes it that the parts allow what its own rows do. */
static Status widen(ReplayRound *round, Error *error) {
    RowBuilder *rows = round->rows;
    if (!round->is_dry_run) {
        return new_rows_widen(rows, round->context->catalog, round->context->store, round->table,
                              error);
    }
    int32_t field = row_builder_field_to_widen(rows);
    if (batch_can_widen(row_builder_batch(rows), field)) {
        row_builder_widen(rows, field, 0);
    } else {
        row_builder_keep_type(rows, field);
    }
    return STATUS_OK;
}

static Status judge(void *context, const Reject *reject, Error *error) {
    ReplayRound *round = context;
    round->has_visited = true;
    Status status = STATUS_OK;
    while (status == STATUS_OK) {
        Error rejection;
        RowOutcome outcome =
            row_builder_add(round->rows, reject->partition, &reject->record, &rejection);
        ASSERT(outcome != ROW_TOMBSTONE);
        if (outcome == ROW_REJECTED) {
            return keep_rejected(round, reject, rejection.message, error);
        }
        if (outcome == ROW_ADDED) {
            round->has_changed = true;
            round->totals.replayed++;
            break;
        }
        if (outcome == ROW_NEEDS_SCHEMA) {
            status = row_builder_fetch_schema(round->rows, round->context->registry, error);
            status = status == STATUS_END ? STATUS_OK : status;
        } else {
            status = outcome == ROW_NEEDS_ROOM ? make_room(round, error) : widen(round, error);
        }
    }
    return status;
}

Status replay_round_add(ReplayRound *round, const RejectFile *file, bool *is_unreadable,
                        Error *error) {
    round->file = file;
    round->incarnation = file->sources[0].incarnation;
    round->has_changed = false;
    round->has_remainder = false;
    round->has_visited = false;
    Status status = reject_file_read(round->context->store, file, judge, round, error);
    *is_unreadable =
        !round->has_visited && (status == STATUS_CORRUPT || status == STATUS_NOT_FOUND);
    if (status != STATUS_OK) {
        return status;
    }
    round->judged_ids[round->judged_count++] = file->id;
    if (round->has_changed) {
        round->inputs[round->input_count++] = *file;
    } else if (round->has_remainder) {
        round->lines.size = round->remainders[--round->remainder_count].first_byte;
    }
    return STATUS_OK;
}

static void settle(Map *settled, const Uuid *id) {
    map_put(settled, slice_of(id, sizeof *id), settled);
}

Status replay_round_commit(ReplayRound *round, Map *settled, ReplayTotals *totals, Error *error) {
    if (!is_empty(round) && make_stage(round, error) != STATUS_OK) {
        return error->status;
    }
    ReplayCommit commit = {
        round->table->id, {round->inputs, round->input_count}, round->stages, round->stage_count};
    bool commits = !round->is_dry_run && round->input_count > 0;
    if (commits && catalog_commit_replay(round->context->catalog, &commit, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < round->judged_count; i++) {
        settle(settled, &round->judged_ids[i]);
    }
    for (size_t i = 0; i < round->stage_count; i++) {
        for (size_t j = 0; j < round->stages[i].reject_file_count; j++) {
            settle(settled, &round->stages[i].reject_files[j].id);
        }
    }
    if (totals->still_rejected == 0) {
        totals->first_reason = round->totals.first_reason;
    }
    totals->replayed += round->totals.replayed;
    totals->still_rejected += round->totals.still_rejected;
    totals->rescued_values += round->totals.rescued_values;
    if (!commits) {
        return STATUS_OK;
    }
    logging_audit("replay",
                  "replayed rejects of table \"%s\": now rows %" PRId64 ", still rejected %" PRId64
                  ", reject files replaced %zu",
                  round->table->definition.name, round->totals.replayed,
                  round->totals.still_rejected, round->input_count);
    return pass("replay.committed", round, error);
}
