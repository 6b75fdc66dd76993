#include "format/parquet/footer.h"

void footer_free(Footer *footer) {
    arena_free(&footer->arena);
    schema_free(&footer->schema);
    *footer = (Footer){0};
}

void footer_find_leaves(Footer *footer) {
    footer->leaves = arena_zeroed(&footer->arena, footer->schema.count, sizeof *footer->leaves);
    for (size_t i = 0; i < footer->schema.count; i++) {
        if (footer->schema.fields[i].type != COLUMN_STRUCT) {
            footer->leaves[footer->leaf_count++] = (int32_t)i;
        }
    }
}

RowGroup *footer_add_group(Footer *footer, int64_t row_count) {
    footer->groups = arena_grow(&footer->arena, footer->groups, &footer->group_capacity,
                                footer->group_count + 1, sizeof *footer->groups);
    RowGroup *group = &footer->groups[footer->group_count++];
    group->rows = (RowRange){footer->row_count, footer->row_count + row_count};
    group->chunks = arena_zeroed(&footer->arena, footer->leaf_count, sizeof *group->chunks);
    footer->row_count += row_count;
    return group;
}

uint16_t field_level(const Schema *schema, int32_t position) {
    uint16_t level = 0;
    for (; position != FIELD_NONE; position = schema->fields[position].parent) {
        level++;
    }
    return level;
}
