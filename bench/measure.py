"""What the benchmarks share: the sample, its table, and running and judging commands."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
VARVE = BENCH.parent / "build" / "varve"
ARCHIVE_MEMORY_MIB = 256

TABLE = f"""
archive_memory: {ARCHIVE_MEMORY_MIB}MiB
tables:
  telemetry:
    index:
      - {{name: eventTime, type: timewindow, duration: 10m}}
      - {{name: tileId, type: heretile, zoom: 10, lat: lat, lon: lon}}
      - {{name: eventType, type: string}}
"""


@dataclass(frozen=True)
class Finished:
    """A child process that has exited 0."""

    stdout: str
    stderr: str
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float


def clean_environment() -> dict[str, str]:
    """Return the environment without the variables that would steer Varve."""
    return {k: v for k, v in os.environ.items() if not k.startswith("VARVE_")}


def run(command: Sequence[object], directory: Path) -> Finished:
    """Run a command, with the kernel's account of all its threads."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        words = [str(word) for word in command]
        child = subprocess.Popen(
            words, cwd=directory, env=clean_environment(), stdout=stdout, stderr=stderr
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
            stdout.read(), stderr.read(), cpu_seconds, wall_seconds, usage.ru_maxrss / 1024
        )


def query(directory: Path, sql: str) -> tuple[dict[str, Any], dict[str, int]]:
    """Return a query's first row, and its statistics."""
    done = run([VARVE, "query", sql, "--stats", "--format", "json"], directory)
    return json.loads(done.stdout.splitlines()[0]), json.loads(done.stderr.splitlines()[-1])


def make_sample(rows: int) -> Path:
    """Return the sample, which is kept in build/ because it is slow to make."""
    sample = VARVE.parent / f"telemetry-{rows}.jsonl"
    if not sample.exists():
        partial = sample.with_suffix(".partial")
        with partial.open("w") as output:
            command = [sys.executable, str(BENCH / "gen_telemetry.py"), f"--rows={rows}"]
            subprocess.run(command, stdout=output, check=True)
        partial.rename(sample)
    return sample


def report_goals(goals: Sequence[tuple[str, bool]]) -> bool:
    """Print each goal, and return whether all are met."""
    print()
    for text, is_met in goals:
        print(f"{'met' if is_met else 'MISSED':8}{text}")
    return all(is_met for _, is_met in goals)
