/* Flushes and merges go on meanwhile, so the order of reading matters: the revision, storage, the
 * reservations, the parts. A part of that revision was whole before the listing began. A listed
 * file was reserved before it was written, so it is by now reserved, committed or given up. */
#include "jobs/maintain/vacuum_plan.h"

#include <stdlib.h>

#include "jobs/maintain/inventory.h"
#include "jobs/maintain/last_copies.h"
#include "table/catalog/drops.h"
#include "table/iceberg/publish.h"
#include "table/part/manifest.h"
#include "table/part/part_writer.h"

typedef struct {
    VacuumPlan *plan;
    VacuumJob *job;
    Inventory inventory;
    int64_t revision;
    Map last_chances; /* revisions whose merge's inputs are about to go */
} Planner;

static void add(VacuumPlan *plan, LeftoverList *list, Leftover leftover) {
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof leftover);
    leftover.path = arena_string(&plan->at.arena, leftover.path);
    list->items[list->count++] = leftover;
}

void vacuum_plan_keep(VacuumPlan *plan, Finding finding) {
    plan->kept = arena_grow(&plan->at.arena, plan->kept, &plan->kept_capacity, plan->kept_count + 1,
                            sizeof finding);
    plan->kept[plan->kept_count++] = finding;
}

/* NULL for the path of anything else. */
static PartFolder *folder_at(const Planner *planner, const char *path) {
    const TableDefinition *table = &planner->plan->at.table->definition;
    char *prefix = string_format("%s/%s/data/", table->project, table->name);
    const char *rest = strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) : "";
    free(prefix);
    int64_t day = 0;
    Uuid id;
    return path_take_day(&rest, &day) && path_take_uuid(&rest, &id)
               ? inventory_find(&planner->inventory, day, id)
               : NULL;
}

/* A reservation whose files are still growing has a writer. */
static void plan_reservation(Planner *planner, const ReservedPath *paths, size_t count) {
    bool is_stale = paths[0].created_us <= planner->job->due_us;
    for (size_t i = 0; i < count && paths[i].path != NULL; i++) {
        PartFolder *folder = folder_at(planner, paths[i].path);
        if (folder != NULL) {
            folder->is_known = true;
            is_stale &= folder->modified_us <= planner->job->due_us;
        }
    }
    for (size_t i = 0; i < count && is_stale; i++) {
        const PartFolder *folder = paths[i].path == NULL ? NULL : folder_at(planner, paths[i].path);
        add(planner->plan, &planner->plan->abandoned,
            (Leftover){.path = paths[i].path,
                       .size_bytes = folder == NULL ? 0 : folder->size_bytes,
                       .reservation_id = paths[i].reservation_id});
    }
}

static Status plan_reservations(Planner *planner, Error *error) {
    Arena arena = {0};
    ReservedPathList paths = {0};
    Status status = catalog_load_reserved_paths(planner->job->catalog, planner->plan->at.table->id,
                                                &arena, &paths, error);
    for (size_t first = 0, end = 0; first < paths.count && status == STATUS_OK; first = end) {
        while (end < paths.count &&
               uuid_equal(paths.items[end].reservation_id, paths.items[first].reservation_id)) {
            end++;
        }
        plan_reservation(planner, paths.items + first, end - first);
    }
    arena_free(&arena);
    return status;
}

static void add_damage(VacuumPlan *plan, const PartRecord *record, PartCondition condition) {
    DamageList *list = &plan->damages;
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    Damage *damage = &list->items[list->count++];
    *damage = (Damage){.record = *record, .condition = condition};
    Part *part = &damage->record.part;
    part->path = arena_string(&plan->at.arena, part->path);
    part->sources = memcpy(arena_zeroed(&plan->at.arena, part->source_count, sizeof *part->sources),
                           part->sources, part->source_count * sizeof *part->sources);
}

/* Sizes say nothing of a flipped bit, so a merged part is read before its inputs are deleted. */
static Status plan_live(Planner *planner, const PartRecord *record, const PartFolder *folder,
                        Error *error) {
    planner->plan->live_count++;
    bool is_read = !part_folder_fits(folder, &record->part) ||
                   planner->job->options.checks_checksums ||
                   map_get(&planner->last_chances,
                           slice_of(&record->added_in, sizeof record->added_in)) != NULL;
    if (!is_read || record->added_in > planner->revision) {
        return STATUS_OK;
    }
    PartCondition condition;
    if (vacuum_job_go_on(planner->job, error) != STATUS_OK ||
        part_examine(planner->job->store, &record->part, &condition, error) != STATUS_OK) {
        return error->status;
    }
    if (part_condition_count(condition, FILE_SOUND) < PART_FILE_COUNT) {
        add_damage(planner->plan, record, condition);
    }
    return STATUS_OK;
}

static Status plan_lost(Planner *planner, const PartRecord *record, const PartFolder *folder,
                        Error *error) {
    PartCondition condition;
    if (folder == NULL) {
        return STATUS_OK;
    }
    if (part_examine(planner->job->store, &record->part, &condition, error) != STATUS_OK) {
        return error->status;
    }
    bool is_back = condition.files[PART_FILE_DATA] == FILE_SOUND;
    if (is_back && record->missed_deletion_us != 0 && !planner->job->options.adopts_deleted) {
        Arena *arena = &planner->plan->at.arena;
        const char *reason =
            arena_format(arena,
                         "a lost part is back, but may hold rows or a column that were deleted "
                         "while it was lost, last at %s; pass --adopt, and then delete them again",
                         instant_text(record->missed_deletion_us).text);
        vacuum_plan_keep(planner->plan,
                         (Finding){FINDING_ORPHAN, arena_string(arena, record->part.path),
                                   folder->size_bytes, reason});
    } else if (is_back) {
        add_damage(planner->plan, record, condition);
    } else if (folder->modified_us <= planner->job->due_us) {
        add(planner->plan, &planner->plan->remains,
            (Leftover){.path = record->part.path,
                       .size_bytes = folder->size_bytes,
                       .id = record->part.id});
    }
    return STATUS_OK;
}

static Status plan_part(Planner *planner, const PartRecord *record, Error *error) {
    const Part *part = &record->part;
    PartFolder *folder = inventory_find(&planner->inventory, part->day, part->id);
    if (folder != NULL) {
        folder->is_known = true;
        folder->is_live = record->state == PART_LIVE;
    }
    if (record->state == PART_LIVE) {
        return plan_live(planner, record, folder, error);
    }
    if (record->state == PART_LOST) {
        return plan_lost(planner, record, folder, error);
    }
    if (record->retired_us <= planner->job->due_us) {
        add(planner->plan, &planner->plan->retired,
            (Leftover){.path = part->path,
                       .size_bytes = folder == NULL ? 0 : folder->size_bytes,
                       .id = part->id,
                       .retired_in = record->retired_in});
        if (record->reason == SWAP_MERGE || record->reason == SWAP_REPAIR) {
            map_put(&planner->last_chances,
                    slice_of(&record->retired_in, sizeof record->retired_in), planner);
        }
    }
    return STATUS_OK;
}

/* In the order they were added, so a merge's inputs come before its output. */
static Status plan_parts(Planner *planner, Error *error) {
    PartCursor cursor = {0};
    PartRecordList page = {0};
    Status status = STATUS_OK;
    do {
        Arena arena = {0};
        status = vacuum_job_go_on(planner->job, error);
        if (status == STATUS_OK) {
            status = catalog_load_part_page(planner->job->catalog, planner->plan->at.table->id,
                                            &cursor, &arena, &page, error);
        }
        for (size_t i = 0; i < page.count && status == STATUS_OK; i++) {
            status = plan_part(planner, &page.items[i], error);
        }
        arena_free(&arena);
    } while (status == STATUS_OK && page.count > 0);
    return status;
}

static Status check_owner(const Planner *planner, const char *path, Error *error) {
    const Table *table = planner->plan->at.table;
    Uuid owner;
    Status status = manifest_read_owner(planner->job->store, path, &owner, error);
    if (status == STATUS_OK && !uuid_equal(owner, table->uuid)) {
        error_set(error, STATUS_CORRUPT,
                  "%s belongs to another table: it names %s, and this one is %s", path,
                  uuid_text(owner).text, uuid_text(table->uuid).text);
        return error_hint(error,
                          "check the storage setting, or move that part out of the table's folder");
    }
    return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(((const Leftover *)left)->path, ((const Leftover *)right)->path);
}

static Status plan_orphans(Planner *planner, Error *error) {
    VacuumPlan *plan = planner->plan;
    Status status = STATUS_OK;
    size_t cursor = 0;
    for (const PartFolder *folder;
         status == STATUS_OK &&
         (folder = map_next(&planner->inventory.folders, &cursor)) != NULL;) {
        if (folder->is_known) {
            continue;
        }
        Arena arena = {0};
        const char *path = part_path(plan->at.table, folder->day, folder->id, &arena);
        if (folder->file_bytes[PART_FILE_MANIFEST] > 0) {
            status = check_owner(planner, path, error);
        }
        if (folder->modified_us <= planner->job->due_us) {
            add(plan, &plan->orphans,
                (Leftover){.path = path,
                           .size_bytes = folder->size_bytes,
                           .id = folder->id,
                           .day = folder->day});
        }
        arena_free(&arena);
    }
    if (plan->orphans.count > 1) {
        qsort(plan->orphans.items, plan->orphans.count, sizeof(Leftover), compare_paths);
    }
    return status;
}

static bool holds_damage(const VacuumPlan *plan, const char *folder) {
    for (size_t i = 0; i < plan->damages.count; i++) {
        if (strncmp(plan->damages.items[i].record.part.path, folder, strlen(folder)) == 0) {
            return true;
        }
    }
    return false;
}

/* A repair may fill an empty folder. Files in a reserved or an orphaned folder go with it, or stay
 * with it. */
static void plan_strays(Planner *planner) {
    for (size_t i = 0; i < planner->inventory.stray_count; i++) {
        const StoreEntry *stray = &planner->inventory.strays[i];
        const PartFolder *folder = folder_at(planner, stray->path);
        if (stray->modified_us <= planner->job->due_us &&
            (folder == NULL ? !holds_damage(planner->plan, stray->path) : folder->is_live)) {
            add(planner->plan, &planner->plan->strays,
                (Leftover){.path = stray->path, .size_bytes = stray->size_bytes});
        }
    }
}

static Status plan_metadata(void *context, const StoreEntry *entry, Error *error) {
    (void)error;
    const Planner *planner = context;
    if (entry->modified_us <= planner->job->due_us) {
        add(planner->plan, &planner->plan->strays,
            (Leftover){.path = entry->path, .size_bytes = entry->size_bytes});
    }
    return STATUS_OK;
}

static Status compare_with_storage(Planner *planner, Error *error) {
    VacuumPlan *plan = planner->plan;
    const Table *table = plan->at.table;
    Store *store = planner->job->store;
    Catalog *catalog = planner->job->catalog;
    if (iceberg_check_storage(store, catalog, table, error) != STATUS_OK) {
        return error->status = error->status == STATUS_USAGE ? STATUS_CORRUPT : error->status;
    }
    if (catalog_load_revision(catalog, table->id, &planner->revision, error) != STATUS_OK ||
        catalog_load_schema(catalog, table->id, &plan->at.schema, error) != STATUS_OK ||
        inventory_take(store, table, &planner->inventory, error) != STATUS_OK ||
        plan_reservations(planner, error) != STATUS_OK || plan_parts(planner, error) != STATUS_OK ||
        plan_orphans(planner, error) != STATUS_OK) {
        return error->status;
    }
    plan_strays(planner);
    return iceberg_list_unreferenced(store, catalog, table, plan_metadata, planner, error);
}

/* A flush that was under way can write its files after the drop has emptied the folder. */
static Status look_after_drop(Planner *planner, Error *error) {
    VacuumPlan *plan = planner->plan;
    const Table *table = plan->at.table;
    DroppedTable dropped;
    Status status = catalog_find_drop(planner->job->catalog, table->definition.project,
                                      table->definition.name, &plan->at.arena, &dropped, error);
    plan->has_unfinished_drop = status == STATUS_OK;
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    if (inventory_take(planner->job->store, table, &planner->inventory, error) != STATUS_OK) {
        return error->status;
    }
    status = plan_orphans(planner, error);
    if (status == STATUS_CORRUPT || status == STATUS_UNSUPPORTED) {
        /* The folder is someone else's by now. */
        plan->orphans.count = 0;
        return STATUS_OK;
    }
    plan_strays(planner);
    return status;
}

Status vacuum_plan_make(VacuumPlan *plan, Error *error) {
    Planner planner = {.plan = plan, .job = plan->at.job};
    Status status =
        plan->is_dropped ? look_after_drop(&planner, error) : compare_with_storage(&planner, error);
    inventory_free(&planner.inventory);
    map_free(&planner.last_chances);
    if (status != STATUS_OK || plan->is_dropped) {
        return status;
    }
    return repair_plan(&plan->at, &plan->damages, error) == STATUS_OK
               ? last_copies_keep(plan, error)
               : error->status;
}

void vacuum_plan_free(VacuumPlan *plan) {
    free(plan->damages.items);
    free(plan->retired.items);
    free(plan->abandoned.items);
    free(plan->orphans.items);
    free(plan->remains.items);
    free(plan->strays.items);
    schema_free(&plan->at.schema);
    arena_free(&plan->at.arena);
}
