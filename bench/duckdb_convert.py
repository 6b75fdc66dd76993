"""Turn the telemetry sample into Parquet with DuckDB, and print [CPU seconds, wall seconds]."""

import json
import sys
import time

import duckdb

CONVERT = """
COPY (
    SELECT * FROM read_json($sample, format = 'newline_delimited', columns = {
        eventTime: 'TIMESTAMPTZ', vehicleId: 'VARCHAR', eventType: 'VARCHAR',
        lat: 'DOUBLE', lon: 'DOUBLE', speed: 'DOUBLE', heading: 'BIGINT', odometer: 'DOUBLE',
        battery: 'BIGINT', ignition: 'BOOLEAN', firmware: 'VARCHAR', seq: 'BIGINT',
        diag: 'STRUCT("temp" DOUBLE, sats BIGINT)'
    })
) TO $output (FORMAT parquet, COMPRESSION zstd)
"""


def main(statement: str) -> None:
    """Time the statement alone, leaving out the start of Python and DuckDB."""
    sample, output = sys.argv[1:]
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    cpu_start, wall_start = time.process_time(), time.perf_counter()
    connection.execute(statement, {"sample": sample, "output": output})
    print(json.dumps([time.process_time() - cpu_start, time.perf_counter() - wall_start]))


if __name__ == "__main__":
    main(CONVERT)
