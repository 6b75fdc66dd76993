"""Time `varve merge` beside DuckDB rewriting the same parts into one sorted file."""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from measure import VARVE, Cost, query, report_goals, run, run_duckdb, summarise
from samples import ARCHIVE_MEMORY_MIB, TELEMETRY_INDEX, generate_telemetry, table_settings

PARTS = "varve-data/archive/default/telemetry/data"
CONTENT = "SELECT count(*) AS n, count(DISTINCT seq) AS seqs, sum(seq * heading) FROM telemetry"
REWRITE = f"""
COPY (
    SELECT * FROM read_parquet('{PARTS}/*/*/data.parquet')
    ORDER BY epoch_us(eventTime) // 600000000, tileId, eventType, eventTime
) TO '../duckdb.parquet' (FORMAT parquet, COMPRESSION zstd)
"""


def make_parts(sample: Path, rows_per_part: int, directory: Path) -> None:
    """Archive the sample a flush at a time."""
    directory.mkdir()
    (directory / "varve.yaml").write_text(table_settings(TELEMETRY_INDEX))
    with sample.open() as lines:
        while chunk := list(itertools.islice(lines, rows_per_part)):
            (directory / "chunk.jsonl").write_text("".join(chunk))
            run([VARVE, "produce", "telemetry", "chunk.jsonl"], directory)
            run([VARVE, "archive", "--once"], directory)


def merge_with_varve(unmerged: Path, directory: Path) -> Cost:
    """Merge a fresh copy. It takes the original's place, so that its metadata stays valid."""
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(unmerged, directory)
    os.sync()
    done = run([VARVE, "merge", "--format", "json"], directory)
    size = sum(json.loads(line)["bytes_after"] for line in done.stdout.splitlines())
    return Cost(done.cpu_seconds, done.wall_seconds, done.peak_mib, size)


def rewrite_with_duckdb(unmerged: Path) -> Cost:
    """Sort the parts into one file."""
    return run_duckdb(REWRITE, unmerged).cost_of([unmerged.parent / "duckdb.parquet"])


def report(varve: Cost, duckdb: Cost) -> bool:
    """Print the figures, and return whether every goal is met."""
    print(f"{'':8}{'CPU s':>8}{'wall s':>8}{'peak MiB':>10}{'output MB':>11}")
    for name, cost in (("Varve", varve), ("DuckDB", duckdb)):
        print(
            f"{name:8}{cost.cpu_seconds:8.2f}{cost.wall_seconds:8.2f}{cost.peak_mib:10.0f}"
            f"{cost.output_bytes / 1e6:11.1f}"
        )
    share = varve.cpu_seconds / duckdb.cpu_seconds
    limit = ARCHIVE_MEMORY_MIB + 64
    goals = (
        (f"CPU time: {share:.2f} times DuckDB's (at most 1)", share <= 1),
        (f"peak memory: {varve.peak_mib:.0f} MiB (under {limit})", varve.peak_mib < limit),
    )
    return report_goals(goals)


def main() -> int:
    """Run each program in turn, several times over."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=1000, help="flushes to merge")
    parser.add_argument("--part-rows", type=int, default=2000, help="rows in each")
    parser.add_argument("--runs", type=int, default=5, help="runs of each program")
    args = parser.parse_args()
    sample = generate_telemetry(args.parts * args.part_rows)
    print(f"{args.parts:,} parts of {args.part_rows:,} rows; {args.runs} runs\n")

    with tempfile.TemporaryDirectory(dir=VARVE.parent) as scratch:
        working, unmerged = Path(scratch, "working"), Path(scratch, "unmerged")
        make_parts(sample, args.part_rows, working)
        before, _ = query(working, CONTENT)
        working.rename(unmerged)
        varve, duckdb = [], []
        for _ in range(args.runs):
            varve.append(merge_with_varve(unmerged, working))
            duckdb.append(rewrite_with_duckdb(unmerged))
        after, stats = query(working, CONTENT)
        if after != before or stats["parts_total"] != len(list((working / PARTS).iterdir())):
            sys.exit(f"the merge did not leave the same rows in a part a day: {after}, {stats}")
    return 0 if report(summarise(varve), summarise(duckdb)) else 1


if __name__ == "__main__":
    sys.exit(main())
