#include "app/service/status_report.h"

#include "app/service/health.h"
#include "app/service/lost_catalog.h"
#include "table/catalog/repartitions.h"

static Section table_section(const Health *health, Arena *arena) {
    static const char *const columns[] = {
        "table",   "rows",     "parts",          "bytes", "lag",      "unpublished",
        "rejects", "expiring", "rescued_values", "gaps",  "lost_rows"};
    Section section = {
        .name = "tables", .title = "Tables", .columns = columns, .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < health->table_count; i++) {
        const TableHealth *each = &health->tables[i];
        Cell cells[] = {cell_string(each->table->definition.name),
                        cell_integer(each->totals.row_count),
                        cell_integer(each->totals.part_count),
                        cell_size((int64_t)each->totals.size_bytes),
                        each->lag < 0 ? cell_null() : cell_integer(each->lag),
                        cell_integer(each->unpublished_commits),
                        cell_integer(each->rejects),
                        cell_integer(each->rejects_expiring),
                        cell_integer(each->rescued_values),
                        cell_integer(each->gaps),
                        cell_integer(each->lost_rows)};
        section_add_row(&section, cells, arena);
    }
    return section;
}

static Section schedule_section(const Health *health, Arena *arena) {
    static const char *const columns[] = {"job",      "schedule", "next_run",
                                          "last_run", "outcome",  "result"};
    Section section = {.name = "schedules",
                       .title = "Schedules",
                       .columns = columns,
                       .column_count = COUNT_OF(columns)};
    for (const ScheduleHealth *each = health->schedules; each < health->schedules + SCHEDULE_COUNT;
         each++) {
        Cell cells[COUNT_OF(columns)] = {
            cell_string(each->schedule->job), cell_string(each->schedule->text),
            each->next_us == CRON_NEVER ? cell_null() : cell_instant(each->next_us)};
        if (each->last != NULL) {
            cells[3] =
                cell_instant(each->last->started_us - each->last->started_us % US_PER_SECOND);
            cells[4] = cell_string(each->last->has_failed ? "failed" : "ok");
            cells[5] = cell_string(each->last->result);
        }
        section_add_row(&section, cells, arena);
    }
    return section;
}

static Section repartition_section(RepartitionList list, Arena *arena) {
    static const char *const columns[] = {"topic",       "partitions", "retention_bytes",
                                          "final_bytes", "since",      "waits_for"};
    Section section = {.name = "repartitions",
                       .title = "Repartitions",
                       .columns = columns,
                       .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < list.count; i++) {
        const Repartition *each = &list.items[i];
        Cell cells[] = {cell_string(each->topic),
                        cell_integer(each->new_partitions),
                        cell_integer(each->old_limit_bytes),
                        cell_integer(each->new_limit_bytes),
                        cell_instant(each->started_us - each->started_us % US_PER_SECOND),
                        cell_string(each->waits_for)};
        section_add_row(&section, cells, arena);
    }
    return section;
}

static Status load_repartitions(Workspace *workspace, Arena *arena, RepartitionList *list,
                                Error *error) {
    Catalog *catalog = NULL;
    *list = (RepartitionList){0};
    if (workspace_has_no_catalog(workspace)) {
        return STATUS_OK;
    }
    return workspace_catalog_as_is(workspace, &catalog, error) == STATUS_OK
               ? catalog_list_repartitions(catalog, arena, list, error)
               : error->status;
}

static Section problem_section(const Health *health, Arena *arena) {
    static const char *const columns[] = {"message"};
    Section section = {.name = "problems",
                       .title = "Problems",
                       .columns = columns,
                       .column_count = COUNT_OF(columns),
                       .is_prose = true};
    for (size_t i = 0; i < health->problem_count; i++) {
        section_add_row(&section, (Cell[]){cell_string(health->problems[i])}, arena);
    }
    return section;
}

/* This lists each table's metadata, which is too dear for the readings that a server takes. */
static void check_catalog_age(Workspace *workspace, Health *health, Arena *arena) {
    Catalog *catalog = NULL;
    Error error;
    if (health->table_count > 0 && health->is_storage_up &&
        workspace_catalog_as_is(workspace, &catalog, &error) == STATUS_OK &&
        lost_catalog_check_current(workspace_settings(workspace), catalog, NULL, &error) !=
            STATUS_OK) {
        health_add_problem(health, arena_format(arena, "%s; %s", error.message, error.hint), arena);
    }
}

Status status_report(Workspace *workspace, Arena *arena, Report *report, Error *error) {
    Health health;
    RepartitionList repartitions;
    if (health_gather(workspace, arena, &health, error) != STATUS_OK ||
        load_repartitions(workspace, arena, &repartitions, error) != STATUS_OK) {
        return error->status;
    }
    check_catalog_age(workspace, &health, arena);
    const Settings *settings = workspace_settings(workspace);
    *report = (Report){.page.arena = arena};
    Page *page = &report->page;
    page_add_fact(page, "healthy", cell_bool(health.problem_count == 0));
    page_add_fact(page, "project", cell_string(settings->project));
    page_add_fact(page, "storage", cell_string(health.is_storage_up ? "up" : "down"));
    page_add_fact(page, "timezone",
                  cell_string(settings->timezone != NULL ? settings->timezone : "local"));
    report_add_section(report, table_section(&health, arena));
    report_add_section(report, schedule_section(&health, arena));
    report_add_section(report, repartition_section(repartitions, arena));
    report_add_section(report, problem_section(&health, arena));
    return STATUS_OK;
}
