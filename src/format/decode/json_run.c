#include "format/decode/json_run.h"

#include "format/decode/cell.h"
#include "format/decode/json_kernels.h"

_Static_assert(PREDICTION_MAX_BYTES + 2 + JSON_VECTOR_BYTES <= RUN_SLACK_BYTES,
               "a name that is matched past a record's end leaves room to look at a value");

/* A place in a record: after one of an object's members, or before the first. */
typedef struct {
    Member *object;
    Prediction *prediction;
} Place;

/* Where each record has got to. */
typedef struct {
    const Slice *texts;
    size_t count; /* lowered to the first record that turns out not to be plain */
    const uint8_t *at[RUN_MAX_RECORDS];
    const uint8_t *ends[RUN_MAX_RECORDS];
    RunMask in_step; /* these are all at `place` */
    Place place;
    RunMask stragglers; /* each of these is at a place of its own */
    Place places[RUN_MAX_RECORDS];
} Progress;

static void make_room_for_texts(RecordWalk *walk, Member *member) {
    if (member->run.texts == NULL) {
        member->run.texts = arena_zeroed(&walk->tree.arena, RUN_MAX_RECORDS, sizeof(Slice));
    }
}

__attribute__((noinline)) static void enlist(JsonRun *run, RecordWalk *walk, Member *member) {
    run->members =
        memory_grow(run->members, &run->member_capacity, run->member_count + 1, sizeof(Member *));
    run->members[run->member_count++] = member;
    make_room_for_texts(walk, member);
}

/* False if the record has had this member already. */
ALWAYS_INLINE bool note(JsonRun *run, RecordWalk *walk, Member *member, size_t record, Slice text) {
    RunMask records = member->run.records;
    if (UNLIKELY(records == 0)) {
        enlist(run, walk, member);
    }
    member->run.records = records | UINT64_C(1) << record;
    member->run.texts[record] = text;
    return member->run.records != records;
}

/* Any value that has no quick way, stored at once. Returns its end, or NULL if it is not plain. */
__attribute__((noinline)) static const uint8_t *take_other_value(JsonRun *run, RecordWalk *walk,
                                                                 Member *member, size_t record) {
    JsonValue value;
    if (!json_scan_value(&walk->cursor, &value)) {
        return NULL;
    }
    if (value.kind == JSON_KIND_NULL) {
        return walk->cursor.at;
    }
    bool is_scalar = value.kind != JSON_KIND_ARRAY && value.kind != JSON_KIND_OBJECT;
    bool is_string = value.kind == JSON_KIND_STRING;
    if ((member->field == FIELD_NONE && !member->is_stood_in) ||
        (member->watched != NULL && (!is_scalar || (is_string && value.has_escapes)))) {
        return NULL;
    }
    Slice text = is_string ? slice_of(value.text.data + 1, value.text.size - 2) : value.text;
    if (!note(run, walk, member, record, text)) {
        return NULL;
    }
    member->run.stored |= UINT64_C(1) << record;
    Batch *batch = walk->batch;
    bool fits = member->field == FIELD_NONE ||
                cell_store(&batch->columns[member->field], batch->schema.fields[member->field].type,
                           batch->row_count + record, &value, &walk->value_scratch) == CELL_STORED;
    return fits ? walk->cursor.at : NULL;
}

/* Where a value of the member's own kind ends, with its text; or NULL. */
ALWAYS_INLINE const uint8_t *find_usual_value(bool uses_avx2, Shortcut shortcut, const uint8_t *at,
                                              const uint8_t *end, Slice *text) {
    if (shortcut == SHORTCUT_LONG || shortcut == SHORTCUT_DOUBLE) {
        size_t size = number_like_bytes(uses_avx2, at);
        *text = slice_of(at, size);
        /* An exponent, or more than the limit. No bytes at all wraps around. */
        return LIKELY(size - 1 < RUN_MAX_NUMBER_BYTES && (at[size] | 0x20) != 'e') ? at + size
                                                                                   : NULL;
    }
    if ((shortcut == SHORTCUT_STRING || shortcut == SHORTCUT_STOOD_IN) && LIKELY(*at == '"')) {
        const uint8_t *stop = find_string_stop(uses_avx2, at + 1, end + JSON_VECTOR_BYTES);
        *text = slice_between(at + 1, stop);
        return LIKELY(*stop == '"') ? stop + 1 : NULL;
    }
    if (shortcut == SHORTCUT_BOOL) {
        /* Compared without a branch, since which of the two comes is anyone's guess. */
        size_t is_false = *at == 'f';
        *text = slice_of(at, 4 + is_false);
        return LIKELY(memcmp(at + is_false, &"truealse"[4 * is_false], 4) == 0) ? at + text->size
                                                                                : NULL;
    }
    return NULL;
}

static inline JsonCursor *cursor_at(RecordWalk *walk, Slice text, const uint8_t *at,
                                    const Member *object) {
    walk->cursor = json_cursor(text);
    walk->cursor.at = at;
    walk->cursor.depth = member_depth(object);
    return &walk->cursor;
}

static bool has_only_space_from(Slice text, const uint8_t *at) {
    JsonCursor cursor = json_cursor(slice_between(at, text.data + text.size));
    return json_scan_end(&cursor);
}

static inline bool is_entered(const Member *member) {
    return member->shortcut == SHORTCUT_STRUCT && member->watched == NULL;
}

/* Bytes past the record's end may be taken for part of it, but then `at` never comes back to a
 * closing bracket within it. */
ALWAYS_INLINE bool finish_straggler(bool uses_avx2, JsonRun *run, RecordWalk *walk,
                                    const Progress *progress, size_t record) {
    Slice text = progress->texts[record];
    const uint8_t *end = text.data + text.size;
    Member *object = progress->places[record].object;
    Prediction *prediction = progress->places[record].prediction;
    for (const uint8_t *at = progress->at[record]; LIKELY(at < end);) {
        Member *member = prediction->member;
        if (LIKELY(member != NULL &&
                   has_prefix(uses_avx2, at, prediction->bytes, prediction->size))) {
            at += prediction->size;
        } else {
            member = NULL;
            if (*at == '}') {
                at++;
            } else {
                JsonCursor *cursor = cursor_at(walk, text, at, object);
                Member passing;
                member = record_walk_meet_member(walk, object, prediction, &passing);
                if (cursor->problem != NULL || member == &passing) {
                    return false;
                }
                at = cursor->at;
            }
            if (member == NULL && object->parent == NULL) {
                return at == end || has_only_space_from(text, at);
            }
            if (member == NULL) {
                prediction = &object->next;
                object = object->parent;
                continue;
            }
        }
        prediction = &member->next;
        Slice value;
        const uint8_t *after = find_usual_value(uses_avx2, member->shortcut, at, end, &value);
        if (LIKELY(after != NULL)) {
            at = note(run, walk, member, record, value) ? after : end;
        } else if (is_entered(member) && *at == '{') {
            at = note(run, walk, member, record, (Slice){0}) ? at + 1 : end;
            object = member;
            prediction = &object->first;
        } else {
            cursor_at(walk, text, MIN_OF(at, end), object);
            after = take_other_value(run, walk, member, record);
            at = after != NULL ? after : end;
        }
    }
    return false;
}

static void leave_behind(Progress *progress, RunMask records) {
    progress->in_step &= ~records;
    progress->stragglers |= records;
    while (records != 0) {
        progress->places[run_mask_take(&records)] = progress->place;
    }
}

static void end_before(Progress *progress, size_t record) {
    progress->count = MIN_OF(progress->count, record);
    progress->in_step &= run_mask_below(record);
    progress->stragglers &= run_mask_below(record);
}

/* Moves those that have the predicted name and a usual value past both, and returns the others.
 * Inlined with a constant `shortcut`. */
ALWAYS_INLINE RunMask pass_usual_values(bool uses_avx2, Shortcut shortcut, Progress *progress,
                                        Slice *values) {
    Prediction name = *progress->place.prediction;
    RunMask others = 0;
    for (RunMask left = progress->in_step; left != 0;) {
        size_t record = run_mask_take(&left);
        const uint8_t *at = progress->at[record];
        const uint8_t *end = progress->ends[record];
        const uint8_t *after = NULL;
        if (LIKELY(at < end && has_prefix(uses_avx2, at, name.bytes, name.size))) {
            at += name.size;
            after = shortcut != SHORTCUT_STRUCT
                        ? find_usual_value(uses_avx2, shortcut, at, end, &values[record])
                    : *at == '{' ? at + 1
                                 : NULL;
        }
        if (LIKELY(after != NULL)) {
            progress->at[record] = after;
        } else {
            others |= UINT64_C(1) << record;
        }
    }
    return others;
}

static bool has_predicted_name(const Progress *progress, size_t record) {
    const Prediction *name = progress->place.prediction;
    return name->member != NULL &&
           starts_with_portable(MIN_OF(progress->at[record], progress->ends[record]),
                                progress->ends[record], name->bytes, name->size);
}

static void pass_other_values(JsonRun *run, RecordWalk *walk, Progress *progress, RunMask records) {
    const Prediction *name = progress->place.prediction;
    while (records != 0) {
        size_t record = run_mask_take(&records);
        if (is_entered(name->member) || !has_predicted_name(progress, record)) {
            leave_behind(progress, UINT64_C(1) << record);
            continue;
        }
        cursor_at(walk, progress->texts[record], progress->at[record] + name->size,
                  progress->place.object);
        progress->at[record] = take_other_value(run, walk, name->member, record);
        if (progress->at[record] == NULL) {
            end_before(progress, record);
            return;
        }
    }
}

ALWAYS_INLINE void pass_member(bool uses_avx2, JsonRun *run, RecordWalk *walk, Progress *progress) {
    Member *member = progress->place.prediction->member;
    leave_behind(progress, progress->in_step & member->run.records);
    make_room_for_texts(walk, member);
    Slice *values = member->run.texts;
    RunMask others = progress->in_step;
    if (member->shortcut == SHORTCUT_LONG || member->shortcut == SHORTCUT_DOUBLE) {
        others = pass_usual_values(uses_avx2, SHORTCUT_DOUBLE, progress, values);
    } else if (member->shortcut == SHORTCUT_STRING || member->shortcut == SHORTCUT_STOOD_IN) {
        others = pass_usual_values(uses_avx2, SHORTCUT_STRING, progress, values);
    } else if (member->shortcut == SHORTCUT_BOOL) {
        others = pass_usual_values(uses_avx2, SHORTCUT_BOOL, progress, values);
    } else if (is_entered(member)) {
        others = pass_usual_values(uses_avx2, SHORTCUT_STRUCT, progress, values);
    }
    if (member->run.records == 0 && others != progress->in_step) {
        enlist(run, walk, member);
    }
    member->run.records |= progress->in_step & ~others;
    pass_other_values(run, walk, progress, others);
    progress->place = is_entered(member) ? (Place){member, &member->first}
                                         : (Place){progress->place.object, &member->next};
}

static inline bool is_at_closing(const Progress *progress, size_t record) {
    return progress->at[record] < progress->ends[record] && *progress->at[record] == '}';
}

/* A record that has anything after its last bracket is left to be finished on its own. */
static void pass_closing(Progress *progress) {
    Member *object = progress->place.object;
    RunMask others = 0;
    for (RunMask left = progress->in_step; left != 0;) {
        size_t record = run_mask_take(&left);
        if (LIKELY(
                is_at_closing(progress, record) &&
                (object->parent != NULL || progress->at[record] + 1 == progress->ends[record]))) {
            progress->at[record]++;
        } else {
            others |= UINT64_C(1) << record;
        }
    }
    leave_behind(progress, others);
    progress->place = (Place){object->parent, &object->next};
}

/* Within a record, each value's place depends on the one before. So the records go through their
 * members in step, the first of them leading, and the processor works on several at once. */
ALWAYS_INLINE size_t find_all_values(bool uses_avx2, JsonRun *run, RecordWalk *walk,
                                     const Slice *texts, size_t count) {
    Progress progress;
    size_t opened = 0;
    for (; opened < count && texts[opened].size > 0 && texts[opened].data[0] == '{'; opened++) {
        progress.at[opened] = texts[opened].data + 1;
        progress.ends[opened] = texts[opened].data + texts[opened].size;
    }
    progress.texts = texts;
    progress.count = opened;
    progress.in_step = run_mask_below(opened);
    progress.place = (Place){&walk->tree.root, &walk->tree.root.first};
    progress.stragglers = 0;
    while (progress.in_step != 0 && progress.place.object != NULL) {
        size_t leader = (size_t)__builtin_ctzll(progress.in_step);
        if (has_predicted_name(&progress, leader)) {
            pass_member(uses_avx2, run, walk, &progress);
        } else if (is_at_closing(&progress, leader)) {
            pass_closing(&progress);
        } else {
            leave_behind(&progress, UINT64_C(1) << leader);
        }
    }
    while (progress.stragglers != 0) {
        size_t record = run_mask_take(&progress.stragglers);
        if (!finish_straggler(uses_avx2, run, walk, &progress, record)) {
            return record;
        }
    }
    return progress.count;
}

TARGET_AVX2 static size_t find_all_values_avx2(JsonRun *run, RecordWalk *walk, const Slice *texts,
                                               size_t count) {
    return find_all_values(true, run, walk, texts, count);
}

__attribute__((noinline)) static size_t find_all_values_portable(JsonRun *run, RecordWalk *walk,
                                                                 const Slice *texts, size_t count) {
    return find_all_values(false, run, walk, texts, count);
}

/* Returns how many of the first `count` records are still plain. */
static size_t store_values(Batch *batch, const Member *member, size_t count) {
    Column *column = &batch->columns[member->field];
    ColumnType type = batch->schema.fields[member->field].type;
    const Slice *texts = member->run.texts;
    RunMask records = member->run.records & run_mask_below(count);
    run_set_present(records, column, batch->row_count);
    records &= ~member->run.stored;
    if (type == COLUMN_LONG || type == COLUMN_DOUBLE) {
        size_t fitting = run_store_numbers(texts, records, type, column, batch->row_count);
        return MIN_OF(count, fitting);
    }
    if (type == COLUMN_STRING) {
        run_store_strings(texts, records, column, batch->row_count);
    }
    while (type == COLUMN_BOOL && records != 0) {
        size_t record = run_mask_take(&records);
        column->bools[batch->row_count + record] = texts[record].size == strlen("true");
    }
    return count;
}

size_t json_run_decode(JsonRun *run, RecordWalk *walk, const Slice *texts, size_t count) {
    ASSERT(count <= RUN_MAX_RECORDS && walk->batch->row_count + count <= walk->batch->row_capacity);
    size_t plain = json_uses_avx2 ? find_all_values_avx2(run, walk, texts, count)
                                  : find_all_values_portable(run, walk, texts, count);
    run->touched_rows = count;
    for (size_t i = 0; i < run->member_count; i++) {
        if (run->members[i]->field != FIELD_NONE) {
            plain = store_values(walk->batch, run->members[i], plain);
        }
    }
    return plain;
}

void json_run_end(JsonRun *run, Batch *batch, size_t kept) {
    for (size_t i = 0; i < run->member_count; i++) {
        Member *member = run->members[i];
        member->run.records = 0;
        member->run.stored = 0;
        if (kept < run->touched_rows && member->field != FIELD_NONE) {
            memset(batch->columns[member->field].present + batch->row_count + kept, 0,
                   run->touched_rows - kept);
        }
    }
    run->member_count = 0;
}
