#include "jobs/plan/topic_readers.h"

#include <strings.h>

#include "base/clock.h"
#include "stream/client/groups.h"
#include "table/catalog/publications.h"

#define DEFAULT_SCAN_BYTES ((int64_t)(512 * MIB))

typedef struct {
    const LiveState *live;
    const TopicState *topic;
    TableList tables;
    Arena *arena;
    TopicReaders *readers;
} Search;

int64_t live_scan_bytes(const LiveState *live, size_t partition_count) {
    return (live->scan_bytes > 0 ? live->scan_bytes : DEFAULT_SCAN_BYTES) /
           (int64_t)MAX_OF(partition_count, (size_t)1);
}

static TopicReader *add_reader(Search *search, const char *kind, const char *name, bool holds) {
    TopicReaders *readers = search->readers;
    readers->items = arena_grow(search->arena, readers->items, &readers->capacity,
                                readers->count + 1, sizeof *readers->items);
    int64_t *offsets =
        arena_zeroed(search->arena, (size_t)search->topic->partition_count, sizeof *offsets);
    readers->items[readers->count] = (TopicReader){kind, name, offsets, holds};
    return &readers->items[readers->count++];
}

static TopicReader *group_reader(Search *search, const char *name) {
    for (size_t i = 0; i < search->readers->count; i++) {
        TopicReader *reader = &search->readers->items[i];
        if (strcmp(reader->kind, "group") == 0 && strcmp(reader->name, name) == 0) {
            return reader;
        }
    }
    return add_reader(search, "group", name, false);
}

/* By what it has published, which is where a rebuilt catalog would go on. */
static Status add_stored_tables(Search *search, Error *error) {
    const TopicState *topic = search->topic;
    Status status = STATUS_OK;
    for (size_t i = 0; i < search->tables.count && status == STATUS_OK; i++) {
        const Table *table = &search->tables.items[i];
        if (strcmp(table->definition.topic, topic->name) == 0) {
            TopicReader *reader = add_reader(search, "table", table->definition.name,
                                             stream_traits(search->live->stream)->holds_retention);
            status = catalog_load_published_positions(search->live->catalog, table->id,
                                                      topic->incarnation, topic->partition_count,
                                                      reader->offsets, error);
        }
    }
    return status;
}

static bool is_stored(TableList tables, const TableDefinition *wanted) {
    for (size_t i = 0; i < tables.count; i++) {
        if (strcasecmp(tables.items[i].definition.project, wanted->project) == 0 &&
            strcasecmp(tables.items[i].definition.name, wanted->name) == 0) {
            return true;
        }
    }
    return false;
}

static Status add_coming_table(Search *search, const TableDefinition *table, Error *error) {
    const TopicState *topic = search->topic;
    Stream *stream = search->live->stream;
    TopicReader *reader =
        add_reader(search, "table", table->name, stream_traits(stream)->holds_retention);
    for (int32_t p = 0; table->start == TABLE_START_LATEST && p < topic->partition_count; p++) {
        reader->offsets[p] = topic->partitions[p].end_offset;
    }
    return table->start == TABLE_START_AT_TIME
               ? stream_offsets_at_time(stream, topic,
                                        floor_divide(table->start_us + US_PER_MS - 1, US_PER_MS),
                                        reader->offsets, error)
               : STATUS_OK;
}

/* Such a group only shows where its table is. */
static bool is_tables_group(const Search *search, const char *group, Arena *scratch) {
    for (size_t i = 0; i < search->tables.count; i++) {
        const TableDefinition *table = &search->tables.items[i].definition;
        if (strcmp(group, table_group_name(table->project, table->name, scratch)) == 0) {
            return true;
        }
    }
    return false;
}

static Status add_group(Search *search, const char *name, Arena *scratch, Error *error) {
    if (is_tables_group(search, name, scratch)) {
        return STATUS_OK;
    }
    GroupState group;
    Status status = stream_describe_group(search->live->stream, name, scratch, &group, error);
    for (size_t i = 0; status == STATUS_OK && i < group.partition_count; i++) {
        const GroupPartition *partition = &group.partitions[i];
        if (strcmp(partition->topic, search->topic->name) == 0 && partition->partition >= 0 &&
            partition->partition < search->topic->partition_count) {
            group_reader(search, name)->offsets[partition->partition] =
                MAX_OF(partition->offset, 0);
        }
    }
    if (status == STATUS_OK && group.partition_count == 0 && group.member_count > 0 &&
        strstr(group.state, "Rebalance") != NULL) {
        search->readers->hidden_group = name;
    }
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static Status add_groups(Search *search, Error *error) {
    GroupNames groups;
    Status status = stream_list_groups(search->live->stream, search->arena, &groups, error);
    for (size_t i = 0; status == STATUS_OK && i < groups.count; i++) {
        Arena scratch = {0};
        status = add_group(search, groups.items[i], &scratch, error);
        arena_free(&scratch);
    }
    return status;
}

static void mark_holding_groups(Search *search, const char *names) {
    for (char *rest = arena_string(search->arena, names); rest != NULL;) {
        char *name = strsep(&rest, ",");
        name += strspn(name, " ");
        for (size_t size = strlen(name); size > 0 && name[size - 1] == ' '; size--) {
            name[size - 1] = '\0';
        }
        if (*name != '\0') {
            group_reader(search, name)->holds = true;
        }
    }
}

Status topic_readers_find(const LiveState *live, const Settings *settings, const TopicState *topic,
                          const char *hold_groups, Arena *arena, TopicReaders *readers,
                          Error *error) {
    *readers = (TopicReaders){0};
    Search search = {.live = live, .topic = topic, .arena = arena, .readers = readers};
    if ((live->catalog != NULL &&
         catalog_list_tables(live->catalog, NULL, arena, &search.tables, error) != STATUS_OK) ||
        add_stored_tables(&search, error) != STATUS_OK || add_groups(&search, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; settings != NULL && i < settings->table_count; i++) {
        const TableDefinition *table = &settings->tables[i];
        if (strcmp(table->topic, topic->name) == 0 && !is_stored(search.tables, table) &&
            add_coming_table(&search, table, error) != STATUS_OK) {
            return error->status;
        }
    }
    if (stream_traits(live->stream)->holds_retention) {
        mark_holding_groups(&search, hold_groups);
    }
    return STATUS_OK;
}
