/* The command table. Each command is defined in the cmd_*.c file of its first word. */
#pragma once

#include "app/cli/command.h"

/* In the order of `varve help`, ending with NULL. */
extern const Command *const all_commands[];

/* Running */
extern const Command serve_command, archive_command, status_command, logs_command;

/* Events in */
extern const Command import_command, produce_command;

/* Planning */
extern const Command init_command, check_command, plan_command, apply_command;

/* Topics and groups */
extern const Command topic_list_command, topic_describe_command, topic_create_command,
    topic_alter_command, topic_repartition_command, topic_delete_command;
extern const Command group_list_command, group_describe_command, group_reset_command,
    group_delete_command;
extern const Command consume_command;

/* Queries */
extern const Command query_command;

/* Tables */
extern const Command table_list_command, table_describe_command, table_parts_command,
    table_index_command;
extern const Command table_alter_command, table_delete_command, table_drop_command, merge_command;
extern const Command rejects_list_command;
extern const Command rejects_replay_command;
extern const Command restore_command;

/* Upkeep */
extern const Command vacuum_command, verify_command;
extern const Command catalog_rebuild_command;
