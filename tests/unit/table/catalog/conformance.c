#include "table/catalog/conformance.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/thread.h"
#include "table/catalog/images.h"
#include "table/catalog/imports.h"
#include "table/catalog/layout.h"
#include "table/catalog/life_cycle.h"

static Error error;
static Arena arena;
static Catalog *catalog;
static Table table;
static Schema schema;
static const Uuid topic = {{9}};
static CMFixtureFunction driver_set_up;
static CMFixtureFunction driver_tear_down;

static int32_t add_field(Schema *to, int32_t parent, const char *name, ColumnType type) {
    return schema_add(to, parent, slice_of_string(name), type, 0);
}

static int open_with_table(void **state) {
    int failed = driver_set_up(state);
    assert_ok(catalog_open(*state, NULL, &catalog, &error));
    table = (Table){.definition = table_definition_default(&arena, "default", "events")};
    add_field(&schema, FIELD_NONE, "speed", COLUMN_LONG);
    add_field(&schema, add_field(&schema, FIELD_NONE, "diag", COLUMN_STRUCT), "temp",
              COLUMN_DOUBLE);
    assert_ok(catalog_create_table(catalog, &table, &schema, NULL, 0, &error));
    return failed;
}

static int close_all(void **state) {
    catalog_close(catalog);
    catalog = NULL;
    schema_free(&schema);
    arena_free(&arena);
    return driver_tear_down(state);
}

static Part new_part(int64_t time_us) {
    static const SourceRange source = {{{9}}, 2, 5, INT64_MAX, 3};
    Uuid id = uuid_random();
    return (Part){.id = id,
                  .path = arena_string(&arena, uuid_text(id).text),
                  .day = instant_day(time_us),
                  .row_count = 3,
                  .key_count = 2,
                  .min_time_us = time_us,
                  .max_time_us = time_us + 10,
                  .data = {100, UINT64_MAX},
                  .index = {20, 4},
                  .manifest = {3, 5},
                  .footer_checksum = 6,
                  .offsets_digest = UINT64_MAX - 1,
                  .sources = &source,
                  .source_count = 1};
}

static Uuid reserve(const char *path) {
    Reservation reservation = {uuid_random(), table.id, &path, path != NULL};
    assert_ok(catalog_reserve(catalog, &reservation, NULL, &error));
    return reservation.id;
}

static LedgerSpan read_span(int64_t first, int64_t next) {
    return (LedgerSpan){
        .incarnation = topic, .first_offset = first, .next_offset = next, .archived = next - first};
}

/* Reserved and ready to commit. */
static FlushCommit flush_of(const Part *part, LedgerSpan span) {
    LedgerSpan *kept = arena_zeroed(&arena, 1, sizeof span);
    *kept = span;
    return (FlushCommit){.reservation_id = reserve(part == NULL ? NULL : part->path),
                         .table_id = table.id,
                         .schema = &schema,
                         .parts = {part, part != NULL},
                         .spans = kept,
                         .span_count = 1};
}

static Status flush(const Part *part, LedgerSpan span) {
    FlushCommit commit = flush_of(part, span);
    return catalog_commit_flush(catalog, &commit, &error);
}

static PartList parts_between(int64_t min_us, int64_t max_us) {
    PartList parts;
    assert_ok(catalog_load_parts(catalog, table.id, min_us, max_us, &arena, NULL, &parts, &error));
    return parts;
}

static int64_t position_of(Uuid incarnation) {
    int64_t offset = -1;
    assert_ok(catalog_load_positions(catalog, table.id, incarnation, 1, &offset, &error));
    return offset;
}

static void tables_are_found_whatever_the_letter_case(void **state) {
    Catalog *other = NULL;
    assert_fails(catalog_open(*state, "test", &other, &error), STATUS_USAGE, "environment");
    table.definition.keep_raw = true;
    assert_ok(catalog_update_definition(catalog, table.id, &table.definition, &error));
    assert_ok(catalog_connect_again(catalog, &other, &error));
    Table found;
    assert_ok(catalog_find_table(other, "default", "EVENTS", &arena, &found, &error));
    assert_true(uuid_equal(found.uuid, table.uuid) && found.definition.keep_raw &&
                uuid_equal(catalog_uuid(other), catalog_uuid(catalog)));
    assert_fails(catalog_find_table(other, "default", "evnts", &arena, &found, &error),
                 STATUS_NOT_FOUND, "evnts");
    assert_non_null(strstr(error.hint, "events"));
    catalog_close(other);

    Table twin = {.definition = table_definition_default(&arena, "default", "Events")};
    assert_fails(catalog_create_table(catalog, &twin, &schema, NULL, 0, &error), STATUS_EXISTS,
                 "Events");
    twin.definition.project = "second";
    assert_ok(catalog_create_table(catalog, &twin, &schema, NULL, 0, &error));
    TableList tables;
    assert_ok(catalog_list_tables(catalog, "second", &arena, &tables, &error));
    assert_int_equal(tables.count, 1);
    assert_ok(catalog_list_tables(catalog, NULL, &arena, &tables, &error));
    assert_int_equal(tables.count, 2);
}

static Status reserve_field(const char *name, ColumnType type, int32_t *id) {
    Schema wanted = {0};
    add_field(&wanted, FIELD_NONE, name, type);
    Status status = catalog_reserve(
        catalog, &(Reservation){.id = uuid_random(), .table_id = table.id}, &wanted, &error);
    *id = wanted.fields[0].id;
    schema_free(&wanted);
    return status;
}

static void workers_agree_on_new_fields(void **state) {
    (void)state;
    int32_t first = 0;
    int32_t second = 0;
    assert_ok(reserve_field("new", COLUMN_BOOL, &first));
    assert_ok(reserve_field("new", COLUMN_BOOL, &second));
    assert_true(first == 4 && second == 4);
    assert_fails(reserve_field("new", COLUMN_LONG, &second), STATUS_CONFLICT, "new");
    assert_fails(reserve_field("NEW", COLUMN_BOOL, &second), STATUS_CONFLICT, "NEW");
    assert_fails(reserve_field("diag.temp", COLUMN_DOUBLE, &second), STATUS_CONFLICT, "diag.temp");
    assert_int_equal(second, 0);
}

static void parts_come_back_whole_and_by_time(void **state) {
    (void)state;
    Part late = new_part(US_PER_DAY + 100);
    Part early = new_part(-100);
    assert_ok(flush(&late, read_span(0, 3)));
    assert_ok(flush(&early, read_span(3, 6)));
    PartList all = parts_between(INT64_MIN, INT64_MAX);
    assert_int_equal(all.count, 2);
    const Part *part = &all.items[0];
    assert_string_equal(part->path, early.path);
    assert_memory_equal(&part->day, &early.day, offsetof(Part, sources) - offsetof(Part, day));
    assert_true(part->source_count == 1 && part->sources->partition == 2 &&
                part->sources->next_offset == INT64_MAX);
    assert_int_equal(parts_between(-90, US_PER_DAY + 100).count, 2);
    assert_int_equal(parts_between(-89, US_PER_DAY + 99).count, 0);
    TableTotals totals;
    assert_ok(catalog_load_totals(catalog, table.id, &totals, &error));
    assert_true(totals.part_count == 2 && totals.row_count == 6 && totals.size_bytes == 246);
}

static void a_stale_or_cancelled_flush_changes_nothing(void **state) {
    (void)state;
    Part parts[] = {new_part(0), new_part(0), new_part(0)};
    FlushCommit paused = flush_of(&parts[0], read_span(0, 3));
    assert_ok(flush(&parts[1], read_span(0, 3)));
    assert_fails(catalog_commit_flush(catalog, &paused, &error), STATUS_CONFLICT,
                 "archived up to offset 3");
    FlushCommit cancelled = flush_of(&parts[2], read_span(3, 6));
    assert_ok(catalog_cancel_reservation(catalog, cancelled.reservation_id, &error));
    assert_fails(catalog_commit_flush(catalog, &cancelled, &error), STATUS_CONFLICT,
                 "no longer stands");
    assert_int_equal(parts_between(0, 0).count, 1);
    assert_int_equal(position_of(topic), 3);
}

static void a_commit_whose_reply_is_lost_can_be_looked_up(void **state) {
    (void)state;
    FlushCommit commit = flush_of(NULL, read_span(0, 3));
    fault_configure("catalog.commit=error,catalog.commit.reply=error");
    assert_fails(catalog_commit_flush(catalog, &commit, &error), STATUS_IO, "flush");
    assert_int_equal(position_of(topic), 0);
    assert_fails(catalog_commit_flush(catalog, &commit, &error), STATUS_IO, "flush");
    assert_int_equal(position_of(topic), 3);
    assert_fails(catalog_cancel_reservation(catalog, commit.reservation_id, &error),
                 STATUS_CONFLICT, "no longer stands");
}

static void the_ledger_tiles_each_incarnation(void **state) {
    (void)state;
    LedgerSpan lost = {
        .incarnation = topic, .kind = LEDGER_LOST, .first_offset = 5, .next_offset = 9};
    LedgerSpan reborn = {
        .incarnation = {{1}}, .next_offset = 4, .archived = 1, .rejected = 1, .tombstones = 1};
    assert_ok(flush(NULL, read_span(0, 2)));
    assert_ok(flush(NULL, read_span(2, 5)));
    assert_ok(flush(NULL, lost));
    assert_fails(flush(NULL, read_span(10, 11)), STATUS_CONFLICT, "offset 9");
    assert_fails(flush(NULL, reborn), STATUS_INVALID, "add up");
    reborn.undelivered = 1;
    assert_ok(flush(NULL, reborn));
    LedgerSpanList spans;
    assert_ok(catalog_load_ledger(catalog, table.id, &arena, &spans, &error));
    assert_int_equal(spans.count, 3);
    assert_true(spans.items[0].archived == 5 && spans.items[0].next_offset == 5 &&
                spans.items[1].kind == LEDGER_LOST);
    assert_memory_equal(&spans.items[2], &reborn, sizeof reborn);
    assert_true(position_of(topic) == 9 && position_of(reborn.incarnation) == 4);
}

static void rejects_are_kept_and_rescue_counts_are_bounded(void **state) {
    (void)state;
    RescueCount *rescues = arena_zeroed(&arena, RESCUE_MAX_PATHS + 7, sizeof *rescues);
    for (int i = 0; i < RESCUE_MAX_PATHS + 7; i++) {
        rescues[i] = (RescueCount){arena_format(&arena, "f%d", i % (RESCUE_MAX_PATHS + 6)), 1};
    }
    RejectFile file = {.id = uuid_random(),
                       .path = "r.jsonl",
                       .created_us = 8,
                       .record_count = 2,
                       .file = {10, 11}};
    FlushCommit commit = {.reservation_id = reserve(file.path),
                          .table_id = table.id,
                          .reject_files = &file,
                          .reject_file_count = 1,
                          .rescues = rescues,
                          .rescue_count = RESCUE_MAX_PATHS + 7};
    assert_ok(catalog_commit_flush(catalog, &commit, &error));
    RejectFileList files;
    assert_ok(catalog_load_reject_files(catalog, table.id, &arena, &files, &error));
    assert_true(files.count == 1 && files.items->record_count == 2 &&
                files.items->file.checksum == 11);
    RescueCountList counts;
    assert_ok(catalog_load_rescues(catalog, table.id, &arena, &counts, &error));
    assert_int_equal(counts.count, RESCUE_MAX_PATHS + 1);
    assert_string_equal(counts.items[0].path, RESCUE_OTHER_PATHS);
    assert_true(counts.items[0].count == 6 && counts.items[1].count == 2);
}

static void a_retype_and_a_flush_exclude_each_other(void **state) {
    (void)state;
    Part parts[] = {new_part(0), new_part(1), new_part(2), new_part(3)};
    assert_ok(flush(&parts[0], read_span(0, 3)));
    FieldChange change = {.old_field_id = schema.fields[0].id, .new_type = COLUMN_DOUBLE};
    parts[2].sources = parts[0].sources;
    parts[2].source_count = parts[0].source_count;
    Swap retype = {.reservation_id = reserve(parts[2].path),
                   .table_id = table.id,
                   .reason = SWAP_ALTER,
                   .change = &change,
                   .inputs = {parts, 1},
                   .outputs = {&parts[2], 1}};
    assert_ok(catalog_take_field_id(catalog, table.id, &change.new_field_id, &error));
    assert_ok(catalog_load_revision(catalog, table.id, &change.seen_revision, &error));
    assert_ok(flush(&parts[1], read_span(3, 6)));
    assert_fails(catalog_commit_swap(catalog, &retype, &error), STATUS_CONFLICT, "parts");

    TableSnapshot before;
    assert_ok(catalog_load_snapshot(catalog, table.id, &before, &error));
    FlushCommit in_flight = flush_of(&parts[3], read_span(6, 9));
    change.seen_revision = before.revision;
    assert_ok(catalog_commit_swap(catalog, &retype, &error));
    assert_fails(catalog_commit_flush(catalog, &in_flight, &error), STATUS_CONFLICT, "speed");

    PartList then;
    assert_ok(catalog_load_snapshot_parts(catalog, &before, 0, 10, &arena, &then, &error));
    PartList now = parts_between(0, 10);
    assert_true(then.count == 2 && uuid_equal(then.items[0].id, parts[0].id) && now.count == 2 &&
                uuid_equal(now.items[1].id, parts[2].id));
    schema_free(&before.schema);
    schema_free(&schema);
    assert_ok(catalog_load_schema(catalog, table.id, &schema, &error));
    assert_true(schema.fields[0].type == COLUMN_DOUBLE && schema.fields[0].id == 4);
    assert_string_equal(schema.fields[2].path, "diag.temp");
}

static void a_lease_has_one_holder(void **state) {
    (void)state;
    Lease first;
    Lease second;
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_HOUR, &first, &error));
    assert_fails(catalog_take_lease(catalog, "merge", US_PER_HOUR, &second, &error),
                 STATUS_CONFLICT, "held by process");
    assert_ok(catalog_renew_lease(catalog, &first, -US_PER_SECOND, &error));
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_HOUR, &second, &error));
    assert_fails(catalog_renew_lease(catalog, &first, US_PER_HOUR, &error), STATUS_CONFLICT,
                 "merge");
    assert_ok(catalog_release_lease(catalog, &first, &error));
    assert_fails(catalog_take_lease(catalog, "merge", US_PER_HOUR, &first, &error), STATUS_CONFLICT,
                 "held");
    assert_ok(catalog_release_lease(catalog, &second, &error));
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_HOUR, &first, &error));
    assert_int_equal(first.token, 3);
}

static void a_process_does_not_wait_for_a_lease_that_it_left_behind(void **state) {
    (void)state;
    Lease lease;
    fault_configure("catalog.end.reply=error");
    assert_fails(catalog_take_lease(catalog, "left", US_PER_HOUR, &lease, &error), STATUS_IO,
                 "catalog");
    assert_ok(catalog_take_lease(catalog, "left", US_PER_HOUR, &lease, &error));
    fault_configure("catalog.end=error");
    assert_fails(catalog_release_lease(catalog, &lease, &error), STATUS_IO, "catalog");
    assert_ok(catalog_take_lease(catalog, "left", US_PER_HOUR, &lease, &error));
    assert_int_equal(lease.token, 3);
    assert_ok(catalog_release_lease(catalog, &lease, &error));
}

static void an_import_resumes_or_begins_again(void **state) {
    (void)state;
    ImportRecord found;
    assert_fails(catalog_find_import(catalog, table.id, "abc", &found, &error), STATUS_NOT_FOUND,
                 "");
    ImportRecord import = {.table_id = table.id,
                           .content_hash = "abc",
                           .incarnation = topic,
                           .partition = 1,
                           .next_offset = 40};
    assert_ok(catalog_begin_import(catalog, &import, &error));
    import.records_done = 10;
    import.next_offset = 50;
    assert_ok(catalog_checkpoint_import(catalog, &import, &error));
    assert_ok(catalog_find_import(catalog, table.id, "abc", &found, &error));
    assert_true(found.records_done == 10 && found.next_offset == 50 && found.partition == 1 &&
                !found.finished);

    assert_ok(catalog_begin_import(catalog, &found, &error));
    assert_true(found.timestamp_ms > import.timestamp_ms && found.records_done == 0);
    assert_fails(catalog_checkpoint_import(catalog, &import, &error), STATUS_CONFLICT,
                 "taken over");
    assert_ok(catalog_finish_import(catalog, &found, &error));
    assert_ok(catalog_find_import(catalog, table.id, "abc", &import, &error));
    assert_true(import.finished);
}

enum { WORKER_COUNT = 6 };

/* Exits 0 if it made the table, 1 if another did, and 2 on any other outcome. */
static _Noreturn void race_to_create(const char *location, int number) {
    Lease lease;
    table = (Table){.definition = table_definition_default(&arena, "default", "events")};
    Status status = catalog_open(location, "test", &catalog, &error);
    if (status == STATUS_OK) {
        status = catalog_take_lease(catalog, arena_format(&arena, "job %d", number), US_PER_HOUR,
                                    &lease, &error);
    }
    if (status == STATUS_OK) {
        status = catalog_create_table(catalog, &table, &schema, NULL, 0, &error);
    }
    _exit(status == STATUS_OK ? 0 : status == STATUS_EXISTS ? 1 : 2);
}

static void processes_share_a_new_catalog_and_leave_no_leases(void **state) {
    for (int i = 0; i < WORKER_COUNT; i++) {
        if (fork() == 0) {
            race_to_create(*state, i);
        }
    }
    int outcomes[3] = {0};
    for (int status = 0; wait(&status) > 0;) {
        outcomes[WIFEXITED(status) ? MIN_OF(WEXITSTATUS(status), 2) : 2]++;
    }
    assert_true(outcomes[0] == 1 && outcomes[1] == WORKER_COUNT - 1);
    assert_fails(catalog_open(*state, NULL, &catalog, &error), STATUS_USAGE, "\"test\"");
    assert_ok(catalog_open(*state, "test", &catalog, &error));
    Lease lease;
    assert_ok(catalog_take_lease(catalog, "job 0", US_PER_HOUR, &lease, &error));
    assert_int_equal(lease.token, 2);
}

static Status swap_parts(SwapReason reason, const Lease *lease, PartList inputs,
                         const Part *output) {
    Swap swap = {.table_id = table.id,
                 .reason = reason,
                 .lease = lease,
                 .inputs = inputs,
                 .outputs = {output, output != NULL},
                 .reservation_id = output == NULL ? (Uuid){{0}} : reserve(output->path)};
    return catalog_commit_swap(catalog, &swap, &error);
}

static Part part_with_rows(int64_t row_count) {
    Part part = new_part(0);
    SourceRange *source = arena_zeroed(&arena, 1, sizeof *source);
    *source = *part.sources;
    source->count = part.row_count = row_count;
    part.sources = source;
    return part;
}

static PartRecordList records_in(unsigned states) {
    PartRecordList records;
    assert_ok(catalog_load_part_records(catalog, table.id, 0, 9, states, &arena, &records, &error));
    return records;
}

static void a_swap_accounts_for_every_row(void **state) {
    (void)state;
    Part parts[] = {new_part(0), new_part(1), new_part(US_PER_DAY), new_part(2 * US_PER_DAY)};
    for (int64_t i = 0; i < 4; i++) {
        assert_ok(flush(&parts[i], read_span(3 * i, 3 * i + 3)));
    }
    int64_t flushed = 0;
    assert_ok(catalog_load_revision(catalog, table.id, &flushed, &error));
    Part five = part_with_rows(5);
    Part six = part_with_rows(6);
    assert_fails(swap_parts(SWAP_MERGE, NULL, (PartList){parts, 2}, &five), STATUS_INVALID,
                 "by -1");
    assert_ok(swap_parts(SWAP_MERGE, NULL, (PartList){parts, 2}, &six));
    assert_fails(swap_parts(SWAP_EXPIRY, NULL, (PartList){parts, 1}, NULL), STATUS_CONFLICT,
                 "retired");
    assert_ok(swap_parts(SWAP_DELETE, NULL, (PartList){&six, 1}, &five));
    assert_ok(swap_parts(SWAP_EXPIRY, NULL, (PartList){&parts[2], 1}, NULL));
    DayList days;
    assert_ok(catalog_load_days_since(catalog, table.id, flushed, &arena, &days, &error));
    assert_true(days.count == 2 && days.items[1] == 1);
    assert_ok(swap_parts(SWAP_LOSS, NULL, (PartList){&parts[3], 1}, NULL));

    LedgerOutcomeList outcomes;
    assert_ok(catalog_load_outcomes(catalog, table.id, &arena, &outcomes, &error));
    assert_true(outcomes.count == 1 && outcomes.items->deleted == 1 &&
                outcomes.items->expired == 3 && outcomes.items->lost_rows == 3);
    assert_true(records_in(PART_RETIRED).count == 4 && records_in(PART_LOST).count == 1);
    PartRecordList live = records_in(PART_LIVE);
    assert_true(live.count == 1 && live.items->merge_count == 1 && live.items->arrived_us > 0);
    PartRecordList inputs;
    assert_ok(catalog_load_retired_in(catalog, table.id, flushed + 1, &arena, &inputs, &error));
    assert_true(inputs.count == 2 && inputs.items->reason == SWAP_MERGE);
}

static void a_swap_needs_its_lease(void **state) {
    (void)state;
    Part part = new_part(0);
    assert_ok(flush(&part, read_span(0, 3)));
    Lease stalled;
    Lease next;
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_MINUTE, &stalled, &error));
    clock_shift(US_PER_HOUR);
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_MINUTE, &next, &error));
    assert_fails(swap_parts(SWAP_EXPIRY, &stalled, (PartList){&part, 1}, NULL), STATUS_CONFLICT,
                 "lease");
    assert_ok(swap_parts(SWAP_EXPIRY, &next, (PartList){&part, 1}, NULL));
}

static void any_text_comes_back_and_sorts_by_its_bytes(void **state) {
    (void)state;
    Random random = random_seeded(1);
    char *endless = arena_zeroed(&arena, 20000, 1);
    for (size_t i = 0; i < 19999; i++) {
        endless[i] = (char)(i == 0 ? '~' : 'a' + random_below(&random, 26));
    }
    const RescueCount rescues[] = {
        {"\00141", 2},           {"B", 2}, {"_b'\\", 2}, {"a", 2}, {endless, 2}, {"\xc3\xa9", 2},
        {"cut \xe2\x82 \xff", 1}};
    for (int round = 0; round < 2; round++) {
        FlushCommit commit = flush_of(NULL, read_span(0, 0));
        commit.rescues = rescues;
        commit.rescue_count = COUNT_OF(rescues);
        assert_ok(catalog_commit_flush(catalog, &commit, &error));
    }
    RescueCountList counts;
    assert_ok(catalog_load_rescues(catalog, table.id, &arena, &counts, &error));
    assert_int_equal(counts.count, COUNT_OF(rescues));
    for (size_t i = 0; i < counts.count; i++) {
        assert_string_equal(counts.items[i].path, rescues[i].path);
        assert_int_equal(counts.items[i].count, 2 * rescues[i].count);
    }
    Table found = {.definition = table_definition_default(&arena, "default", "items")};
    assert_ok(catalog_create_table(catalog, &found, &schema, NULL, 0, &error));
    assert_ok(catalog_find_table(catalog, "default", "ITEMS", &arena, &found, &error));
    assert_fails(catalog_find_table(catalog, "default", "\xff", &arena, &found, &error),
                 STATUS_NOT_FOUND, "no table");
}

static void a_reader_sees_one_moment_and_keeps_its_rows_across_statements(void **state) {
    (void)state;
    static const char *const count_sql = "SELECT count(*) FROM fields";
    Catalog *reader = NULL;
    int32_t id = 0;
    assert_ok(catalog_connect_again(catalog, &reader, &error));
    Transaction transaction = transaction_begin(reader, TRANSACTION_READ, &error);
    Rows rows = transaction_query(&transaction, "SELECT id FROM fields ORDER BY id", NO_PARAMETERS);
    for (int64_t expected = 1; expected <= 3; expected++) {
        assert_true(rows_next(&rows));
        assert_ok(reserve_field("new", COLUMN_BOOL, &id));
        assert_int_equal(transaction_integer(&transaction, count_sql, NO_PARAMETERS), 3);
        assert_int_equal(rows_integer(&rows), expected);
    }
    assert_false(rows_next(&rows));
    assert_ok(transaction_end(&transaction));
    catalog_close(reader);
}

enum { RIVAL_COUNT = 4, RIVAL_FIELD_COUNT = 12 };

typedef struct {
    int first_field;
    int32_t ids[RIVAL_FIELD_COUNT];
} Rival;

static void *discover_fields(void *argument) {
    Rival *rival = argument;
    Error failure;
    Catalog *own = NULL;
    Status status = catalog_connect_again(catalog, &own, &failure);
    for (int i = 0; i < RIVAL_FIELD_COUNT && status == STATUS_OK; i++) {
        int number = (rival->first_field + i) % RIVAL_FIELD_COUNT;
        Schema wanted = {0};
        add_field(&wanted, FIELD_NONE, (char[]){(char)('a' + number), '\0'}, COLUMN_LONG);
        status = catalog_reserve(own, &(Reservation){.id = uuid_random(), .table_id = table.id},
                                 &wanted, &failure);
        rival->ids[number] = wanted.fields[0].id;
        schema_free(&wanted);
    }
    catalog_close(own);
    return NULL;
}

static void workers_that_find_fields_at_once_agree(void **state) {
    (void)state;
    Rival rivals[RIVAL_COUNT] = {[2].first_field = 1, [3].first_field = 6};
    pthread_t threads[RIVAL_COUNT];
    for (int i = 0; i < RIVAL_COUNT; i++) {
        threads[i] = thread_start("rival", discover_fields, &rivals[i]);
    }
    for (int i = 0; i < RIVAL_COUNT; i++) {
        pthread_join(threads[i], NULL);
        assert_memory_equal(rivals[i].ids, rivals[0].ids, sizeof rivals[0].ids);
    }
    schema_free(&schema);
    assert_ok(catalog_load_schema(catalog, table.id, &schema, &error));
    assert_int_equal(schema.count, 3 + RIVAL_FIELD_COUNT);
}

/* Migrates as a later Varve would, which has one migration more. */
static Status migrate_with(const char *statement) {
    const char *statements[] = {"ALTER TABLE tables ADD COLUMN remark TEXT", statement};
    size_t count = layout_migrations.count;
    Migration *items = arena_zeroed(&arena, count + 1, sizeof *items);
    memcpy(items, layout_migrations.items, count * sizeof *items);
    items[count] = (Migration){statements, COUNT_OF(statements)};
    return layout_migrate(catalog, (MigrationList){items, count + 1}, "", &error);
}

static void a_migration_runs_whole_and_once_and_shuts_out_older_programs(void **state) {
    assert_fails(migrate_with("UPDATE absent SET remark = 'x'"), STATUS_IO, "absent");
    assert_ok(flush(NULL, read_span(0, 3)));
    FlushCommit in_flight = flush_of(NULL, read_span(3, 6));
    for (int round = 0; round < 2; round++) {
        assert_ok(migrate_with("UPDATE tables SET remark = name"));
    }
    const char *newer = arena_format(&arena, "format version %zu", layout_migrations.count + 1);
    assert_fails(catalog_commit_flush(catalog, &in_flight, &error), STATUS_UNSUPPORTED, newer);
    assert_int_equal(position_of(topic), 3);
    Catalog *older = NULL;
    assert_fails(catalog_open(*state, NULL, &older, &error), STATUS_UNSUPPORTED, newer);
}

/* Makes a table, carries on after a step that fails, and ends as `context` says. */
static Status fill_with_table(void *context, Catalog *empty, Error *failure) {
    table = (Table){.definition = table_definition_default(&arena, "default", "events")};
    Table twin = table;
    assert_int_equal(catalog_create_table(empty, &table, &schema, NULL, 0, failure), STATUS_OK);
    assert_int_equal(catalog_create_table(empty, &twin, &schema, NULL, 0, failure), STATUS_EXISTS);
    return error_set(failure, *(Status *)context, "as asked");
}

static void a_restoration_is_whole_or_absent_and_shuts_out_earlier_connections(void **state) {
    Catalog *earlier = NULL;
    Lease lease;
    assert_fails(catalog_open_existing(*state, NULL, &earlier, &error), STATUS_NOT_FOUND, "");
    assert_ok(catalog_open(*state, NULL, &earlier, &error));
    assert_ok(catalog_open_existing(*state, NULL, &catalog, &error));
    assert_fails(catalog_restore(catalog, fill_with_table, &(Status){STATUS_IO}, &error), STATUS_IO,
                 "as asked");
    assert_ok(catalog_restore(catalog, fill_with_table, &(Status){STATUS_OK}, &error));
    assert_fails(catalog_restore(catalog, fill_with_table, &(Status){STATUS_OK}, &error),
                 STATUS_EXISTS, "has tables");
    assert_ok(flush(NULL, read_span(0, 3)));
    assert_fails(catalog_take_lease(earlier, "merge", US_PER_HOUR, &lease, &error),
                 STATUS_UNSUPPORTED, "replaced");
    catalog_close(earlier);
}

#define table_test(test) cmocka_unit_test_setup_teardown(test, open_with_table, close_all)

int catalog_conformance_run(const char *driver, CMFixtureFunction set_up,
                            CMFixtureFunction tear_down) {
    driver_set_up = set_up;
    driver_tear_down = tear_down;
    const struct CMUnitTest tests[] = {
        table_test(tables_are_found_whatever_the_letter_case),
        table_test(workers_agree_on_new_fields),
        table_test(parts_come_back_whole_and_by_time),
        table_test(a_stale_or_cancelled_flush_changes_nothing),
        table_test(a_commit_whose_reply_is_lost_can_be_looked_up),
        table_test(the_ledger_tiles_each_incarnation),
        table_test(rejects_are_kept_and_rescue_counts_are_bounded),
        table_test(a_retype_and_a_flush_exclude_each_other),
        table_test(a_swap_accounts_for_every_row),
        table_test(a_swap_needs_its_lease),
        table_test(a_lease_has_one_holder),
        table_test(a_process_does_not_wait_for_a_lease_that_it_left_behind),
        table_test(an_import_resumes_or_begins_again),
        table_test(any_text_comes_back_and_sorts_by_its_bytes),
        table_test(a_reader_sees_one_moment_and_keeps_its_rows_across_statements),
        table_test(workers_that_find_fields_at_once_agree),
        table_test(a_migration_runs_whole_and_once_and_shuts_out_older_programs),
        cmocka_unit_test_setup_teardown(
            a_restoration_is_whole_or_absent_and_shuts_out_earlier_connections, set_up, close_all),
        cmocka_unit_test_setup_teardown(processes_share_a_new_catalog_and_leave_no_leases, set_up,
                                        close_all),
    };
    return cmocka_run_group_tests_name(driver, tests, NULL, NULL);
}
