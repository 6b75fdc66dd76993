/* What `table describe` prints. */
#pragma once

#include "app/cli/command.h"

/* A page for people, or one row whose lists are JSON. */
MUST_CHECK Status table_description_print(const Invocation *call, Catalog *catalog,
                                          const Table *table, Error *error);
