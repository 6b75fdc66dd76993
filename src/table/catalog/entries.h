/* What the catalog records about a table. Pointers are into the arena of the call that gave them.
 */
#pragma once

#include "base/uuid.h"
#include "config/table_definition.h"

typedef struct {
    int64_t id;
    Uuid uuid;
    TableDefinition definition;
    bool owns_topic; /* `import` made the topic for this table */
    int64_t created_us;
} Table;

typedef struct {
    uint64_t size_bytes;
    uint64_t checksum; /* XXH3-64 */
} FileFacts;

/* `count` of a file's records come from the offsets [first_offset, next_offset). */
typedef struct {
    Uuid incarnation;
    int32_t partition;
    int64_t first_offset;
    int64_t next_offset;
    int64_t count;
} SourceRange;

static inline bool sources_overlap(const SourceRange *sources, size_t count, SourceRange range) {
    for (size_t i = 0; i < count; i++) {
        const SourceRange *source = &sources[i];
        if (uuid_equal(source->incarnation, range.incarnation) &&
            source->partition == range.partition && source->first_offset < range.next_offset &&
            source->next_offset > range.first_offset) {
            return true;
        }
    }
    return false;
}

typedef struct {
    Uuid id;
    const char *path; /* its folder, relative to the storage root */
    int64_t day;
    int64_t row_count;
    int64_t key_count;
    int64_t min_time_us;
    int64_t max_time_us;
    FileFacts data;
    FileFacts index;
    FileFacts manifest;
    /* Of data.parquet's footer, from which a reader can check all else that it reads. */
    uint64_t footer_checksum;
    /* The wrapping sum of a hash of each row's partition and offset, so that of a merged part is
     * the sum of its inputs'. */
    uint64_t offsets_digest;
    const SourceRange *sources;
    size_t source_count;
} Part;

static inline uint64_t part_size_bytes(const Part *part) {
    return part->data.size_bytes + part->index.size_bytes + part->manifest.size_bytes;
}

/* A row does not name its incarnation, so a part never mixes two. */
static inline Uuid part_incarnation(const Part *part) {
    return part->source_count > 0 ? part->sources[0].incarnation : (Uuid){0};
}

typedef struct {
    const Part *items;
    size_t count;
} PartList;

typedef struct {
    Uuid id;
    const char *path; /* relative to the storage root */
    int64_t created_us;
    int64_t record_count;
    FileFacts file;
    const SourceRange *sources;
    size_t source_count;
} RejectFile;

typedef enum {
    LEDGER_READ,         /* the counts say what became of the offsets */
    LEDGER_BEFORE_START, /* not wanted, or gone before the table was made */
    LEDGER_LOST,         /* gone from the topic before they were archived */
} LedgerKind;

/* The offsets [first_offset, next_offset) of one partition. A partition's spans tile its offsets
 * from 0, and neighbours of one kind are joined, so the last one ends where archiving goes on. */
typedef struct {
    Uuid incarnation;
    int32_t partition;
    LedgerKind kind;
    int64_t first_offset;
    int64_t next_offset;
    /* For LEDGER_READ these add up to the span's length. */
    int64_t archived;
    int64_t rejected;
    int64_t tombstones;
    int64_t undelivered;
} LedgerSpan;

/* How many values of one field have gone to `_rest`. */
typedef struct {
    const char *path;
    int64_t count;
} RescueCount;
