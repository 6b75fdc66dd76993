#include "jobs/maintain/last_copies.h"

#include "jobs/maintain/offset_set.h"
#include "table/part/manifest.h"

#define ADVICE "take what you need from its data.parquet, and then remove the folder"

/* What a table lacks. */
typedef struct {
    VacuumPlan *plan;
    Arena arena;
    LedgerSpanList spans;
    Part *lost; /* or about to be */
    size_t lost_count;
} Shortfall;

static bool is_adopted(const VacuumPlan *plan, Uuid id) {
    for (size_t i = 0; i < plan->damages.count; i++) {
        if (uuid_equal(plan->damages.items[i].record.part.id, id)) {
            return true;
        }
    }
    return false;
}

static Status load_shortfall(Shortfall *shortfall, Error *error) {
    const VacuumPlan *plan = shortfall->plan;
    Catalog *catalog = plan->at.job->catalog;
    int64_t table_id = plan->at.table->id;
    PartRecordList lost;
    if (catalog_load_ledger(catalog, table_id, &shortfall->arena, &shortfall->spans, error) !=
            STATUS_OK ||
        catalog_load_part_records(catalog, table_id, INT64_MIN, INT64_MAX, PART_LOST,
                                  &shortfall->arena, &lost, error) != STATUS_OK) {
        return error->status;
    }
    shortfall->lost =
        arena_zeroed(&shortfall->arena, lost.count + plan->damages.count, sizeof(Part));
    for (size_t i = 0; i < lost.count; i++) {
        if (!is_adopted(plan, lost.items[i].part.id)) {
            shortfall->lost[shortfall->lost_count++] = lost.items[i].part;
        }
    }
    for (size_t i = 0; i < plan->damages.count; i++) {
        const Damage *damage = &plan->damages.items[i];
        if (damage->method == REPAIR_GIVE_UP) {
            shortfall->lost[shortfall->lost_count++] = damage->record.part;
        }
    }
    return STATUS_OK;
}

/* This and the next give the reason to keep a part, or NULL. */
static const char *meets_a_loss(const Shortfall *shortfall, const Part *part) {
    for (size_t i = 0; i < shortfall->lost_count; i++) {
        const Part *lost = &shortfall->lost[i];
        if (lost->day != part->day) {
            continue;
        }
        OffsetSet ranges = offset_set_new((PartList){lost, 1});
        bool meets = offset_set_meets(&ranges, part->sources, part->source_count);
        offset_set_free(&ranges);
        if (meets) {
            return arena_format(&shortfall->plan->at.arena,
                                "it may hold rows of the lost part %s; " ADVICE,
                                uuid_text(lost->id).text);
        }
    }
    return NULL;
}

static const char *has_unread_offsets(const Shortfall *shortfall, const Part *part) {
    for (size_t i = 0; i < part->source_count; i++) {
        const SourceRange *source = &part->sources[i];
        bool is_read = false;
        for (size_t j = 0; j < shortfall->spans.count && !is_read; j++) {
            const LedgerSpan *span = &shortfall->spans.items[j];
            is_read = span->kind == LEDGER_READ && span->partition == source->partition &&
                      uuid_equal(span->incarnation, source->incarnation) &&
                      span->first_offset <= source->first_offset &&
                      source->next_offset <= span->next_offset;
        }
        if (!is_read) {
            return "it has offsets that the table has not archived, and goes once they are; if "
                   "they have left the topic, " ADVICE;
        }
    }
    return NULL;
}

static Status judge_retired(const Shortfall *shortfall, const Leftover *retired, Arena *arena,
                            const char **reason, Error *error) {
    if (shortfall->lost_count == 0 || retired->size_bytes == 0) {
        return STATUS_OK;
    }
    PartRecord record;
    if (catalog_find_part(shortfall->plan->at.job->catalog, retired->id, arena, &record, error) !=
        STATUS_OK) {
        return error->status;
    }
    *reason = record.reason == SWAP_EXPIRY ? NULL : meets_a_loss(shortfall, &record.part);
    return STATUS_OK;
}

/* One without a manifest was never whole, or is half deleted. */
static Status judge_orphan(const Shortfall *shortfall, const Leftover *orphan, Arena *arena,
                           const char **reason, Error *error) {
    Part part = {.path = orphan->path, .day = orphan->day};
    Status status = manifest_read_sources(shortfall->plan->at.job->store, arena, &part, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
    }
    *reason = meets_a_loss(shortfall, &part);
    if (*reason == NULL) {
        *reason = has_unread_offsets(shortfall, &part);
    }
    return STATUS_OK;
}

static Status sift(const Shortfall *shortfall, LeftoverList *list, FindingKind kind, Error *error) {
    size_t count = 0;
    Status status = STATUS_OK;
    for (size_t i = 0; i < list->count && status == STATUS_OK; i++) {
        const Leftover *leftover = &list->items[i];
        const char *reason = NULL;
        Arena arena = {0};
        status = vacuum_job_go_on(shortfall->plan->at.job, error);
        if (status == STATUS_OK) {
            status = (kind == FINDING_RETIRED ? judge_retired : judge_orphan)(
                shortfall, leftover, &arena, &reason, error);
        }
        arena_free(&arena);
        if (reason != NULL) {
            vacuum_plan_keep(shortfall->plan,
                             (Finding){kind, leftover->path, leftover->size_bytes, reason});
        } else {
            list->items[count++] = *leftover;
        }
    }
    list->count = count;
    return status;
}

Status last_copies_keep(VacuumPlan *plan, Error *error) {
    if (plan->retired.count + plan->orphans.count == 0) {
        return STATUS_OK;
    }
    Shortfall shortfall = {.plan = plan};
    bool is_done = load_shortfall(&shortfall, error) == STATUS_OK &&
                   sift(&shortfall, &plan->retired, FINDING_RETIRED, error) == STATUS_OK &&
                   sift(&shortfall, &plan->orphans, FINDING_ORPHAN, error) == STATUS_OK;
    arena_free(&shortfall.arena);
    return is_done ? STATUS_OK : error->status;
}
