"""Keeps `varve serve` under load and random kills, and checks its records, memory and files."""

import argparse
import json
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import duckdb
from measure import report_goals, run
from soak_clients import LANES, PARTITIONS, PRODUCERS, REJECTED_LANE, Analyst, Group, Reader, Sender
from soak_server import PATIENCE_SECONDS, Server, SoakError, Usage, require

# Small limits, so that segments, parts and snapshots come and go within minutes.
SETTINGS = f"""
archive_memory: 64MiB
partition_vacuum_grace: 30s
partition_vacuum_schedule: "* * * * *"
log_vacuum_max_age: 2m
topics:
  events:
    partitions: {PARTITIONS}
    retention.bytes: 1MiB
    segment.bytes: 256KiB
    retention.hold.groups: pair,single
tables:
  events:
    aggregation.window-seconds: 2
    index: [{{name: t, type: timewindow, duration: 10m}}, {{name: lane, type: int}}]
    columns: {{n: long}}
    reject: [{{when: "lane = {REJECTED_LANE}", reason: wrong lane}}]
    merge_target: 1MiB
    snapshots: {{max_count: 10}}
"""

# Shares of the time. A leak shows only in a process that lives long.
STRETCHES = (("kills", 0.15), ("calm", 0.4), ("kills", 0.15), ("calm", 0.3))
MAX_LIFE_SECONDS = 8
SAMPLE_SECONDS = 0.5
WARM_UP_SECONDS = 45
MEMORY_SLACK_MIB = 2
MEMORY_SLACK_SHARE = 0.1
OPEN_FILES_SLACK = 4


class Crew:
    """Threads that each repeat a step, until they are stopped or one of them fails."""

    def __init__(self) -> None:
        self.is_over = threading.Event()
        self.threads: list[threading.Thread] = []
        self.failure: Exception | None = None

    def add(self, step: Callable[[], None], pause_seconds: float) -> None:
        def repeat() -> None:
            try:
                while not self.is_over.wait(random.uniform(0, 2 * pause_seconds)):
                    step()
            except Exception as failure:
                self.failure = self.failure or failure

        self.threads.append(threading.Thread(target=repeat))
        self.threads[-1].start()

    def stop(self) -> None:
        self.is_over.set()
        for thread in self.threads:
            thread.join()


class Soak:
    def __init__(self, server: Server, rate: float, seed: int) -> None:
        self.server = server
        self.chance = random.Random(seed)
        self.acknowledged = [0] * (len(LANES) + 1)
        self.senders = [
            Sender(server, number, rate / PRODUCERS, self.acknowledged)
            for number in range(PRODUCERS)
        ]
        pair, single = Group("pair", is_balanced=True), Group("single", is_balanced=False)
        self.readers = [Reader(server, group) for group in (pair, pair, single)]
        self.analyst = Analyst(server, self.acknowledged)
        self.writing, self.reading = Crew(), Crew()
        self.kills = 0
        self.calms: list[list[Usage]] = []

    def start(self) -> None:
        for sender in self.senders:
            self.writing.add(sender.step, 0.02)
        self.writing.add(self.analyst.merge, 15)
        self.writing.add(self.analyst.vacuum, 10)
        self.writing.add(self.analyst.query, 1)
        self.writing.add(self.analyst.watch, 2)
        for reader in self.readers:
            self.reading.add(reader.step, 0.02)

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)
        self.server.require_alive()
        if failure := self.writing.failure or self.reading.failure:
            raise failure

    def kill_once(self) -> None:
        self.wait(self.chance.uniform(0, MAX_LIFE_SECONDS))
        self.server.end(signal.SIGTERM if self.chance.random() < 0.1 else signal.SIGKILL)
        self.server.launch()
        self.kills += 1
        if self.chance.random() < 0.2:  # and again, while it recovers
            self.wait(self.chance.uniform(0, 0.1))
            self.server.end(signal.SIGKILL)
            self.server.launch()
            self.kills += 1
        self.server.wait_until_ready()

    def go_through(self, kind: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        samples = []
        while time.monotonic() < deadline:
            if kind == "kills":
                self.kill_once()
            else:
                self.wait(SAMPLE_SECONDS)
                samples.append(self.server.usage())
        if samples:
            self.calms.append(samples)
        print(
            f"{kind:6}{seconds:5.0f} s: {sum(self.acknowledged):,} records, {self.kills} kills",
            flush=True,
        )

    def drain(self) -> None:
        self.writing.stop()
        for sender in self.senders:
            require(sender.producer.flush(PATIENCE_SECONDS) == 0, "records stay unacknowledged")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while behind := [r.group for r in self.readers if r.group.seen != self.acknowledged]:
            require(time.monotonic() < deadline, f"group {behind[0].name} does not catch up")
            self.wait(0.1)
        self.reading.stop()
        for reader in self.readers:
            reader.consumer.close()
        while self.server.ask("GET", "/v1/status")["tables"][0]["lag"] > 0:
            require(time.monotonic() < deadline, "the archiver does not catch up")
            self.wait(0.5)
        self.wait(0)
        self.server.end(signal.SIGTERM)


def archive_goals(server: Server, acknowledged: list[int]) -> list[tuple[str, bool]]:
    """Read the parts with DuckDB rather than with Varve."""

    def column(name: str, *arguments: str) -> list[str]:
        lines = run([server.binary, *arguments, "--format", "json"], server.directory).stdout
        return [json.loads(line)[name] for line in lines.splitlines()]

    files = [f"{folder}/data.parquet" for folder in column("path", "table", "parts", "events")]
    sql = "SELECT lane, count(*), count(DISTINCT n), max(n) + 1 FROM read_parquet(?) GROUP BY 1"
    lanes = sorted(duckdb.execute(sql, [files]).fetchall())
    rejects = sorted(json.loads(data)["n"] for data in column("data", "rejects", "list", "events"))
    return [
        (
            f"{sum(acknowledged[:REJECTED_LANE]):,} records are in {len(files)} parts, each once",
            lanes == [(lane, *[acknowledged[lane]] * 3) for lane in LANES],
        ),
        (
            f"{acknowledged[REJECTED_LANE]:,} records are rejects, each once",
            rejects == list(range(acknowledged[REJECTED_LANE])),
        ),
        ("verify passes", set(column("kind", "verify")) == {"ok"}),
    ]


def flatness_goals(number: int, samples: list[Usage]) -> list[tuple[str, bool]]:
    """Compare the medians of a stretch's second and last thirds. The first is for warming up."""
    third = len(samples) // 3
    if third * SAMPLE_SECONDS < WARM_UP_SECONDS:
        print(f"calm {number} is too short to judge memory and open files by")
        return []
    spans = samples[third:-third], samples[-third:]
    memory, memory_later = (median(usage.memory_mib for usage in span) for span in spans)
    files, files_later = (median(usage.open_files for usage in span) for span in spans)
    return [
        (
            f"calm {number}: memory is flat, {memory:.1f} and then {memory_later:.1f} MiB",
            memory_later <= memory * (1 + MEMORY_SLACK_SHARE) + MEMORY_SLACK_MIB,
        ),
        (
            f"calm {number}: open files are flat, {files:.0f} and then {files_later:.0f}",
            files_later <= files + OPEN_FILES_SLACK,
        ),
    ]


def soak_in(directory: Path, minutes: float, rate: float, seed: int) -> bool:
    (directory / "varve.yaml").write_text(SETTINGS)
    server = Server(directory)
    soak = None
    try:
        server.wait_until_ready()
        soak = Soak(server, rate, seed)
        soak.start()
        for kind, share in STRETCHES:
            soak.go_through(kind, share * minutes * 60)
        soak.drain()
    finally:
        server.life = None
        server.process.kill()
        server.process.wait()
        if soak is not None:
            soak.writing.stop()
            soak.reading.stop()
    done = {kind: soak.analyst.done[kind] for kind in ("queries", "merges", "vacuums")}
    work = ", ".join(f"{count} {kind}" for kind, count in done.items())
    goals = [(f"{work} were answered", all(done.values()))]
    goals += archive_goals(server, soak.acknowledged)
    for number, samples in enumerate(soak.calms, 1):
        goals += flatness_goals(number, samples)
    return report_goals(goals)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=20)
    parser.add_argument("--rate", type=float, default=2000, help="records a second")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the kills")
    flags = parser.parse_args()
    if flags.minutes <= 0 or flags.rate <= 0:
        parser.error("the minutes and the rate must be above 0")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = Path(tempfile.mkdtemp(prefix="varve-soak-"))
    print(f"{flags.minutes:g} minutes in {directory}, with seed {flags.seed}", flush=True)
    try:
        if soak_in(directory, flags.minutes, flags.rate, flags.seed):
            shutil.rmtree(directory)
            return 0
    except SoakError as failure:
        print(f"error: {failure}", file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
    print(f"the data and serve.log are kept in {directory}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
