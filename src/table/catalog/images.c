#include "table/catalog/images.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "table/catalog/steps.h"

enum { MAX_COLUMNS = 24, CHECKSUM_DIGITS = 16 };

/* One kind of row. `kinds` has a letter for each of `columns`: i an integer, x a checksum, t text,
 * u a uuid, j JSON. In both statements $1 is the table's id. */
typedef struct {
    const char *name;
    const char *columns;
    const char *kinds;
    const char *select;
    const char *insert;
} Section;

#define SECTION(name, table, columns, kinds, rest, values)                                         \
    {                                                                                              \
        name, columns, kinds, "SELECT " columns " FROM " table " WHERE table_id = $1 " rest,       \
            "INSERT INTO " table " (table_id, " columns ") VALUES (" values ")"                    \
    }

#define TO_6 "$1, $2, $3, $4, $5, $6"
#define TO_8 TO_6 ", $7, $8"
#define TO_9 TO_8 ", $9"
#define TO_11 TO_9 ", $10, $11"
#define TO_20 TO_11 ", $12, $13, $14, $15, $16, $17, $18, $19, $20"

#define TABLE_COLUMNS                                                                              \
    "uuid, project, name, definition, owns_topic, created_us, last_field_id, revision"
#define LIVE_PART_COLUMNS PART_COLUMNS ", added_in, merge_count, arrived_us"
#define LIVE_PART_KINDS "utiiiiiixixixxxjiii"

static const Section table_sections[] = {
    {"table", TABLE_COLUMNS, "uttjiiii", "SELECT " TABLE_COLUMNS " FROM tables WHERE id = $1",
     "INSERT INTO tables (id, " TABLE_COLUMNS ") VALUES (" TO_9 ")"},
    SECTION("fields", "fields", "id, place, parent_id, name, type", "iiitt", "ORDER BY place",
            TO_6),
    SECTION("dropped_columns", "dropped_columns", "path, dropped_us", "ti", "ORDER BY path",
            "$1, $2, $3"),
    SECTION("ledger", "ledger",
            "incarnation, partition_id, first_offset, next_offset, kind, archived, rejected, "
            "tombstones, undelivered, added_in",
            "uiiitiiiii", "ORDER BY incarnation, partition_id, first_offset", TO_11),
    SECTION("outcomes", "outcomes",
            "incarnation, partition_id, replayed, expired, deleted, lost_rows, rejects_removed",
            "uiiiiii", "ORDER BY incarnation, partition_id", TO_8),
    SECTION("rescues", "rescues", "path, value_count", "ti", "ORDER BY path", "$1, $2, $3"),
    SECTION("imports", "imports",
            "content_hash, incarnation, partition_id, timestamp_ms, records_done, next_offset, "
            "finished, reading_hash, first_offset",
            "tuiiiiixi", "ORDER BY content_hash", TO_9 ", $10"),
    SECTION("lost_parts", "parts",
            LIVE_PART_COLUMNS ", retired_in, retired_us, retired_for, missed_deletion_us",
            LIVE_PART_KINDS "iiti", "AND retired_for = 'loss' ORDER BY id",
            TO_20 ", $21, $22, $23, $24"),
};

static const Section reject_section =
    SECTION("reject_files", "reject_files",
            "id, path, created_us, record_count, size_bytes, checksum, sources, added_in",
            "utiiixji", "AND added_in >= $2 AND added_in < $3 ORDER BY added_in, id", TO_9);

/* Each "+ 0" keeps the database off an index that would lead through other days' parts, or through
 * those that were retired long ago. */
#define SELECT_DAY_PARTS                                                                           \
    "SELECT " LIVE_PART_COLUMNS " FROM parts WHERE table_id = $1 AND added_in + 0 <= $3 AND "
static const Section part_section = {
    "parts", LIVE_PART_COLUMNS, LIVE_PART_KINDS,
    "SELECT * FROM (" SELECT_DAY_PARTS "retired_in IS NULL AND day = $2 UNION ALL " SELECT_DAY_PARTS
    "retired_in > $3 AND day + 0 = $2) AS listed ORDER BY added_in + 0, id",
    "INSERT INTO parts (table_id, " LIVE_PART_COLUMNS ") VALUES (" TO_20
    ") ON CONFLICT DO NOTHING RETURNING 1"};

static Slice next_column(const char **columns) {
    Slice name = slice_of(*columns, strcspn(*columns, ","));
    *columns += name.size;
    *columns += strspn(*columns, ", ");
    return name;
}

static void append_row(Buffer *out, const Section *section, Rows *rows) {
    const char *columns = section->columns;
    for (const char *kind = section->kinds; *kind != '\0'; kind++) {
        buffer_append_byte(out, kind == section->kinds ? '{' : ',');
        text_append_json(out, next_column(&columns));
        buffer_append_byte(out, ':');
        if (*kind == 'i') {
            buffer_append_format(out, "%" PRId64, rows_integer(rows));
        } else if (*kind == 'x') {
            buffer_append_format(out, "\"%016" PRIx64 "\"", (uint64_t)rows_integer(rows));
        } else if (*kind == 'j') {
            buffer_append_string(out, rows_text(rows));
        } else {
            text_append_json(out, slice_of_string(rows_text(rows)));
        }
    }
    ASSERT(*columns == '\0');
    buffer_append_byte(out, '}');
}

static void append_rows(Buffer *out, Transaction *transaction, const Section *section,
                        Parameters parameters) {
    Rows rows = transaction_query(transaction, section->select, parameters);
    buffer_append_byte(out, '[');
    for (const char *separator = "\n"; rows_next(&rows); separator = ",\n") {
        buffer_append_string(out, separator);
        append_row(out, section, &rows);
    }
    buffer_append_byte(out, ']');
}

/* Moves the buffer's text into the arena. */
static Slice keep(Buffer *text, Arena *arena) {
    Slice kept = slice_of(arena_copy(arena, buffer_slice(text)), text->size);
    buffer_free(text);
    return kept;
}

static PositionList load_positions(Transaction *transaction, int64_t table_id, Arena *arena) {
    Rows rows = transaction_query(
        transaction,
        "SELECT incarnation, partition_id, max(next_offset) FROM ledger WHERE table_id = $1 GROUP "
        "BY incarnation, partition_id "
        "ORDER BY min(min(added_in)) OVER (PARTITION BY incarnation), incarnation, partition_id",
        WITH(as_integer(table_id)));
    Position *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (; rows_next(&rows); count++) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        items[count].incarnation = rows_uuid(&rows);
        items[count].partition = (int32_t)rows_integer(&rows);
        items[count].next_offset = rows_integer(&rows);
    }
    return (PositionList){items, count};
}

static void load_reject_lists(Transaction *transaction, int64_t table_id, int64_t known_revision,
                              Arena *arena, TableImage *image) {
    bool has_only_additions =
        transaction_integer(transaction,
                            "SELECT rejects_changed_in FROM publications WHERE table_id = $1",
                            WITH(as_integer(table_id))) <= known_revision;
    image->first_reject_list = has_only_additions ? known_revision / REJECT_LIST_REVISIONS : 0;
    RejectListImage *lists = NULL;
    size_t capacity = 0;
    for (int64_t end = image->first_reject_list * REJECT_LIST_REVISIONS;;) {
        Rows rows = transaction_query(transaction,
                                      "SELECT added_in FROM reject_files WHERE table_id = $1 AND "
                                      "added_in >= $2 ORDER BY added_in LIMIT 1",
                                      WITH(as_integer(table_id), as_integer(end)));
        if (!rows_next(&rows)) {
            break;
        }
        int64_t number = rows_integer(&rows) / REJECT_LIST_REVISIONS;
        end = (number + 1) * REJECT_LIST_REVISIONS;
        Buffer text = {0};
        append_rows(
            &text, transaction, &reject_section,
            WITH(as_integer(table_id), as_integer(end - REJECT_LIST_REVISIONS), as_integer(end)));
        lists = arena_grow(arena, lists, &capacity, image->reject_list_count + 1, sizeof *lists);
        lists[image->reject_list_count++] = (RejectListImage){number, keep(&text, arena)};
    }
    image->reject_lists = lists;
}

Status catalog_load_image(Catalog *catalog, int64_t table_id, int64_t known_revision, Arena *arena,
                          TableImage *image, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *image = (TableImage){.revision = revision_current(&transaction, table_id)};
    Rows rows = transaction_query(&transaction,
                                  "SELECT last_field_id, definition FROM tables WHERE id = $1",
                                  WITH(as_integer(table_id)));
    if (rows_next(&rows)) {
        image->last_field_id = (int32_t)rows_integer(&rows);
        transaction.status =
            table_definition_from_json(rows_text(&rows), arena, &image->definition, error);
    }
    fields_load(&transaction, table_id, &image->schema);
    image->positions = load_positions(&transaction, table_id, arena);
    Buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(table_sections); i++) {
        buffer_append_format(&text, "%s\n\"%s\":", i == 0 ? "{" : ",", table_sections[i].name);
        append_rows(&text, &transaction, &table_sections[i], WITH(as_integer(table_id)));
    }
    buffer_append_byte(&text, '}');
    image->json = keep(&text, arena);
    load_reject_lists(&transaction, table_id, known_revision, arena, image);
    if (transaction_end(&transaction) != STATUS_OK) {
        schema_free(&image->schema);
    }
    return transaction.status;
}

Status catalog_load_day_image(Catalog *catalog, int64_t table_id, int64_t revision, int64_t day,
                              Arena *arena, DayImage *image, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows =
        transaction_query(&transaction, part_section.select,
                          WITH(as_integer(table_id), as_integer(day), as_integer(revision)));
    Buffer text = {0};
    Part *parts = NULL;
    size_t count = 0;
    size_t capacity = 0;
    buffer_append_byte(&text, '[');
    for (; rows_next(&rows); count++) {
        Rows same_row = rows;
        parts = arena_grow(arena, parts, &capacity, count + 1, sizeof *parts);
        files_read_part(&rows, arena, &parts[count]);
        buffer_append_string(&text, count == 0 ? "" : ",\n");
        append_row(&text, &part_section, &same_row);
    }
    buffer_append_byte(&text, ']');
    *image = (DayImage){{parts, count}, (const char *)keep(&text, arena).data};
    return transaction_end(&transaction);
}

static bool read_value(char kind, const json_t *value, Arena *arena, Parameter *parameter) {
    const char *text = json_string_value(value);
    if (kind == 'i') {
        *parameter = as_integer(json_integer_value(value));
        return json_is_integer(value);
    }
    if (kind == 'j') {
        char *dump = value == NULL ? NULL : json_dumps(value, JSON_COMPACT);
        *parameter = as_text(arena_string(arena, dump));
        free(dump);
        return parameter->text != NULL;
    }
    if (text == NULL) {
        return false;
    }
    if (kind == 'x') {
        *parameter = as_unsigned(strtoull(text, NULL, 16));
        return strspn(text, "0123456789abcdef") == CHECKSUM_DIGITS;
    }
    Uuid uuid;
    *parameter = as_text(text);
    return kind == 't' || uuid_parse(slice_of_string(text), &uuid);
}

/* Returns whether the statement gave a row. */
static bool insert_row(Transaction *transaction, const Section *section, int64_t table_id,
                       const json_t *row) {
    Arena arena = {0};
    Parameter parameters[MAX_COLUMNS] = {as_integer(table_id)};
    size_t count = 1;
    const char *columns = section->columns;
    for (const char *kind = section->kinds; *kind != '\0'; kind++) {
        const char *name = arena_copy(&arena, next_column(&columns));
        if (!read_value(*kind, json_object_get(row, name), &arena, &parameters[count++])) {
            transaction_fail(transaction, STATUS_CORRUPT, "a row of \"%s\" has no valid \"%s\"",
                             section->name, name);
        }
    }
    bool gave_row = transaction_run(transaction, section->insert, (Parameters){parameters, count});
    arena_free(&arena);
    return gave_row;
}

static size_t row_count(Transaction *transaction, const Section *section, const json_t *rows) {
    if (!json_is_array(rows)) {
        transaction_fail(transaction, STATUS_CORRUPT, "the rows of \"%s\" are missing",
                         section->name);
    }
    return json_array_size(rows);
}

static void insert_rows(Transaction *transaction, const Section *section, int64_t table_id,
                        const json_t *rows) {
    for (size_t i = 0; i < row_count(transaction, section, rows); i++) {
        insert_row(transaction, section, table_id, json_array_get(rows, i));
    }
}

Status catalog_restore(Catalog *catalog, CatalogFill *fill, void *context, Error *error) {
    Uuid instance = uuid_random();
    Transaction transaction = transaction_begin(catalog, TRANSACTION_LONG_WRITE, error);
    if (transaction_run(&transaction, "SELECT 1 FROM tables LIMIT 1", NO_PARAMETERS)) {
        transaction_fail(&transaction, STATUS_EXISTS, "%s is there, and has tables", catalog->name);
    }
    transaction_run(&transaction, "UPDATE varve_catalog SET instance = $1",
                    WITH(as_uuid(instance)));
    if (transaction_ok(&transaction)) {
        catalog->is_restoring = true;
        transaction.status = fill(context, catalog, error);
        catalog->is_restoring = false;
    }
    if (transaction_end(&transaction) == STATUS_OK) {
        catalog->instance = instance;
    }
    return transaction.status;
}

Status catalog_restore_identity(Catalog *catalog, Uuid uuid, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    transaction_run(&transaction, "UPDATE varve_catalog SET uuid = $1", WITH(as_uuid(uuid)));
    if (transaction_end(&transaction) == STATUS_OK) {
        catalog->uuid = uuid;
    }
    return transaction.status;
}

Status catalog_restore_table(Catalog *catalog, const json_t *image, const Publication *publication,
                             int64_t *table_id, Error *error) {
    Arena arena = {0};
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    *table_id = transaction_integer(
        &transaction,
        "UPDATE varve_catalog SET last_table_id = last_table_id + 1 RETURNING last_table_id",
        NO_PARAMETERS);
    for (size_t i = 0; i < COUNT_OF(table_sections); i++) {
        insert_rows(&transaction, &table_sections[i], *table_id,
                    json_object_get(image, table_sections[i].name));
    }
    publication_store(&transaction, *table_id, publication,
                      load_positions(&transaction, *table_id, &arena));
    arena_free(&arena);
    return transaction_end(&transaction);
}

Status catalog_restore_reject_files(Catalog *catalog, int64_t table_id, const json_t *rows,
                                    Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    insert_rows(&transaction, &reject_section, table_id, rows);
    return transaction_end(&transaction);
}

Status catalog_restore_parts(Catalog *catalog, int64_t table_id, const json_t *rows,
                             int64_t retired_in, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    for (size_t i = 0; i < row_count(&transaction, &part_section, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (insert_row(&transaction, &part_section, table_id, row) && retired_in != 0) {
            /* The true reason is not published. With this one, no repair takes rows from it. */
            transaction_run(
                &transaction,
                "UPDATE parts SET retired_in = $2, retired_us = $3, retired_for = $4 WHERE id = $1",
                WITH(as_text(json_string_value(json_object_get(row, "id"))), as_integer(retired_in),
                     as_integer(transaction_now_us(&transaction)),
                     as_text(swap_reason_names[SWAP_ALTER])));
        }
    }
    return transaction_end(&transaction);
}
