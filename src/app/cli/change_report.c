#include "app/cli/change_report.h"

#include "app/cli/terminal.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/plan/change_json.h"

static void append_line(Buffer *out, const char *line) {
    buffer_append_string(out, "  ");
    text_append_printable(out, slice_of_string(line));
    buffer_append_byte(out, '\n');
}

static void append_deletion(Buffer *out, const Deletion *deletion, bool is_table, Arena *arena) {
    if (deletion->records > 0) {
        append_line(out,
                    arena_format(arena, is_table ? "expires %s, at the next merge" : "deletes %s",
                                 deletion_text(deletion, is_table ? "rows" : "records", arena)));
    }
    if (deletion->is_upper_bound && deletion->records > 0) {
        append_line(out, "that is an upper bound: the broker does not list its segments, and they "
                         "could not all be found by reading (see --scan)");
    }
    if (deletion->held_records > 0) {
        append_line(out,
                    arena_format(arena, "deletes %s records (%s) later, once they are not held",
                                 units_count_text(deletion->held_records).text,
                                 units_size_text(deletion->held_bytes).text));
    }
    for (size_t i = 0; i < deletion->unread_count; i++) {
        const UnreadLoss *loss = &deletion->unread[i];
        append_line(out, arena_format(arena, "%s %s has not read %s%s of them", loss->kind,
                                      loss->name, deletion->is_upper_bound ? "up to " : "",
                                      units_count_text(loss->records).text));
    }
}

static void append_change(Buffer *out, const Change *change, bool is_table, Arena *arena) {
    if (change->kind != CHANGE_CREATE && change->kind != CHANGE_ALTER && change->note_count == 0) {
        return;
    }
    buffer_append_format(out, "%s %s %s\n",
                         change->kind == CHANGE_NONE ? "keep" : change_kind_names[change->kind],
                         is_table ? "table" : "topic", change->name);
    for (size_t i = 0; i < change->differences.count; i++) {
        append_line(out, difference_text(&change->differences.items[i], arena));
    }
    append_deletion(out, &change->deletion, is_table, arena);
    for (size_t i = 0; i < change->note_count; i++) {
        append_line(out, arena_format(arena, "note: %s", change->notes[i]));
    }
    if (change->refusal != NULL) {
        append_line(out, arena_format(arena, "refused: %s", change->refusal->message));
    }
}

static Status print_prose(const ChangeSet *changes, Error *error) {
    Arena arena = {0};
    Buffer text = {0};
    for (size_t i = 0; i < changes->topic_count; i++) {
        append_change(&text, &changes->topics[i].change, false, &arena);
    }
    for (size_t i = 0; i < changes->table_count; i++) {
        append_change(&text, &changes->tables[i].change, true, &arena);
    }
    if (changes_count(changes) == 0) {
        buffer_append_string(&text, "No changes.\n");
    }
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&text);
    arena_free(&arena);
    return status;
}

static Cell json_cell(void (*append)(Buffer *out, const Change *change), const Change *change,
                      Arena *arena) {
    Buffer json = {0};
    append(&json, change);
    Cell cell = cell_json(slice_of_string(arena_copy(arena, buffer_slice(&json))));
    buffer_free(&json);
    return cell;
}

static Status print_row(Printer *printer, const char *kind, const Change *change, Error *error) {
    Arena arena = {0};
    Cell cells[] = {cell_string(kind),
                    cell_string(change->name),
                    cell_string(change_kind_names[change->kind]),
                    json_cell(differences_append_json, change, &arena),
                    json_cell(deletion_append_json, change, &arena),
                    json_cell(notes_append_json, change, &arena),
                    cell_string(change->refusal != NULL ? change->refusal->message : NULL)};
    Status status = printer_row(printer, cells, error);
    arena_free(&arena);
    return status;
}

Status changes_print(const ChangeSet *changes, OutputFormat format, Error *error) {
    static const char *const columns[] = {"kind",         "name",  "action", "differences",
                                          "would_delete", "notes", "refusal"};
    if (format == OUTPUT_TABLE) {
        return print_prose(changes, error);
    }
    Printer *printer = printer_new(format, columns, COUNT_OF(columns));
    Status status = STATUS_OK;
    for (size_t i = 0; i < changes->topic_count && status == STATUS_OK; i++) {
        status = print_row(printer, "topic", &changes->topics[i].change, error);
    }
    for (size_t i = 0; i < changes->table_count && status == STATUS_OK; i++) {
        status = print_row(printer, "table", &changes->tables[i].change, error);
    }
    return printer_finish(printer, status, error);
}
