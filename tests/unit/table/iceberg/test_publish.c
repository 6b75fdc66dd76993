#include "base/fault.h"
#include "support/testing.h"
#include "table/catalog/images.h"
#include "table/catalog/life_cycle.h"
#include "table/iceberg/avro.h"
#include "table/iceberg/publish.h"
#include "table/iceberg/restore.h"

static Error error;

/* Its parts have no files, which publishing takes in its stride. */
typedef struct {
    Arena arena;
    const char *directory;
    Store *store;
    Catalog *catalog;
    Table table;
    Schema schema;
    Uuid incarnation;
    int64_t next_offset;
} World;

static World world_new(void **state, int64_t max_snapshots) {
    World world = {.directory = *state, .incarnation = uuid_random()};
    assert_ok(store_open(arena_format(&world.arena, "%s/archive", world.directory), &world.store,
                         &error));
    assert_ok(catalog_open(arena_format(&world.arena, "%s/catalog.db", world.directory), NULL,
                           &world.catalog, &error));
    world.table.definition = table_definition_default(&world.arena, "default", "events");
    world.table.definition.snapshot_max_count = max_snapshots;
    schema_add(&world.schema, FIELD_NONE, slice_of_string("_timestamp"), COLUMN_TIMESTAMP, 0);
    assert_ok(catalog_create_table(world.catalog, &world.table, &world.schema, NULL, 0, &error));
    return world;
}

static void world_free(World *world) {
    catalog_close(world->catalog);
    store_close(world->store);
    schema_free(&world->schema);
    arena_free(&world->arena);
}

/* One row and one reject. */
static Part flush(World *world, int64_t day) {
    int64_t offset = world->next_offset;
    world->next_offset += 2;
    SourceRange *source = arena_zeroed(&world->arena, 1, sizeof *source);
    *source = (SourceRange){world->incarnation, 0, offset, offset + 2, 1};
    Part part = {.id = uuid_random(),
                 .day = day,
                 .row_count = 1,
                 .sources = source,
                 .source_count = 1,
                 .offsets_digest = UINT64_MAX};
    part.min_time_us = part.max_time_us = day * US_PER_DAY;
    part.path = arena_format(&world->arena, "default/events/data/%s", uuid_text(part.id).text);
    RejectFile rejects = {.id = part.id,
                          .path = arena_format(&world->arena, "_rejects/%s", part.path),
                          .record_count = 1,
                          .sources = source,
                          .source_count = 1};
    LedgerSpan span = {.incarnation = world->incarnation,
                       .first_offset = offset,
                       .next_offset = offset + 2,
                       .archived = 1,
                       .rejected = 1};
    Reservation reservation = {uuid_random(), world->table.id,
                               (const char *[]){part.path, rejects.path}, 2};
    assert_ok(catalog_reserve(world->catalog, &reservation, NULL, &error));
    assert_ok(catalog_commit_flush(world->catalog,
                                   &(FlushCommit){.reservation_id = reservation.id,
                                                  .table_id = world->table.id,
                                                  .schema = &world->schema,
                                                  .parts = {&part, 1},
                                                  .reject_files = &rejects,
                                                  .reject_file_count = 1,
                                                  .spans = &span,
                                                  .span_count = 1},
                                   &error));
    return part;
}

static void retire(World *world, Part part, SwapReason reason) {
    assert_ok(catalog_commit_swap(
        world->catalog,
        &(Swap){.table_id = world->table.id, .reason = reason, .inputs = {&part, 1}}, &error));
}

static void publish(World *world) {
    assert_ok(iceberg_publish(world->store, world->catalog, &world->table, &error));
}

static Status delete_entry(void *store, const StoreEntry *entry, Error *failure) {
    return store_delete(store, entry->path, failure);
}

typedef struct {
    const char *word;
    size_t count;
} Tally;

static Status tally_entry(void *context, const StoreEntry *entry, Error *unused) {
    (void)unused;
    Tally *tally = context;
    tally->count += strstr(entry->path, tally->word) != NULL;
    return STATUS_OK;
}

static size_t count_files(World *world, const char *word) {
    Tally tally = {.word = word};
    assert_ok(store_list(world->store, "default/events/metadata", tally_entry, &tally, &error));
    return tally.count;
}

static Catalog *restore(World *world) {
    Catalog *catalog = NULL;
    assert_ok(catalog_open(arena_format(&world->arena, "%s/restored.db", world->directory), NULL,
                           &catalog, &error));
    assert_ok(iceberg_restore_tables(world->store, catalog, &error));
    return catalog;
}

static size_t count_parts(World *world, Catalog *catalog, PartState state) {
    PartRecordList records;
    assert_ok(
        catalog_load_part_records(catalog, 1, -10, 10, state, &world->arena, &records, &error));
    return records.count;
}

static void a_failure_of_any_write_is_made_good_and_its_files_are_found(void **state) {
    World world = world_new(state, 2);
    size_t flush_count = 0;
    const char *const points[] = {"store.put", "store.put.reply", "store.get", "store.delete"};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        bool has_fired = true;
        for (int hit = 1; has_fired; hit++, flush_count++) {
            flush(&world, 0);
            fault_configure(arena_format(&world.arena, "%s=error:%d", points[i], hit));
            Status status = iceberg_publish(world.store, world.catalog, &world.table, &error);
            has_fired = fault_has_fired();
            fault_configure("");
            assert_true(status == STATUS_OK || (has_fired && status == STATUS_IO));
            publish(&world);
            assert_ok(iceberg_list_unreferenced(world.store, world.catalog, &world.table,
                                                delete_entry, world.store, &error));
            assert_ok(iceberg_verify(world.store, world.catalog, &world.table, &error));
        }
    }
    /* Two snapshots, each with a metadata file, a manifest list, a manifest, a state and rejects.
     */
    assert_int_equal(count_files(&world, ""), 2 * 5 + 1);
    Catalog *restored = restore(&world);
    assert_int_equal(count_parts(&world, restored, PART_LIVE), flush_count);
    catalog_close(restored);
    world_free(&world);
}

static void a_commit_rewrites_only_the_last_list_of_reject_files(void **state) {
    World world = world_new(state, 100);
    for (int i = 0; i < REJECT_LIST_REVISIONS + 1; i++) {
        flush(&world, 0);
    }
    publish(&world);
    assert_int_equal(count_files(&world, "-rejects-"), 2);
    flush(&world, 0);
    publish(&world);
    assert_int_equal(count_files(&world, "-rejects-"), 3);

    Catalog *restored = restore(&world);
    RejectFileList files;
    assert_ok(catalog_load_reject_files(restored, 1, &world.arena, &files, &error));
    assert_int_equal(files.count, REJECT_LIST_REVISIONS + 2);
    catalog_close(restored);
    world_free(&world);
}

static void retired_and_lost_parts_are_restored_as_such(void **state) {
    World world = world_new(state, 3);
    Part parts[] = {flush(&world, -1), flush(&world, 1), flush(&world, 1), flush(&world, 2)};
    const SwapReason reasons[] = {SWAP_EXPIRY, SWAP_LOSS, SWAP_DELETE};
    publish(&world);
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        retire(&world, parts[i], reasons[i]);
        publish(&world);
    }
    int64_t oldest = 0;
    assert_ok(iceberg_oldest_revision(world.catalog, &world.table, &oldest, &error));
    assert_int_equal(oldest, COUNT_OF(parts) + 1);

    Catalog *restored = restore(&world);
    assert_int_equal(count_parts(&world, restored, PART_LIVE), 1);
    assert_int_equal(count_parts(&world, restored, PART_LOST), 1);
    assert_int_equal(count_parts(&world, restored, PART_RETIRED), 1);
    LedgerOutcomeList outcomes;
    assert_ok(catalog_load_outcomes(restored, 1, &world.arena, &outcomes, &error));
    assert_true(outcomes.items[0].expired == 1 && outcomes.items[0].lost_rows == 1 &&
                outcomes.items[0].deleted == 1);
    catalog_close(restored);
    world_free(&world);
}

static void another_tables_metadata_is_refused(void **state) {
    World world = world_new(state, 3);
    publish(&world);
    world.table.uuid = uuid_random();
    assert_fails(iceberg_check_storage(world.store, world.catalog, &world.table, &error),
                 STATUS_USAGE, "another table");
    world_free(&world);
}

static void a_cut_avro_file_gives_no_records(void **state) {
    (void)state;
    Buffer file = {0};
    avro_append_file(&file, &(AvroProperty){"key", "value"}, 1, 2, slice_of_string("ab"));
    AvroFile whole = avro_open_file(buffer_slice(&file), "key");
    assert_true(whole.count == 2 && slice_is(whole.records.rest, "ab") &&
                slice_is(whole.property, "value"));
    for (size_t size = 0; size < file.size; size++) {
        assert_int_equal(avro_open_file(slice_of(file.data, size), "key").count, 0);
    }
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_failure_of_any_write_is_made_good_and_its_files_are_found),
        scratch_test(a_commit_rewrites_only_the_last_list_of_reject_files),
        scratch_test(retired_and_lost_parts_are_restored_as_such),
        scratch_test(another_tables_metadata_is_refused),
        cmocka_unit_test(a_cut_avro_file_gives_no_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
