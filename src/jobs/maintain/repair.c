#include "jobs/maintain/repair.h"

#include "base/fault.h"
#include "base/instant.h"
#include "base/units.h"
#include "jobs/maintain/inventory.h"
#include "jobs/maintain/rearchive.h"

/* One commit, or none where files are put back in place. */
typedef struct {
    VacuumTable *at;
    const Damage *damage;
    Swap swap;
    NewParts outputs;
    Schema written_with;
} Repair;

static Status write_outputs(Repair *repair, Error *error) {
    const Damage *damage = repair->damage;
    const Part *part = &damage->record.part;
    if (damage->method == REPAIR_FROM_TOPIC) {
        repair->swap.schema = &repair->written_with;
        return rearchive_write(repair->at, repair->swap.inputs, &repair->outputs,
                               &repair->written_with, error);
    }
    if (damage->method == REPAIR_FROM_INPUTS) {
        return rebuild_from_inputs(repair->at, damage->inputs, &repair->outputs, error);
    }
    if (damage->method == REPAIR_ADOPT &&
        rebuild_if_retyped(repair->at, part, &repair->outputs, error) != STATUS_OK) {
        return error->status;
    }
    bool is_done = damage->method == REPAIR_GIVE_UP || repair->outputs.count > 0;
    if (!is_done &&
        rebuild_in_place(repair->at, part, damage->condition, &is_done, error) != STATUS_OK) {
        return error->status;
    }
    return is_done ? STATUS_OK
                   : rebuild_by_rewriting(repair->at, (PartList){part, 1}, &repair->outputs, error);
}

/* Planning may have taken long, and someone may be putting the files back. */
static Status check_still_lost(const Repair *repair, Error *error) {
    PartCondition now;
    if (part_examine(repair->at->job->store, &repair->damage->record.part, &now, error) !=
        STATUS_OK) {
        return error->status;
    }
    return memcmp(&now, &repair->damage->condition, sizeof now) == 0
               ? STATUS_OK
               : error_set(error, STATUS_CONFLICT, "its files have changed meanwhile");
}

static Status commit(Repair *repair, Error *error) {
    Catalog *catalog = repair->at->job->catalog;
    Swap *swap = &repair->swap;
    swap->reservation_id = repair->outputs.reservation_id;
    swap->outputs = (PartList){repair->outputs.items, repair->outputs.count};
    if (repair->damage->method == REPAIR_ADOPT) {
        return catalog_adopt_parts(catalog, swap, repair->damage->record.missed_deletion_us, error);
    }
    if (repair->damage->method != REPAIR_GIVE_UP) {
        return swap->outputs.count == 0 ? STATUS_OK : catalog_commit_swap(catalog, swap, error);
    }
    swap->reason = SWAP_LOSS;
    return check_still_lost(repair, error) == STATUS_OK ? catalog_commit_swap(catalog, swap, error)
                                                        : error->status;
}

static Status carry_out(VacuumTable *at, const Damage *damage, Error *error) {
    Repair repair = {.at = at, .damage = damage};
    size_t count = damage->joined_count + 1;
    Part *inputs = arena_zeroed(&repair.outputs.arena, count, sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = damage[i].record.part;
    }
    repair.swap = (Swap){.table_id = at->table->id,
                         .reason = SWAP_REPAIR,
                         .lease = at->job->lease,
                         .schema = &at->schema,
                         .inputs = {inputs, count}};
    const char *path = inputs[0].path;
    Status status = STATUS_OK;
    if (write_outputs(&repair, error) != STATUS_OK ||
        fault_check("repair.written", path, error) != STATUS_OK ||
        commit(&repair, error) != STATUS_OK ||
        fault_check("repair.committed", path, error) != STATUS_OK ||
        (damage->method == REPAIR_GIVE_UP &&
         part_folders_delete(at->job->store, &path, 1, &(bool){false}, error) != STATUS_OK)) {
        status = error_prefix(error, "cannot repair %s", path);
    }
    schema_free(&repair.written_with);
    arena_free(&repair.outputs.arena);
    return status;
}

static Status report(VacuumTable *at, const Damage *damage, Error *error) {
    static const Action actions[] = {
        [REPAIR_GIVE_UP] = {"mark lost", "marked lost"},
        [REPAIR_FROM_DATA] = {"rebuild from its data", "rebuilt from its data"},
        [REPAIR_FROM_INPUTS] = {"restore from the merge's inputs",
                                "restored from the merge's inputs"},
        [REPAIR_FROM_TOPIC] = {"archive again from the topic", "archived again from the topic"},
        [REPAIR_ADOPT] = {"adopt", "adopted"},
    };
    const Part *part = &damage->record.part;
    bool is_missing = part_condition_count(damage->condition, FILE_ABSENT) == PART_FILE_COUNT;
    Finding finding = {is_missing ? FINDING_MISSING : FINDING_INCOMPLETE, part->path,
                       part_size_bytes(part), NULL};
    Arena arena = {0};
    const char *detail = is_missing ? NULL : part_condition_text(damage->condition, &arena);
    if (damage->method == REPAIR_ADOPT) {
        finding.kind = FINDING_ORPHAN;
        detail = damage->record.missed_deletion_us == 0
                     ? "a lost part is back, and matches its checksum"
                     : "a lost part is back, with what was deleted from the table while it was "
                       "lost; delete that again";
    } else if (damage->method == REPAIR_GIVE_UP) {
        detail = arena_format(&arena, "%s and %s; rows: %s, from %s to %s",
                              part_condition_text(damage->condition, &arena), damage->obstacle,
                              units_count_text(part->row_count).text,
                              instant_text(part->min_time_us).text,
                              instant_text(part->max_time_us).text);
    }
    Status status = vacuum_job_report(at->job, finding, actions[damage->method], detail, error);
    arena_free(&arena);
    return status;
}

Status repair_apply(VacuumTable *at, const DamageList *damages, size_t *lost_count, Error *error) {
    for (size_t i = 0; i < damages->count;) {
        const Damage *first = &damages->items[i];
        if (vacuum_job_go_on(at->job, error) != STATUS_OK ||
            (!at->job->run->is_dry_run && carry_out(at, first, error) != STATUS_OK)) {
            return error->status;
        }
        *lost_count += first->method == REPAIR_GIVE_UP;
        for (size_t end = i + 1 + first->joined_count; i < end; i++) {
            if (report(at, &damages->items[i], error) != STATUS_OK) {
                return error->status;
            }
        }
    }
    return STATUS_OK;
}
