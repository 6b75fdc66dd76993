"""Shows that the partition vacuum is linear in the number of parts, and small in memory.

Varve makes each table, so every part is real. Each run scans the table
and then deletes an orphan for every tenth part.
"""

import argparse
import json
import os
import sys
import tempfile
import uuid
from pathlib import Path

from measure import VARVE, Finished, report_goals, run

SETTINGS = """
partition_vacuum_grace: 0s
tables:
  events:
    index: [{name: t, type: timewindow, duration: 1h, unit: s}]
"""
SECONDS_PER_DAY = 86_400
DAYS = 1000
ORPHAN_SHARE = 10
MAX_PEAK_MB = 200
# Ten times the parts may take this many times as long.
MAX_RATIO = 13


def make_parts(directory: Path, count: int) -> None:
    """Archive one record for each of `DAYS` days at a time, since a flush writes a part a day."""
    (directory / "varve.yaml").write_text(SETTINGS)
    for first in range(0, count, DAYS):
        days = range(1, 1 + min(DAYS, count - first))
        lines = (json.dumps({"t": day * SECONDS_PER_DAY, "n": first}) + "\n" for day in days)
        (directory / "records.jsonl").write_text("".join(lines))
        run([VARVE, "produce", "events", "records.jsonl"], directory)
        run([VARVE, "archive", "--once"], directory)


def add_orphans(directory: Path, count: int) -> None:
    parts = sorted((directory / "varve-data/archive/default/events/data").glob("*/*"))
    for part in parts[::ORPHAN_SHARE][:count]:
        orphan = part.with_name(str(uuid.uuid4()))
        orphan.mkdir()
        for file in part.iterdir():
            os.link(file, orphan / file.name)


def measure(count: int, repeats: int) -> Finished:
    """Return the quickest of the runs."""
    with tempfile.TemporaryDirectory(dir=VARVE.parent) as name:
        directory = Path(name)
        make_parts(directory, count)
        runs = []
        for _ in range(repeats):
            add_orphans(directory, count // ORPHAN_SHARE)
            done = run([VARVE, "vacuum", "partitions", "--format", "json"], directory)
            if len(done.stdout.splitlines()) != count // ORPHAN_SHARE:
                sys.exit(f"the vacuum should have found {count // ORPHAN_SHARE} orphans")
            runs.append(done)
        return min(runs, key=lambda done: done.wall_seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=100_000, help="of the larger table")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{'parts':>8}{'wall s':>10}{'CPU s':>10}{'peak MiB':>10}")
    results = []
    for count in (options.parts // 10, options.parts):
        done = measure(count, options.repeats)
        print(f"{count:8}{done.wall_seconds:10.2f}{done.cpu_seconds:10.2f}{done.peak_mib:10.1f}")
        results.append(done)
    small, large = results
    ratio = large.wall_seconds / small.wall_seconds
    peak_mb = large.peak_mib * 2**20 / 1e6
    goals = [
        (f"ten times the parts take {ratio:.1f} times as long", ratio <= MAX_RATIO),
        (f"{options.parts:,} parts take {peak_mb:.0f} MB of {MAX_PEAK_MB}", peak_mb < MAX_PEAK_MB),
    ]
    return 0 if report_goals(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
