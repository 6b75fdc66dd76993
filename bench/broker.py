"""Load `varve serve` and one node of Apache Kafka in turn, with the same client and records."""

import gc
import os
import statistics
import sys
import time
import uuid
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kafka_client import JAVA_BATCH_BYTES, Topic
from measure import positive, report_goals, scratch_directory
from samples import make_parser, make_sample
from servers import Server, free_address, kafka_server, varve_server

SYNCED_SHARE = 5  # Kafka syncs each batch by itself, so acks=all sends a fifth of the records

Goal = tuple[str, bool]


@dataclass(frozen=True)
class Load:
    """What a client sends, and how."""

    records: Sequence[bytes]
    acks: str
    batch_bytes: int

    def new_topic(self, server: Server) -> Topic:
        """Old topics stay, because Kafka would delete them during a later turn."""
        topic = Topic(server, uuid.uuid4().hex, self.acks, self.batch_bytes)
        must_sync = self.acks == "all" and server.name == "Kafka"
        topic.create({"flush.messages": "1"} if must_sync else {})
        os.sync()
        return topic


def take_turns(
    servers: Sequence[Server], runs: int, measure: Callable[[Server], Sequence[float]]
) -> list[list[float]]:
    """Return, for each server, the median of each figure."""
    rounds = [[measure(server) for server in servers] for _ in range(runs)]
    return [
        [statistics.median(figure) for figure in zip(*turns, strict=True)]
        for turns in zip(*rounds, strict=True)
    ]


def print_row(name: str, varve: float, kafka: float) -> None:
    print(f"{name:44}{varve:12,.2f}{kafka:12,.2f}", flush=True)


def start_and_idle(topic: Topic, record: bytes, idle_seconds: float) -> tuple[float, float]:
    """Return the ms until a record is acknowledged, and the resident MiB some time after."""
    start = time.perf_counter()
    with topic.server:
        topic.send_first(record)
        start_ms = (time.perf_counter() - start) * 1000
        time.sleep(idle_seconds)
        return start_ms, topic.server.memory_mib("VmRSS")


def compare_starts(servers: Sequence[Server], record: bytes, runs: int, idle: float) -> list[Goal]:
    """Restart each after a clean stop, so that neither has a topic to create or recover."""
    for server in servers:
        with server:
            Topic(server, "first").create({})
    varve, kafka = take_turns(
        servers, runs, lambda server: start_and_idle(Topic(server, "first"), record, idle)
    )
    goals = []
    names = (("start to first acknowledged record", "ms"), ("idle memory", "MiB"))
    for (name, unit), ours, theirs in zip(names, varve, kafka, strict=True):
        print_row(f"{name}, {unit}", ours, theirs)
        goals.append((f"{name}: 1/{theirs / ours:.1f} of Kafka's (1/20)", theirs >= 20 * ours))
    return goals


def produce_and_fetch(server: Server, load: Load) -> tuple[float, float, float, float]:
    """Return the broker's CPU seconds to produce, to fetch and for both, and records a second."""
    topic = load.new_topic(server)
    cpu_start = server.cpu_seconds()
    rate = topic.produce(load.records)
    cpu_middle = server.cpu_seconds()
    checksum = topic.fetch(len(load.records))
    cpu_end = server.cpu_seconds()
    if checksum != sum(map(zlib.crc32, load.records)):
        sys.exit(f"{server.name} delivered other records than it was sent")
    return cpu_middle - cpu_start, cpu_end - cpu_middle, cpu_end - cpu_start, rate


def latency_ms(server: Server, load: Load, rate: float, seconds: float) -> tuple[float, float]:
    """Return the median and the 99th percentile under a steady load."""
    count = max(100, round(rate * seconds))
    latencies = load.new_topic(server).produce_steadily(load.records, rate, count)
    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    return percentiles[49] * 1000, percentiles[98] * 1000


def compare_loads(servers: Sequence[Server], load: Load, runs: int, seconds: float) -> list[Goal]:
    """Measure each at full speed, and then both at half the speed of the slower."""
    acks = f"acks={load.acks}"
    megabytes = sum(map(len, load.records)) / 1e6
    varve, kafka = take_turns(servers, runs, lambda server: produce_and_fetch(server, load))
    for column, work in enumerate(("produce", "fetch", "both")):
        rates = megabytes / varve[column], megabytes / kafka[column]
        print_row(f"{acks}: {work}, MB per broker CPU s", *rates)
    print_row(f"{acks}: thousand records a second", varve[3] / 1000, kafka[3] / 1000)
    speed = kafka[2] / varve[2]

    rate = min(varve[3], kafka[3]) / 2
    varve, kafka = take_turns(servers, runs, lambda server: latency_ms(server, load, rate, seconds))
    for column, percentile in enumerate(("p50", "p99")):
        print_row(f"{acks}: {percentile} ms at {rate:,.0f} a second", varve[column], kafka[column])
    delay = varve[1] / kafka[1]
    return [
        (f"{acks}: produce and fetch per CPU second: {speed:.2f} times Kafka's (2)", speed >= 2),
        (f"{acks}: p99 latency at half load: {delay:.2f} times Kafka's (at most 1)", delay <= 1),
    ]


def main() -> int:
    """Run the benchmark, and return the exit code."""
    parser = make_parser(__doc__, rows=500_000, runs=3)
    parser.add_argument("--warmups", type=int, default=6, help="uncounted runs of Kafka (6)")
    parser.add_argument("--seconds", type=positive, default=3, help="of steady load or idling (3)")
    parser.add_argument(
        "--batch-bytes", type=positive, default=JAVA_BATCH_BYTES, help="batch.size (%(default)s)"
    )
    args = parser.parse_args()
    with scratch_directory() as scratch:
        records = make_sample(args, scratch).path.read_bytes().splitlines()
        varve = varve_server(scratch / "varve", http=free_address())
        kafka = kafka_server(scratch / "kafka")
        print(f"{'':44}{varve.name:>12}{kafka.name:>12}")
        goals = compare_starts((varve, kafka), records[0], args.runs, args.seconds)
        loads = (
            Load(records, "1", args.batch_bytes),
            Load(records[::SYNCED_SHARE], "all", args.batch_bytes),
        )
        gc.freeze()  # or a collection that walks the records would count as latency
        with varve, kafka:
            for load, warmups in zip(loads, (args.warmups, -(-args.warmups // 3)), strict=True):
                for _ in range(warmups):
                    produce_and_fetch(kafka, load)
                goals += compare_loads((varve, kafka), load, args.runs, args.seconds)
    return 0 if report_goals(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
