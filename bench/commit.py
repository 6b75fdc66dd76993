"""Let `varve serve` commit thousands of times into one day, and compare a late commit's cost
with an early one's. At a few commits a second, this takes a quarter of an hour."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Producer
from measure import VARVE, clean_environment, report_goals, run
from servers import free_address

TABLE = """
tables:
  events:
    aggregation.window-seconds: 0.001
    index: [{name: kind, type: string}, {name: t, type: timewindow, duration: 10m}]
"""
EARLY = 200
SAMPLE = 100  # commits around each of the two
COMMIT_THREADS = ("archive", "flush")


@dataclass(frozen=True)
class Cost:
    """The server's totals so far, or their growth for one commit."""

    commit_cpu_ms: float
    server_cpu_ms: float
    written_kb: float

    def each_since(self, start: "Cost") -> "Cost":
        """Return the mean over a sample."""
        return Cost(
            (self.commit_cpu_ms - start.commit_cpu_ms) / SAMPLE,
            (self.server_cpu_ms - start.server_cpu_ms) / SAMPLE,
            (self.written_kb - start.written_kb) / SAMPLE,
        )


def cost_so_far(process_id: int) -> Cost:
    """Read the kernel's account of the server."""
    process = Path(f"/proc/{process_id}")
    commit_ns = 0
    for thread in (process / "task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if (thread / "comm").read_text().strip() in COMMIT_THREADS:
                commit_ns += int((thread / "schedstat").read_text().split()[0])
    ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
    counters = dict(line.split(": ") for line in (process / "io").read_text().splitlines())
    return Cost(
        commit_ns / 1e6, ticks * 1000 / os.sysconf("SC_CLK_TCK"), int(counters["wchar"]) / 1000
    )


def keep_producing(address: str, stop: threading.Event) -> None:
    """Send a steady trickle, so that every commit has rows and a reject."""
    producer = Producer({"bootstrap.servers": address, "log_level": 0})
    while not stop.wait(0.04):
        for n in range(20):
            producer.produce("events", json.dumps({"t": time.time(), "kind": f"k{n % 5}", "n": n}))
        producer.produce("events", "not JSON")
        producer.flush(5)


def measure_commits(directory: Path, late: int) -> tuple[Cost, Cost]:
    """Return the mean cost of the commits around the early one and the late one."""
    marks = [middle + side for middle in (EARLY, late) for side in (-SAMPLE // 2, SAMPLE // 2)]
    costs: list[Cost] = []
    address = free_address()
    stop = threading.Event()
    producer = threading.Thread(target=keep_producing, args=(address, stop))
    command = [str(VARVE), "serve", "--listen", address, "--http", free_address()]
    with subprocess.Popen(
        command, cwd=directory, env=clean_environment(), stderr=subprocess.PIPE, text=True
    ) as server:
        assert server.stderr is not None
        producer.start()
        try:
            commits = (line for line in server.stderr if '"events" committed' in line)
            for count, _ in enumerate(commits, 1):
                costs += [cost_so_far(server.pid)] * marks.count(count)
                if count == marks[-1]:
                    break
        finally:
            stop.set()
            producer.join()
            server.terminate()
            server.communicate()
    if len(costs) < len(marks):
        sys.exit("the server ended early")
    return costs[1].each_since(costs[0]), costs[3].each_since(costs[2])


def main() -> int:
    """Run the benchmark, and return the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=5000)
    late = max(parser.parse_args().commits, EARLY + SAMPLE)
    with tempfile.TemporaryDirectory(dir=VARVE.parent) as name:
        directory = Path(name)
        (directory / "varve.yaml").write_text(TABLE)
        first, last = measure_commits(directory, late)
        parts = run([VARVE, "table", "parts", "events", "--format", "json"], directory).stdout

    print(f"{'commit':>8}{'CPU ms':>10}{'with merge and broker':>24}{'kB written':>13}")
    for number, cost in ((EARLY, first), (late, last)):
        print(
            f"{number:8,}{cost.commit_cpu_ms:10.1f}{cost.server_cpu_ms:24.1f}{cost.written_kb:13.0f}"
        )
    print(f"{len(parts.splitlines()):,} live parts at the end")
    ratio = last.commit_cpu_ms / first.commit_cpu_ms
    goal = f"commit {late:,} costs at most twice commit {EARLY}: {ratio:.2f} times"
    return 0 if report_goals([(goal, ratio <= 2)]) else 1


if __name__ == "__main__":
    sys.exit(main())
