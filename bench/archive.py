"""Time `varve archive --once` beside DuckDB on the same JSON, on one core and on two."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import (
    VARVE,
    Cost,
    query,
    report_costs,
    report_goals,
    run,
    scratch_directory,
    summarise,
)
from samples import ARCHIVE_MEMORY_MIB, Sample, make_parser, make_sample, part_files, table_settings

PARTITIONS = 4
ONE_PARTITION = "Varve, 1 partition"
SEVERAL_PARTITIONS = f"Varve, {PARTITIONS} partitions"


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Confine the processes that are started meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def log_sample(sample: Sample, partitions: int, scratch: Path) -> Path:
    """Return a new data directory whose topic holds the sample."""
    directory = scratch / f"logged-{partitions}"
    directory.mkdir()
    run([VARVE, "topic", "create", "telemetry", f"--partitions={partitions}"], directory)
    run([VARVE, "produce", "telemetry", sample.path], directory)
    return directory


def archive_with_varve(logged: Path, settings: str, directory: Path) -> Cost:
    """Archive a fresh copy of a data directory whose topic holds the sample."""
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(logged, directory)
    os.sync()
    (directory / "varve.yaml").write_text(settings)
    return run([VARVE, "archive", "--once"], directory).cost_of(part_files(directory, "*"))


def share_read_for_busiest_key(directory: Path) -> float:
    """Return the share of the table's bytes read for every column of one window and tile."""
    busiest, _ = query(
        directory,
        "SELECT timewindow(eventTime, '10m') AS start, tileId, count(*) AS n FROM telemetry"
        " GROUP BY 1, 2 ORDER BY n DESC LIMIT 1",
    )
    _, stats = query(
        directory,
        f"SELECT * FROM telemetry WHERE timewindow(eventTime, '10m') = '{busiest['start']}'"
        f" AND tileId = {busiest['tileId']}",
    )
    return stats["bytes_read"] / stats["bytes_total"]


def second_core_gain(costs: dict[str, Cost], name: str) -> float:
    return costs[f"{name}, 1 core"].wall_seconds / costs[f"{name}, 2 cores"].wall_seconds


def judge(costs: dict[str, Cost], share_read: float | None) -> bool:
    """Print the goals, and return whether all are met. Two are for the telemetry sample only."""
    varve, duckdb = costs[f"{ONE_PARTITION}, 2 cores"], costs["DuckDB, 2 cores"]
    goals = []
    for name in (ONE_PARTITION, SEVERAL_PARTITIONS):
        speed = duckdb.cpu_seconds / costs[f"{name}, 2 cores"].cpu_seconds
        goals.append(
            (f"{name}: {speed:.2f} times DuckDB's rate per CPU s (at least 3)", speed >= 3)
        )
    gains = {
        name: second_core_gain(costs, name)
        for name in (ONE_PARTITION, SEVERAL_PARTITIONS, "DuckDB")
    }
    print()
    for name, gain in gains.items():
        print(f"{name}: two cores are {gain:.2f} times as fast as one")
    goals.append(
        (
            f"{SEVERAL_PARTITIONS}: a second core gives at least 1.7",
            gains[SEVERAL_PARTITIONS] >= 1.7,
        )
    )
    peak_mib = max(cost.peak_mib for name, cost in costs.items() if name.startswith("Varve"))
    size = varve.output_bytes / duckdb.output_bytes
    limit = ARCHIVE_MEMORY_MIB + 64
    goals.append((f"peak memory: {peak_mib:.0f} MiB (under {limit})", peak_mib < limit))
    if share_read is not None:
        goals += [
            (f"size: {size:.2f} times DuckDB's (at most 1.15)", size <= 1.15),
            (f"one window and tile reads {share_read:.2%} of it (under 2%)", share_read < 0.02),
        ]
    return report_goals(goals)


def main() -> int:
    """Run each program in turn, several times over."""
    args = make_parser(__doc__, rows=2_000_000, runs=5).parse_args()
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("this benchmark needs two cores")
    runs: dict[str, list[Cost]] = {}
    with scratch_directory() as scratch:
        sample = make_sample(args, scratch)
        archived, copy = scratch / "archived", scratch / "copy.parquet"
        logs = {
            SEVERAL_PARTITIONS: log_sample(sample, PARTITIONS, scratch),
            ONE_PARTITION: log_sample(sample, 1, scratch),
        }
        for count, cores in ((1, "1 core"), (2, "2 cores")) * args.runs:
            for name, logged in logs.items():
                with on_cores(count):
                    varve = archive_with_varve(logged, table_settings(sample.index), archived)
                sample.check({name: part_files(archived)})
                runs.setdefault(f"{name}, {cores}", []).append(varve)
            with on_cores(count):
                runs.setdefault(f"DuckDB, {cores}", []).append(sample.convert_with_duckdb(copy))
            sample.check({"DuckDB": [copy]})
        share_read = None if args.file else share_read_for_busiest_key(archived)
        costs = {name: summarise(each) for name, each in runs.items()}
        report_costs(sample.size_bytes, costs)
    return 0 if judge(costs, share_read) else 1


if __name__ == "__main__":
    sys.exit(main())
