/* A source as an SQLite virtual table. */
#pragma once

#include "jobs/query/table_source.h"
#include "jobs/sql/sandbox.h"

/* Makes it known under its table's name. It is loaded if a query names it, and must outlive the
 * sandbox. */
MUST_CHECK Status virtual_table_add(Sandbox *sandbox, TableSource *source, Error *error);
