#include "format/decode/json_decoder.h"

#include <stdlib.h>

#include "config/table_definition.h"
#include "format/decode/json_run.h"

/* A heretile has two sources. */
enum { MAX_WATCHES = 2 * INDEX_MAX_ATTRIBUTES };

typedef struct {
    FieldPath path;
    bool stands_in;
    Member *member; /* at the path's leading names; NULL if the tree cannot hold them */
    size_t member_steps;
    JsonValue noted; /* by the walk; watches of one member share the first's */
    JsonValue found; /* by a search, where the walk did not get there */
} Watch;

typedef struct {
    int32_t field;
    bool is_reserved; /* or else it keeps its type */
} FieldRule;

struct JsonDecoder {
    RecordWalk walk;
    JsonRun run;
    Watch watches[MAX_WATCHES];
    size_t watch_count;
    FieldRule *rules;
    size_t rule_count;
    size_t rule_capacity;
    size_t fields_before; /* the record in hand */
};

JsonDecoder *json_decoder_new(Batch *batch, bool infer) {
    JsonDecoder *decoder = memory_zeroed(1, sizeof *decoder);
    decoder->walk.batch = batch;
    decoder->walk.infer = infer;
    decoder->walk.field_to_widen = FIELD_NONE;
    decoder->fields_before = batch->schema.count;
    member_tree_init(&decoder->walk.tree, &batch->schema);
    return decoder;
}

void json_decoder_free(JsonDecoder *decoder) {
    RecordWalk *walk = &decoder->walk;
    member_tree_free(&walk->tree);
    rescue_tally_free(&walk->rescues);
    buffer_free(&walk->name_scratch);
    buffer_free(&walk->value_scratch);
    buffer_free(&walk->rest.text);
    free(decoder->run.members);
    free(decoder->rules);
    free(decoder);
}

static void apply_rule(RecordWalk *walk, FieldRule rule) {
    Member *member = walk->tree.by_field[rule.field];
    member->keeps_type = true;
    if (rule.is_reserved) {
        member->is_barred = true;
        member_tree_bind(&walk->tree, member, &walk->batch->schema, FIELD_NONE);
    }
}

static void add_rule(JsonDecoder *decoder, FieldRule rule) {
    decoder->rules =
        memory_grow(decoder->rules, &decoder->rule_capacity, decoder->rule_count + 1, sizeof rule);
    decoder->rules[decoder->rule_count++] = rule;
    apply_rule(&decoder->walk, rule);
}

void json_decoder_reserve(JsonDecoder *decoder, int32_t field) {
    add_rule(decoder, (FieldRule){.field = field, .is_reserved = true});
}

void json_decoder_keep_type(JsonDecoder *decoder, int32_t field) {
    add_rule(decoder, (FieldRule){.field = field});
}

void json_decoder_widen(JsonDecoder *decoder, int32_t field, int32_t new_id) {
    RecordWalk *walk = &decoder->walk;
    batch_widen(walk->batch, field, new_id);
    member_tree_bind(&walk->tree, walk->tree.by_field[field], &walk->batch->schema, field);
}

static void apply_watch(RecordWalk *walk, Watch *watch) {
    const PathStep *steps = watch->path.steps;
    Member *member = &walk->tree.root;
    size_t taken = 0;
    while (member != NULL && taken < watch->path.step_count && steps[taken].name.data != NULL) {
        member = member_tree_get(&walk->tree, member, steps[taken++].name);
    }
    watch->member = member;
    watch->member_steps = taken;
    if (member == NULL) {
        return;
    }
    if (member->watched == NULL) {
        member->watched = &watch->noted;
    }
    member->is_stood_in |= watch->stands_in;
    member_tree_bind(&walk->tree, member, &walk->batch->schema, member->field);
}

size_t json_decoder_watch(JsonDecoder *decoder, const FieldPath *path, bool stands_in) {
    ASSERT(decoder->watch_count < MAX_WATCHES);
    Watch *watch = &decoder->watches[decoder->watch_count];
    *watch = (Watch){.path = *path, .stands_in = stands_in};
    apply_watch(&decoder->walk, watch);
    return decoder->watch_count++;
}

/* Where names are data (ids as keys, say), they would fill the tree and crowd out new columns. */
static void forget_members_if_crowded(JsonDecoder *decoder) {
    RecordWalk *walk = &decoder->walk;
    if (LIKELY(walk->tree.members.count <= MEMBER_TREE_MAX_MEMBERS / 2)) {
        return;
    }
    member_tree_free(&walk->tree);
    member_tree_init(&walk->tree, &walk->batch->schema);
    for (size_t i = 0; i < decoder->rule_count; i++) {
        apply_rule(walk, decoder->rules[i]);
    }
    for (size_t i = 0; i < decoder->watch_count; i++) {
        apply_watch(walk, &decoder->watches[i]);
    }
}

static void begin_record(JsonDecoder *decoder, const TypedJson *json, size_t spare_bytes) {
    static const uint8_t byte_order_mark[] = {0xef, 0xbb, 0xbf};
    RecordWalk *walk = &decoder->walk;
    forget_members_if_crowded(decoder);
    Slice text = json->text;
    walk->json = *json;
    walk->cursor = json_cursor(text);
    if (text.size >= sizeof byte_order_mark &&
        memcmp(text.data, byte_order_mark, sizeof byte_order_mark) == 0) {
        walk->cursor.at += sizeof byte_order_mark;
    }
    rest_writer_rewind(&walk->rest, (RestMark){0});
    walk->spare_bytes = spare_bytes;
    walk->needs_room = false;
    for (size_t i = 0; i < decoder->watch_count; i++) {
        decoder->watches[i].noted.kind = JSON_KIND_NULL;
    }
}

DecodeOutcome json_decoder_decode(JsonDecoder *decoder, const TypedJson *json, size_t spare_bytes,
                                  Error *error) {
    RecordWalk *walk = &decoder->walk;
    JsonCursor *cursor = &walk->cursor;
    begin_record(decoder, json, spare_bytes);
    JsonValue other;
    if (LIKELY(json_peek(cursor) == '{')) {
        if (record_walk_object(walk, &walk->tree.root) &&
            (cursor->at == cursor->end || json_scan_end(cursor))) {
            return DECODE_DONE;
        }
    } else if (json_scan_value(cursor, &other) && json_scan_end(cursor)) {
        error_set(error, STATUS_INVALID, "the record is JSON, but not an object");
        return DECODE_INVALID;
    }
    if (cursor->problem == NULL) {
        return DECODE_NEEDS_ROOM;
    }
    json_problem_to_error(cursor, error);
    return DECODE_INVALID;
}

const JsonValue *json_decoder_watched(JsonDecoder *decoder, size_t watch_index) {
    Watch *watch = &decoder->watches[watch_index];
    const FieldPath *path = &watch->path;
    if (LIKELY(watch->member != NULL && watch->member->watched->kind != JSON_KIND_NULL)) {
        size_t taken = watch->member_steps;
        if (LIKELY(taken == path->step_count)) {
            return watch->member->watched;
        }
        return json_find(watch->member->watched, path->steps + taken, path->step_count - taken,
                         &watch->found)
                   ? &watch->found
                   : NULL;
    }
    if (watch->member != NULL && watch->member_steps == 1) {
        return NULL;
    }
    /* The walk does not enter objects that have no column, nor take "a.b" as two names. */
    const JsonCursor *cursor = &decoder->walk.cursor;
    const uint8_t *brace = memchr(cursor->start, '{', (size_t)(cursor->end - cursor->start));
    JsonValue record = {.kind = JSON_KIND_OBJECT, .text = slice_between(brace, cursor->end)};
    return json_find(&record, path->steps, path->step_count, &watch->found) ? &watch->found : NULL;
}

Meaning json_decoder_meaning(const JsonDecoder *decoder, const JsonValue *value) {
    return typed_json_meaning(&decoder->walk.json, value->text.data);
}

void json_decoder_rescue_watched(JsonDecoder *decoder, size_t watch_index) {
    const Watch *watch = &decoder->watches[watch_index];
    if (watch->stands_in) {
        record_walk_rescue(&decoder->walk, watch->member, watch->member->watched->text);
    }
}

Slice json_decoder_finish_rest(JsonDecoder *decoder) {
    RestWriter *rest = &decoder->walk.rest;
    return LIKELY(rest->text.size == 0) ? (Slice){0} : rest_writer_finish(rest);
}

int32_t json_decoder_field_to_widen(const JsonDecoder *decoder) {
    return decoder->walk.field_to_widen;
}

void json_decoder_keep(JsonDecoder *decoder) {
    RecordWalk *walk = &decoder->walk;
    ASSERT(walk->field_to_widen == FIELD_NONE);
    if (UNLIKELY(walk->rescues.pending_count > 0)) {
        rescue_tally_keep_pending(&walk->rescues);
    }
    walk->batch->row_count++;
    decoder->fields_before = walk->batch->schema.count;
}

void json_decoder_discard(JsonDecoder *decoder) {
    RecordWalk *walk = &decoder->walk;
    Batch *batch = walk->batch;
    record_walk_drop_fields(walk, decoder->fields_before);
    for (size_t field = 0; field < batch->schema.count; field++) {
        batch->columns[field].present[batch->row_count] = 0;
    }
    rest_writer_rewind(&walk->rest, (RestMark){0});
    walk->rescues.pending_count = 0;
    walk->field_to_widen = FIELD_NONE;
}

size_t json_decoder_decode_run(JsonDecoder *decoder, const Slice *texts, size_t count) {
    forget_members_if_crowded(decoder);
    return json_run_decode(&decoder->run, &decoder->walk, texts, count);
}

WatchedRun json_decoder_watched_run(const JsonDecoder *decoder, size_t watch_index) {
    const Watch *watch = &decoder->watches[watch_index];
    const Member *member = watch->member;
    if (member == NULL || watch->member_steps != watch->path.step_count) {
        return (WatchedRun){0};
    }
    const Batch *batch = decoder->walk.batch;
    bool is_double = member->shortcut == SHORTCUT_DOUBLE;
    return (WatchedRun){
        .known = watch->member_steps == 1 ? UINT64_MAX : member->run.records,
        .records = member->run.records,
        .texts = member->run.texts,
        .doubles = is_double ? batch->columns[member->field].doubles + batch->row_count : NULL};
}

void json_decoder_keep_run(JsonDecoder *decoder, size_t count) {
    json_run_end(&decoder->run, decoder->walk.batch, count);
    decoder->walk.batch->row_count += count;
}

RescueTally *json_decoder_rescues(JsonDecoder *decoder) {
    return &decoder->walk.rescues;
}
