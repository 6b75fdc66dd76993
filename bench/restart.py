"""Kill and restart `varve serve` with ten times the log, and with ten times the partitions."""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kafka_client import Topic
from measure import positive, report_goals, scratch_directory
from samples import make_parser, make_sample
from servers import free_address, varve_server

TAIL_RECORDS = 10_000
SEGMENT_BYTES = 64 << 20

Figures = dict[str, float]


def crash_and_restart(topic: Topic, records: Sequence[bytes], held: int) -> Figures:
    """Kill the server as soon as it has acknowledged these records, and start it again."""
    with topic.server:
        topic.send(records)
        topic.server.process.kill()
    start = time.perf_counter()
    with topic.server:
        topic.send_first(records[0])
        figures = {
            "restart, ms": (time.perf_counter() - start) * 1000,
            "restart, CPU ms": topic.server.cpu_seconds() * 1000,
            "restart, MB read": topic.server.bytes_read() / 1e6,
        }
        topic.await_records(held + len(records) + 1)
    return figures


def with_log(directory: Path, records: Sequence[bytes], copies: int, runs: int) -> list[Figures]:
    topic = Topic(varve_server(directory, free_address()), "t", batch_bytes=256 << 10)
    with topic.server:
        topic.create({"segment.bytes": str(SEGMENT_BYTES)})
        for _ in range(copies):
            topic.send(records)
    os.sync()
    tail, held = records[:TAIL_RECORDS], len(records) * copies
    return [crash_and_restart(topic, tail, held + run * (len(tail) + 1)) for run in range(runs)]


def with_partitions(directory: Path, records: Sequence[bytes], partitions: int) -> Figures:
    """Deal the records out to all partitions in turn, which is the worst that keys can do."""
    server = varve_server(directory, free_address())
    topic = Topic(server, "t", acks="all", partitions=partitions)
    figures = {}

    def measure(name: str, work: Callable[[], object]) -> None:
        cpu_start, start = server.cpu_seconds(), time.perf_counter()
        work()
        figures[f"{name}, ms"] = (time.perf_counter() - start) * 1000
        figures[f"{name}, CPU ms"] = (server.cpu_seconds() - cpu_start) * 1000

    os.sync()
    with server:
        topic.create({})
        measure("produce", lambda: replace(topic, deals_out=True).send(records))
        measure("fetch", lambda: topic.fetch(len(records)))
        figures["peak MiB"] = server.memory_mib("VmHWM")
    tail = records[:TAIL_RECORDS]
    figures |= crash_and_restart(replace(topic, deals_out=True), tail, len(records))
    shutil.rmtree(directory)
    return figures


def compare(titles: Sequence[str], small: Sequence[Figures], large: Sequence[Figures]) -> Figures:
    """Print the medians, and return how many times each has grown."""
    print(f"{'':24}{titles[0]:>18}{titles[1]:>18}{'times':>8}")
    growth = {}
    for name in small[0]:
        before, after = (statistics.median(run[name] for run in runs) for runs in (small, large))
        growth[name] = after / before
        print(f"{name:24}{before:18,.1f}{after:18,.1f}{growth[name]:8.2f}")
    print(flush=True)
    return growth


def main() -> int:
    """Run the benchmark, and return the exit code."""
    parser = make_parser(__doc__, rows=500_000, runs=5)
    parser.add_argument("--partitions", type=positive, default=200, help="the fewer (200)")
    args = parser.parse_args()
    with scratch_directory() as scratch:
        sample = make_sample(args, scratch)
        records = sample.path.read_bytes().splitlines()
        by_log = compare(
            [f"{copies * sample.size_bytes / 1e6:,.0f} MB" for copies in (1, 10)],
            *(with_log(scratch / f"{n}", records, n, args.runs) for n in (1, 10)),
        )
        counts, some = (args.partitions, args.partitions * 10), records[: len(records) // 5]
        by_partitions = compare(
            [f"{count:,} partitions" for count in counts],
            *(
                [with_partitions(scratch / "wide", some, n) for _ in range(args.runs)]
                for n in counts
            ),
        )
    time_growth, worst = by_log["restart, ms"], max(by_partitions, key=by_partitions.__getitem__)
    growth = by_partitions[worst]
    goals = (
        (
            f"ten times the log: {time_growth:.2f} times the restart (at most 1.5)",
            time_growth <= 1.5,
        ),
        (f"ten times the partitions: {growth:.1f} times, for {worst} (at most 10)", growth <= 10),
    )
    return 0 if report_goals(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
