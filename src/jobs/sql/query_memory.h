/* Bounds the memory of queries. SQLite's own limit is for the whole process, so that in a server
 * a greedy query would make the catalog and the reject rules fail too. */
#pragma once

#include "jobs/sql/sandbox.h"

/* Until it is called with NULL, SQLite gets no memory on this thread that takes it past
 * SQL_MAX_MEMORY_BYTES. Nor does it get a large block once `host` says to stop: that ends a long
 * expression on large values, between whose steps SQLite never asks. */
void query_memory_bound(const SqlHost *host);
/* Whether a query is bounded, and may have a value on which any one step is slow. */
bool query_memory_has_large_blocks(void);
