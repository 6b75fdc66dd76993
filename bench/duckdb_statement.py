"""Run one statement in DuckDB, and print [CPU seconds, wall seconds]."""

import json
import os
import sys
import time

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """Return a connection with a thread for each core that this process may use."""
    connection = duckdb.connect(config={"threads": len(os.sched_getaffinity(0))})
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


def main() -> None:
    """Time the statement alone, leaving out the start of Python and DuckDB."""
    connection = connect()
    cpu_start, wall_start = time.process_time(), time.perf_counter()
    connection.execute(sys.argv[1])
    print(json.dumps([time.process_time() - cpu_start, time.perf_counter() - wall_start]))


if __name__ == "__main__":
    main()
