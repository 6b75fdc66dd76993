#include "app/cli/commands.h"

const Command *const all_commands[] = {
    /* Running */
    &serve_command,
    &archive_command,
    &status_command,
    &logs_command,

    /* Events in */
    &import_command,
    &produce_command,

    /* Queries */
    &query_command,

    /* Tables */
    &table_list_command,
    &table_describe_command,
    &table_parts_command,
    &table_index_command,
    &table_alter_command,
    &table_delete_command,
    &table_drop_command,
    &merge_command,
    &rejects_list_command,
    &rejects_replay_command,
    &restore_command,

    /* Planning */
    &init_command,
    &check_command,
    &plan_command,
    &apply_command,

    /* Upkeep */
    &vacuum_command,
    &verify_command,
    &catalog_rebuild_command,

    /* Topics and groups */
    &consume_command,
    &topic_list_command,
    &topic_describe_command,
    &topic_create_command,
    &topic_alter_command,
    &topic_repartition_command,
    &topic_delete_command,
    &group_list_command,
    &group_describe_command,
    &group_reset_command,
    &group_delete_command,
    NULL,
};
