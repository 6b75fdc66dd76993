"""Time `varve archive --once` beside DuckDB on the same JSON, and check the goals."""

import argparse
import json
import os
import platform
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import ARCHIVE_MEMORY_MIB, BENCH, TABLE, VARVE, make_sample, query, report_goals, run


@dataclass(frozen=True)
class Cost:
    """What one conversion took and made."""

    cpu_seconds: float
    wall_seconds: float
    peak_mib: float
    output_bytes: int


def archive_with_varve(logged: Path, directory: Path) -> Cost:
    """Archive a fresh copy of a data directory whose topic holds the sample."""
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(logged, directory)
    os.sync()
    (directory / "varve.yaml").write_text(TABLE)
    done = run([VARVE, "archive", "--once"], directory)
    files = (directory / "varve-data/archive/default/telemetry/data").glob("*/*/*")
    size = sum(file.stat().st_size for file in files)
    return Cost(done.cpu_seconds, done.wall_seconds, done.peak_mib, size)


def convert_with_duckdb(sample: Path, output: Path) -> Cost:
    """Convert the sample in a new process, which reports the statement's own time."""
    done = run([sys.executable, BENCH / "duckdb_convert.py", sample, output], output.parent)
    cpu_seconds, wall_seconds = json.loads(done.stdout)
    return Cost(cpu_seconds, wall_seconds, done.peak_mib, output.stat().st_size)


def summarise(costs: Sequence[Cost]) -> Cost:
    """Return the median times, and the worst memory and size."""
    return Cost(
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.wall_seconds for cost in costs),
        max(cost.peak_mib for cost in costs),
        max(cost.output_bytes for cost in costs),
    )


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


def report(sample_bytes: int, varve: Cost, duckdb: Cost, share_read: float) -> bool:
    """Print the figures, and return whether every goal is met."""
    print(f"{'':8}{'CPU s':>8}{'wall s':>8}{'MB/CPU s':>10}{'peak MiB':>10}{'output MB':>11}")
    for name, cost in (("Varve", varve), ("DuckDB", duckdb)):
        print(
            f"{name:8}{cost.cpu_seconds:8.2f}{cost.wall_seconds:8.2f}"
            f"{sample_bytes / 1e6 / cost.cpu_seconds:10.0f}{cost.peak_mib:10.0f}"
            f"{cost.output_bytes / 1e6:11.1f}"
        )
    speed = duckdb.cpu_seconds / varve.cpu_seconds
    size = varve.output_bytes / duckdb.output_bytes
    memory_limit = ARCHIVE_MEMORY_MIB + 64
    goals = (
        (f"rate per CPU second: {speed:.2f} times DuckDB's (at least 2)", speed >= 2),
        (f"size: {size:.2f} times DuckDB's (at most 1.15)", size <= 1.15),
        (
            f"peak memory: {varve.peak_mib:.0f} MiB (under {memory_limit})",
            varve.peak_mib < memory_limit,
        ),
        (f"one window and tile reads {share_read:.2%} of the table (under 2%)", share_read < 0.02),
    )
    return report_goals(goals)


def main() -> int:
    """Run each program in turn, several times over."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="rows in the sample")
    parser.add_argument("--runs", type=int, default=5, help="runs of each program")
    args = parser.parse_args()
    sample = make_sample(args.rows)
    cores = len(os.sched_getaffinity(0))
    print(
        f"{args.rows:,} rows, {sample.stat().st_size / 1e6:.0f} MB;"
        f" {cores} {platform.machine()} cores; {args.runs} runs\n"
    )

    with tempfile.TemporaryDirectory(dir=VARVE.parent) as scratch:
        logged, archived = Path(scratch, "logged"), Path(scratch, "archived")
        logged.mkdir()
        run([VARVE, "produce", "telemetry", sample], logged)
        varve, duckdb = [], []
        for _ in range(args.runs):
            varve.append(archive_with_varve(logged, archived))
            duckdb.append(convert_with_duckdb(sample, Path(scratch, "duckdb.parquet")))
        counted, _ = query(
            archived, "SELECT count(DISTINCT seq) AS seqs, count(*) AS n FROM telemetry"
        )
        if counted != {"seqs": args.rows, "n": args.rows}:
            sys.exit(f"the table does not hold the sample: {counted}")
        share_read = share_read_for_busiest_key(archived)
    return (
        0 if report(sample.stat().st_size, summarise(varve), summarise(duckdb), share_read) else 1
    )


if __name__ == "__main__":
    sys.exit(main())
