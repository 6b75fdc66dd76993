/* Bounds the memory of queries. SQLite's own limit is for the whole process, so that in a server
 * a greedy query would make the catalog and the reject rules fail too. */
#pragma once

#include <stdbool.h>

/* While this is set, SQLite gets no memory on this thread that takes it past SQL_MAX_MEMORY_BYTES.
 */
void query_memory_bound(bool is_bounded);
