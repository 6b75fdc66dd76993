/* A table of varve.yaml into its definition. */
#pragma once

#include "config/table_definition.h"
#include "config/yaml_tree.h"

/* `node` has passed shape_check, and its key is the table's name. */
MUST_CHECK Status table_yaml_read(const Node *node, const char *file, const char *project,
                                  Arena *arena, TableDefinition *table, Error *error);
