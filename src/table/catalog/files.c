/* The catalog's record of parts and reject files. */
#include <inttypes.h>
#include <jansson.h>

#include "base/buffer.h"
#include "table/catalog/steps.h"

static const char *format_sources(Buffer *out, const SourceRange *sources, size_t count) {
    out->size = 0;
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        const SourceRange *source = &sources[i];
        buffer_append_format(out, "%s[\"%s\",%" PRId32 ",%" PRId64 ",%" PRId64 ",%" PRId64 "]",
                             i == 0 ? "" : ",", uuid_text(source->incarnation).text,
                             source->partition, source->first_offset, source->next_offset,
                             source->count);
    }
    buffer_append_byte(out, ']');
    return buffer_string(out);
}

static bool parse_source(json_t *json, SourceRange *source) {
    const char *incarnation = NULL;
    json_int_t first = 0;
    json_int_t next = 0;
    json_int_t count = 0;
    if (json_unpack(json, "[siIII!]", &incarnation, &source->partition, &first, &next, &count) !=
        0) {
        return false;
    }
    source->first_offset = first;
    source->next_offset = next;
    source->count = count;
    return uuid_parse(slice_of_string(incarnation), &source->incarnation);
}

const SourceRange *files_read_sources(Rows *rows, const char *path, Arena *arena, size_t *count) {
    json_t *json = json_loads(rows_text(rows), 0, NULL);
    *count = json_array_size(json);
    SourceRange *sources = arena_zeroed(arena, *count, sizeof *sources);
    bool valid = json_is_array(json);
    for (size_t i = 0; i < *count && valid; i++) {
        valid = parse_source(json_array_get(json, i), &sources[i]);
    }
    if (!valid) {
        transaction_fail(rows->transaction, STATUS_CORRUPT, "the catalog's entry for %s is damaged",
                         path);
    }
    json_decref(json);
    return sources;
}

static FileFacts read_facts(Rows *rows) {
    FileFacts facts = {.size_bytes = (uint64_t)rows_integer(rows)};
    facts.checksum = (uint64_t)rows_integer(rows);
    return facts;
}

void files_add_parts(Transaction *transaction, int64_t table_id, int64_t revision, PartList parts) {
    Buffer sources = {0};
    int64_t now_us = transaction_now_us(transaction);
    for (size_t i = 0; i < parts.count; i++) {
        const Part *part = &parts.items[i];
        transaction_run(transaction,
                        "INSERT INTO parts (" PART_COLUMNS ", table_id, added_in, arrived_us) "
                        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, "
                        "$16, $17, $18, $19)",
                        WITH(as_uuid(part->id), as_text(part->path), as_integer(part->day),
                             as_integer(part->row_count), as_integer(part->key_count),
                             as_integer(part->min_time_us), as_integer(part->max_time_us),
                             as_unsigned(part->data.size_bytes), as_unsigned(part->data.checksum),
                             as_unsigned(part->index.size_bytes), as_unsigned(part->index.checksum),
                             as_unsigned(part->manifest.size_bytes),
                             as_unsigned(part->manifest.checksum),
                             as_unsigned(part->footer_checksum), as_unsigned(part->offsets_digest),
                             as_text(format_sources(&sources, part->sources, part->source_count)),
                             as_integer(table_id), as_integer(revision), as_integer(now_us)));
    }
    buffer_free(&sources);
}

void files_read_part(Rows *rows, Arena *arena, Part *part) {
    part->id = rows_uuid(rows);
    part->path = arena_string(arena, rows_text(rows));
    part->day = rows_integer(rows);
    part->row_count = rows_integer(rows);
    part->key_count = rows_integer(rows);
    part->min_time_us = rows_integer(rows);
    part->max_time_us = rows_integer(rows);
    part->data = read_facts(rows);
    part->index = read_facts(rows);
    part->manifest = read_facts(rows);
    part->footer_checksum = (uint64_t)rows_integer(rows);
    part->offsets_digest = (uint64_t)rows_integer(rows);
    part->sources = files_read_sources(rows, part->path, arena, &part->source_count);
}

static PartList load_parts(Transaction *transaction, int64_t table_id, int64_t revision,
                           int64_t min_time_us, int64_t max_time_us, Arena *arena) {
    Rows rows = transaction_query(
        transaction,
        "SELECT " PART_COLUMNS " FROM parts WHERE table_id = $1 AND day BETWEEN $2 AND $3 "
        "AND max_time_us >= $4 AND min_time_us <= $5 AND added_in <= $6 AND (retired_in IS NULL OR "
        "retired_in > $6) ORDER BY day, min_time_us, added_in, id",
        WITH(as_integer(table_id), as_integer(instant_day(min_time_us)),
             as_integer(instant_day(max_time_us)), as_integer(min_time_us), as_integer(max_time_us),
             as_integer(revision)));
    Part *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        files_read_part(&rows, arena, &items[count++]);
    }
    return (PartList){items, count};
}

Status catalog_load_parts(Catalog *catalog, int64_t table_id, int64_t min_time_us,
                          int64_t max_time_us, Arena *arena, Schema *schema, PartList *parts,
                          Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    if (schema != NULL) {
        *schema = (Schema){0};
        fields_load(&transaction, table_id, schema);
    }
    *parts = load_parts(&transaction, table_id, revision_current(&transaction, table_id),
                        min_time_us, max_time_us, arena);
    if (transaction_end(&transaction) != STATUS_OK && schema != NULL) {
        schema_free(schema);
    }
    return transaction.status;
}

Status catalog_load_snapshot_parts(Catalog *catalog, const TableSnapshot *snapshot,
                                   int64_t min_time_us, int64_t max_time_us, Arena *arena,
                                   PartList *parts, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *parts = load_parts(&transaction, snapshot->table_id, snapshot->revision, min_time_us,
                        max_time_us, arena);
    return transaction_end(&transaction);
}

static TableTotals load_totals(Transaction *transaction, int64_t table_id) {
    Rows rows = transaction_query(transaction,
                                  "SELECT count(*), coalesce(sum(row_count), 0), "
                                  "coalesce(sum(data_bytes + index_bytes + manifest_bytes), 0) "
                                  "FROM parts WHERE table_id = $1 AND retired_in IS NULL",
                                  WITH(as_integer(table_id)));
    TableTotals totals = {0};
    if (rows_next(&rows)) {
        totals.part_count = rows_integer(&rows);
        totals.row_count = rows_integer(&rows);
        totals.size_bytes = (uint64_t)rows_integer(&rows);
    }
    return totals;
}

Status catalog_load_totals(Catalog *catalog, int64_t table_id, TableTotals *totals, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *totals = load_totals(&transaction, table_id);
    return transaction_end(&transaction);
}

Status catalog_load_snapshot(Catalog *catalog, int64_t table_id, TableSnapshot *snapshot,
                             Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *snapshot =
        (TableSnapshot){.table_id = table_id, .revision = revision_current(&transaction, table_id)};
    fields_load(&transaction, table_id, &snapshot->schema);
    snapshot->totals = load_totals(&transaction, table_id);
    if (transaction_end(&transaction) != STATUS_OK) {
        schema_free(&snapshot->schema);
    }
    return transaction.status;
}

#define REJECT_FILE_COLUMNS "id, path, created_us, record_count, size_bytes, checksum, sources"

void files_add_rejects(Transaction *transaction, int64_t table_id, int64_t revision,
                       RejectFileList files) {
    Buffer sources = {0};
    for (size_t i = 0; i < files.count; i++) {
        const RejectFile *file = &files.items[i];
        transaction_run(transaction,
                        "INSERT INTO reject_files (" REJECT_FILE_COLUMNS
                        ", table_id, added_in) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                        WITH(as_uuid(file->id), as_text(file->path), as_integer(file->created_us),
                             as_integer(file->record_count), as_unsigned(file->file.size_bytes),
                             as_unsigned(file->file.checksum),
                             as_text(format_sources(&sources, file->sources, file->source_count)),
                             as_integer(table_id), as_integer(revision)));
    }
    buffer_free(&sources);
}

Status catalog_load_reject_files(Catalog *catalog, int64_t table_id, Arena *arena,
                                 RejectFileList *files, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT " REJECT_FILE_COLUMNS
        " FROM reject_files WHERE table_id = $1 ORDER BY added_in, created_us, id",
        WITH(as_integer(table_id)));
    RejectFile *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        RejectFile *file = &items[count++];
        file->id = rows_uuid(&rows);
        file->path = arena_string(arena, rows_text(&rows));
        file->created_us = rows_integer(&rows);
        file->record_count = rows_integer(&rows);
        file->file = read_facts(&rows);
        file->sources = files_read_sources(&rows, file->path, arena, &file->source_count);
    }
    *files = (RejectFileList){items, count};
    return transaction_end(&transaction);
}
