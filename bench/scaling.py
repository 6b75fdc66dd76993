"""Do each job at one size and at ten times the rows, keys, partitions or parts, and compare."""

import argparse
import contextlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from measure import (
    VARVE,
    Cost,
    ask_varve,
    positive,
    query,
    report_goals,
    run,
    scratch_directory,
    summarise,
)

# Small, so that the larger cases are far beyond it.
BUDGET_MIB = 64
# The program itself, the log and the catalog come on top of `archive_memory`.
MAX_PEAK_MIB = BUDGET_MIB + 64
# Ten times the work, sorted, and with room for noise.
MAX_RATIO = 13
SETTINGS = """
archive_memory: {budget}MiB
topics:
  events: {{partitions: {partitions}}}
tables:
  events:
    index: [{{name: t, type: timewindow, duration: 1h, unit: s}}, {{name: device, type: string}}]
"""
START = 1_736_899_200  # midnight
SECONDS_PER_DAY = 86_400
ROWS = 500_000
USUAL_DEVICES = 50
DAYS = 20
FLUSHES = 10
PART_ROWS = 200
TOTALS = "SELECT count(*) AS n, sum(level) FROM events"
ONE_KEY = (
    "SELECT * FROM events WHERE timewindow(t, '1h') = '2025-01-15 00:00' AND device = 'device-0'"
)

# What each job cost at one size.
Costs = dict[str, Cost]


def records(count: int, devices: int, days: int = 1, first: int = 0) -> Iterator[str]:
    """Return lines that are spread evenly over the days, with the devices in a shuffled order."""
    for n in range(count):
        time = START + n * days * SECONDS_PER_DAY // count
        serial = first + n
        yield (
            f'{{"t":{time},"device":"device-{n * 7919 % devices}","serial":{serial},'
            f'"level":{serial * 31 % 9973 / 8},"note":"reading {serial % 1000} of the round"}}\n'
        )


def set_up(directory: Path, partitions: int = 1) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    (directory / "varve.yaml").write_text(SETTINGS.format(budget=BUDGET_MIB, partitions=partitions))


def produce(directory: Path, lines: Iterable[str]) -> None:
    path = directory / "records.jsonl"
    with path.open("w") as file:
        file.writelines(lines)
    run([VARVE, "produce", "events", path, "--key", "serial"], directory)
    path.unlink()


@contextlib.contextmanager
def undone_afterwards(directory: Path) -> Iterator[None]:
    """Work in place and put a copy back, since the table's metadata names its directory."""
    kept = directory.with_name("kept")
    shutil.copytree(directory, kept)
    os.sync()
    yield
    shutil.rmtree(directory)
    kept.rename(directory)


def cost_of(directory: Path, *arguments: str) -> Cost:
    return run([VARVE, *arguments], directory).cost_of([])


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        sys.exit(f"there should be {expected:,} {what}, and there are {found:,}")


def cost_of_change(directory: Path, runs: int, rows: int, parts: int | None, *command: str) -> Cost:
    """Run a command from the same state each time, and check what it leaves. The last run stays."""
    costs = []
    for left in reversed(range(runs)):
        with undone_afterwards(directory) if left else contextlib.nullcontext():
            costs.append(cost_of(directory, *command))
            totals, stats = query(directory, TOTALS)
            expect("rows", totals["n"], rows)
            expect("parts", stats["parts_total"], parts or stats["parts_total"])
    return summarise(costs)


def reading_costs(directory: Path, runs: int) -> Costs:
    commands = {
        "query of all rows": ("query", TOTALS),
        "query of one key": ("query", ONE_KEY),
        "table index": ("table", "index", "events", "--where", "device = 'device-0'"),
        "verify": ("verify",),
    }
    return {
        job: summarise([cost_of(directory, *command) for _ in range(runs)])
        for job, command in commands.items()
    }


def costs_of_a_day(directory: Path, runs: int, rows: int, devices: int, partitions: int) -> Costs:
    """Archive a day's rows, merge them, and read them from the one part."""
    set_up(directory, partitions)
    produce(directory, records(rows, devices))
    expect("partitions", ask_varve(directory, "topic", "list")[0]["partitions"], partitions)
    costs = {"archive": cost_of_change(directory, runs, rows, None, "archive", "--once")}
    run([VARVE, "merge", "--all"], directory)
    return costs | reading_costs(directory, runs)


def scale_rows(directory: Path, runs: int, factor: int) -> tuple[int, Costs]:
    rows = ROWS * factor
    return rows, costs_of_a_day(directory, runs, rows, USUAL_DEVICES, 1)


def scale_keys(directory: Path, runs: int, factor: int) -> tuple[int, Costs]:
    """Give each row a key of its own, which is as many as there can be."""
    keys = ROWS * factor // 2
    return keys, costs_of_a_day(directory, runs, keys, keys, 1)


def scale_partitions(directory: Path, runs: int, factor: int) -> tuple[int, Costs]:
    partitions = 100 * factor
    return partitions, costs_of_a_day(directory, runs, 1000 * partitions, USUAL_DEVICES, partitions)


def scale_parts(directory: Path, runs: int, factor: int) -> tuple[int, Costs]:
    """Each flush adds a part to every day."""
    set_up(directory)
    flushes, flush_rows = FLUSHES * factor, DAYS * PART_ROWS
    for flush in range(flushes):
        produce(directory, records(flush_rows, USUAL_DEVICES, DAYS, flush * flush_rows))
        run([VARVE, "archive", "--once"], directory)
    parts, rows = flushes * DAYS, flushes * flush_rows
    costs = reading_costs(directory, runs)
    commits = []
    for _ in range(runs):
        produce(directory, records(1, 1))
        commits.append(cost_of(directory, "archive", "--once"))
    expect("parts", query(directory, TOTALS)[1]["parts_total"], parts + runs)
    costs["a flush's commit"] = summarise(commits)
    costs["merge"] = cost_of_change(directory, runs, rows + runs, DAYS, "merge", "--all")
    return parts, costs


MEASURES = {
    "rows": scale_rows,
    "keys": scale_keys,
    "partitions": scale_partitions,
    "parts": scale_parts,
}


def judge(title: str, small: Cost, large: Cost) -> tuple[str, bool]:
    """Print a row, and return its goal."""
    ratio = large.cpu_seconds / small.cpu_seconds
    pairs = "".join(
        f"{getattr(small, name):9.{digits}f}{getattr(large, name):8.{digits}f}"
        for name, digits in (("cpu_seconds", 3), ("wall_seconds", 3), ("peak_mib", 0))
    )
    print(f"{title:52}{pairs}", flush=True)
    return (
        f"{title}: {ratio:.1f} times the CPU time (at most {MAX_RATIO}),"
        f" in {large.peak_mib:.0f} MiB (under {MAX_PEAK_MIB})",
        ratio <= MAX_RATIO and large.peak_mib < MAX_PEAK_MIB,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=MEASURES, action="append", help="(repeatable)")
    parser.add_argument("--runs", type=positive, default=3, help="of each job at each size (3)")
    args = parser.parse_args()
    print(f"{'':52}{'CPU s':>17}{'wall s':>17}{'peak MiB':>17}")
    goals = []
    for name in args.only or MEASURES:
        with scratch_directory() as scratch:
            (base, small), (tenfold, large) = (
                MEASURES[name](scratch / "table", args.runs, factor) for factor in (1, 10)
            )
        for job in small:
            goals.append(judge(f"{job}, {base:,} to {tenfold:,} {name}", small[job], large[job]))
    return 0 if report_goals(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
