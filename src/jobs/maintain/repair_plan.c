#include <stdlib.h>

#include "jobs/maintain/offset_set.h"
#include "jobs/maintain/rearchive.h"
#include "jobs/maintain/repair.h"

static Status look_in_storage(VacuumTable *at, Damage *damage, Error *error) {
    if (damage->condition.files[PART_FILE_DATA] == FILE_SOUND) {
        damage->method = damage->record.state == PART_LOST ? REPAIR_ADOPT : REPAIR_FROM_DATA;
        return STATUS_OK;
    }
    Status status = rebuild_find_inputs(at, &damage->record, &damage->inputs, error);
    damage->method = damage->inputs.count > 0 ? REPAIR_FROM_INPUTS : REPAIR_GIVE_UP;
    return status;
}

/* Those that need the topic come last, so that they find their neighbours mended. */
static int compare_damages(const void *left, const void *right) {
    const Damage *a = left;
    const Damage *b = right;
    int order = (a->method == REPAIR_GIVE_UP) - (b->method == REPAIR_GIVE_UP);
    int64_t a_us = a->record.part.min_time_us;
    int64_t b_us = b->record.part.min_time_us;
    if (order == 0) {
        order = (a_us > b_us) - (a_us < b_us);
    }
    return order != 0 ? order : strcmp(a->record.part.path, b->record.part.path);
}

/* Moves behind the first those whose rows may be among its own, or among theirs in turn, and
 * returns how many that makes with it. The others keep their order. */
static size_t gather_entangled(Damage *damages, size_t count) {
    size_t size = 1;
    for (size_t member = 0; member < size; member++) {
        Part part = damages[member].record.part;
        OffsetSet ranges = offset_set_new((PartList){&part, 1});
        for (size_t i = size; i < count && damages[i].record.part.min_time_us <= part.max_time_us;
             i++) {
            Damage other = damages[i];
            if (other.record.part.max_time_us >= part.min_time_us &&
                offset_set_meets(&ranges, other.record.part.sources,
                                 other.record.part.source_count)) {
                memmove(damages + size + 1, damages + size, (i - size) * sizeof other);
                damages[size++] = other;
            }
        }
        offset_set_free(&ranges);
    }
    return size;
}

static Status look_in_topic(VacuumTable *at, Damage *damages, size_t count, Error *error) {
    Part *parts = memory_zeroed(count, sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        parts[i] = damages[i].record.part;
    }
    const char *obstacle = NULL;
    Status status = rearchive_check(at, (PartList){parts, count}, &obstacle, error);
    free(parts);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        if (obstacle == NULL) {
            damages[i].method = REPAIR_FROM_TOPIC;
            damages[i].joined_count = count - 1 - i;
        } else if (count > 1) {
            status = look_in_topic(at, &damages[i], 1, error);
        } else {
            damages[i].obstacle = obstacle;
        }
    }
    return status;
}

Status repair_plan(VacuumTable *at, DamageList *damages, Error *error) {
    for (size_t i = 0; i < damages->count; i++) {
        if (look_in_storage(at, &damages->items[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    if (damages->count > 1) {
        qsort(damages->items, damages->count, sizeof *damages->items, compare_damages);
    }
    for (size_t i = 0, size = 1; i < damages->count; i += size) {
        Damage *first = &damages->items[i];
        if (first->method != REPAIR_GIVE_UP) {
            continue;
        }
        size = gather_entangled(first, damages->count - i);
        if (vacuum_job_go_on(at->job, error) != STATUS_OK ||
            look_in_topic(at, first, size, error) != STATUS_OK) {
            return error_prefix(error, "cannot tell whether %s can be repaired",
                                first->record.part.path);
        }
    }
    return STATUS_OK;
}
