"""Select one window and one tile from a large table, with Varve and with DuckDB on its parts."""

import contextlib
import csv
import io
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path

import duckdb_statement
from measure import (
    VARVE,
    ask_varve,
    clean_environment,
    report_goals,
    run,
    run_duckdb,
    scratch_directory,
)
from samples import (
    Sample,
    make_parser,
    make_sample,
    part_files,
    sql_list,
    sql_name,
    sql_text,
    table_settings,
)
from servers import free_address, varve_server

WINDOW = timedelta(minutes=10)
FLOOR = "floor"
# The seconds that a query took, and its result as CSV.
Answer = tuple[float, str]


def make_table(sample: Sample, directory: Path) -> list[Path]:
    """Import and merge, as `serve` would have by the time a table is this large."""
    directory.mkdir()
    (directory / "varve.yaml").write_text(table_settings(sample.index))
    run([VARVE, "import", sample.path, "--table", "telemetry"], directory)
    run([VARVE, "merge"], directory)
    return part_files(directory)


def busiest_key(sample: Sample, directory: Path) -> tuple[str, int]:
    """Return a condition that both programs can prune by, and how many rows meet it."""
    window, *tile = (each["name"] for each in sample.index[:2])
    counts: dict[tuple[str, ...], int] = {}
    for key in ask_varve(directory, "table", "index", "telemetry"):
        values = tuple(key[name] for name in (window, *tile))
        if None not in values:
            counts[values] = counts.get(values, 0) + key["rows"]
    busiest = max(counts, key=counts.__getitem__)
    start = datetime.fromisoformat(busiest[0])
    conditions = [
        f"{sql_name(window)} >= '{start}'",
        f"{sql_name(window)} < '{start + WINDOW}'",
        *(f"{sql_name(name)} = {busiest[1]}" for name in tile),
    ]
    return " AND ".join(conditions), counts[busiest]


def make_askers(
    directory: Path, http: str, files: list[Path], condition: str
) -> dict[str, Callable[[], Answer]]:
    """Return the four ways of asking, and what Varve takes in each of its two for no work."""
    select = f"SELECT * FROM telemetry WHERE {condition}"
    result = directory / "duckdb.csv"
    parts = f"read_parquet({sql_list(files)}, union_by_name = true)"
    copy = f"COPY (FROM {parts} WHERE {condition}) TO {sql_text(result)}"
    environment = clean_environment()
    connection = duckdb_statement.connect()
    connection.execute("SET parquet_metadata_cache = true")

    def varve_new(sql: str = select) -> Answer:
        command = [str(VARVE), "query", sql, "--format", "csv"]
        with (directory / "varve.csv").open("w+") as output:
            start = time.perf_counter()
            subprocess.run(command, cwd=directory, env=environment, stdout=output, check=True)
            seconds = time.perf_counter() - start
            output.seek(0)
            return seconds, output.read()

    def duckdb_new() -> Answer:
        return run_duckdb(copy, directory).wall_seconds, result.read_text()

    def varve_running(sql: str = select) -> Answer:
        start = time.perf_counter()
        with contextlib.closing(HTTPConnection(http)) as client:
            client.request("POST", "/v1/query?format=csv", sql.encode())
            response = client.getresponse()
            body = response.read()
        seconds = time.perf_counter() - start
        if response.status != 200:
            sys.exit(f"Varve refused the query: {body.decode()}")
        return seconds, body.decode()

    def duckdb_running() -> Answer:
        start = time.perf_counter()
        connection.execute(copy)
        return time.perf_counter() - start, result.read_text()

    return {
        "Varve, new process": varve_new,
        "DuckDB, new process": duckdb_new,
        "Varve, running": varve_running,
        "DuckDB, running": duckdb_running,
        f"{FLOOR}, new process": lambda: varve_new("SELECT 1"),
        f"{FLOOR}, running": lambda: varve_running("SELECT 1"),
    }


def check_answers(answers: dict[str, Answer], rows: int) -> None:
    """Exit unless all have the same records, and as many as the index says."""
    offsets = {
        name: sorted(row["_offset"] for row in csv.DictReader(io.StringIO(text)))
        for name, (_, text) in answers.items()
        if not name.startswith(FLOOR)
    }
    for name, found in offsets.items():
        if len(found) != rows or found != offsets["DuckDB, running"]:
            sys.exit(f"{name} gave {len(found):,} rows, which are not the key's {rows:,}")


def main() -> int:
    """Ask in each way in turn, several times over, after one round that is not counted."""
    args = make_parser(__doc__, rows=20_000_000, runs=15).parse_args()
    with scratch_directory() as scratch:
        sample = make_sample(args, scratch)
        directory, http = scratch / "table", free_address()
        files = make_table(sample, directory)
        sample.check({"Varve": files})
        condition, rows = busiest_key(sample, directory)
        print(f"{rows:,} rows of {len(files):,} parts have {condition}\n")
        askers = make_askers(directory, http, files, condition)
        rounds = []
        with varve_server(directory, http) as server:
            server.await_http(http, "/readyz")
            for _ in range(1 + args.runs):
                rounds.append({name: ask() for name, ask in askers.items()})
                check_answers(rounds[-1], rows)

    medians = {name: statistics.median(each[name][0] for each in rounds[1:]) for name in askers}
    print(f"{'':20}{'wall ms':>10}")
    for name, seconds in medians.items():
        print(f"{name:20}{seconds * 1000:10.1f}")
    goals = []
    for way in ("new process", "running"):
        speed = medians[f"DuckDB, {way}"] / medians[f"Varve, {way}"]
        goals.append((f"{way}: {speed:.2f} times as fast as DuckDB (at least 3)", speed >= 3))
    return 0 if report_goals(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
