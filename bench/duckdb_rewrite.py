"""Sort parts into one Parquet file with DuckDB, and print [CPU seconds, wall seconds]."""

from duckdb_convert import main

REWRITE = """
COPY (
    SELECT * FROM read_parquet($sample)
    ORDER BY epoch_us(eventTime) // 600000000, tileId, eventType, eventTime
) TO $output (FORMAT parquet, COMPRESSION zstd)
"""

if __name__ == "__main__":
    main(REWRITE)
