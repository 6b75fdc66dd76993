"""What the benchmarks share: running commands, and judging them."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
VARVE = BENCH.parent / "build" / "varve"


@dataclass(frozen=True)
class Cost:
    """What one conversion took and made."""

    cpu_seconds: float
    wall_seconds: float
    peak_mib: float
    output_bytes: int


@dataclass(frozen=True)
class Finished:
    """A child process that has exited 0."""

    stdout: str
    stderr: str
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float

    def cost_of(self, files: Sequence[Path]) -> Cost:
        """Return what it took to make these files."""
        size = sum(file.stat().st_size for file in files)
        return Cost(self.cpu_seconds, self.wall_seconds, self.peak_mib, size)


def clean_environment() -> dict[str, str]:
    """Return the environment without the variables that would steer Varve."""
    return {k: v for k, v in os.environ.items() if not k.startswith("VARVE_")}


def positive(text: str) -> int:
    """Read a flag's value."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    """Lend a directory in build/, since /tmp may be in memory, where a sync is free."""
    with tempfile.TemporaryDirectory(dir=VARVE.parent) as name:
        yield Path(name)


def run(command: Sequence[object], directory: Path) -> Finished:
    """Run a command, with the kernel's account of all its threads."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile("w+") as stdout,
        tempfile.TemporaryFile("w+") as stderr,
        tempfile.NamedTemporaryFile("r") as peak_kib,
    ):
        # The peak memory of a direct child would be at least this process's own.
        timed = ["time", "--format=%M", f"--output={peak_kib.name}", *words]
        start = time.perf_counter()
        child = subprocess.Popen(
            timed, cwd=directory, env=clean_environment(), stdout=stdout, stderr=stderr
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{stderr.read()}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Finished(
            stdout.read(), stderr.read(), cpu_seconds, wall_seconds, int(peak_kib.read()) / 1024
        )


def run_duckdb(statement: str, directory: Path) -> Finished:
    """Run a statement in a new process. The times are the statement's own."""
    done = run([sys.executable, BENCH / "duckdb_statement.py", statement], directory)
    cpu_seconds, wall_seconds = json.loads(done.stdout)
    return replace(done, cpu_seconds=cpu_seconds, wall_seconds=wall_seconds)


def ask_varve(directory: Path, *arguments: object) -> list[dict[str, Any]]:
    """Return the rows that a command prints."""
    done = run([VARVE, *arguments, "--format", "json"], directory)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def query(directory: Path, sql: str) -> tuple[dict[str, Any], dict[str, int]]:
    """Return a query's first row, and its statistics."""
    done = run([VARVE, "query", sql, "--stats", "--format", "json"], directory)
    return json.loads(done.stdout.partition("\n")[0]), json.loads(done.stderr.splitlines()[-1])


def summarise(costs: Sequence[Cost]) -> Cost:
    """Return the median times, and the worst memory and size."""
    return Cost(
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.wall_seconds for cost in costs),
        max(cost.peak_mib for cost in costs),
        max(cost.output_bytes for cost in costs),
    )


def report_costs(input_bytes: int, costs: dict[str, Cost]) -> None:
    """Print a row for each program."""
    width = max(map(len, costs))
    print(f"{'':{width}}{'CPU s':>8}{'wall s':>8}{'MB/CPU s':>10}{'peak MiB':>10}{'output MB':>11}")
    for name, cost in costs.items():
        print(
            f"{name:{width}}{cost.cpu_seconds:8.2f}{cost.wall_seconds:8.2f}"
            f"{input_bytes / 1e6 / cost.cpu_seconds:10.0f}{cost.peak_mib:10.0f}"
            f"{cost.output_bytes / 1e6:11.1f}"
        )


def report_goals(goals: Sequence[tuple[str, bool]]) -> bool:
    """Print each goal, and return whether all are met."""
    print()
    for text, is_met in goals:
        print(f"{'met' if is_met else 'MISSED':8}{text}")
    return all(is_met for _, is_met in goals)
