"""The soak's producers, consumers and queries, which check what they see as they go.

Records travel in lanes. A lane belongs to one producer and one partition, and numbers its records
from 0, so a counter for each lane is enough to notice a loss, a repeat or a change of order.
"""

import json
import random
import threading
import time
from collections import Counter

from confluent_kafka import Consumer, KafkaError, Message, Producer, TopicPartition
from soak_server import Server, require

PARTITIONS = 3
PRODUCERS = 2
LANES = range(PARTITIONS * PRODUCERS)
REJECTED_LANE = len(LANES)
REJECTED_SHARE = 0.002


def client_settings(server: Server) -> dict[str, str | int | bool]:
    return {"bootstrap.servers": server.address, "reconnect.backoff.max.ms": 500, "log_level": 0}


class Sender:
    """An idempotent producer that never gives up."""

    def __init__(self, server: Server, number: int, rate: float, acknowledged: list[int]) -> None:
        settings = {"enable.idempotence": True, "message.timeout.ms": 0, "linger.ms": 20}
        codec = {"compression.type": ("none", "zstd")[number % 2]}
        self.producer = Producer({**client_settings(server), **settings, **codec})
        self.lanes = LANES[number * PARTITIONS : (number + 1) * PARTITIONS]
        self.rejected_share = REJECTED_SHARE if number == 0 else 0
        self.chance = random.Random(number)
        self.rate = rate
        self.acknowledged = acknowledged
        self.sent: Counter[int] = Counter()
        self.start = time.monotonic()

    def note(self, error: KafkaError | None, message: Message) -> None:
        require(error is None, f"a record was not delivered: {error}")
        self.acknowledged[int(message.key() or b"")] += 1

    def send(self) -> None:
        is_rejected = self.chance.random() < self.rejected_share
        lane = REJECTED_LANE if is_rejected else self.chance.choice(self.lanes)
        record = {"t": time.time_ns() // 1000, "lane": lane, "n": self.sent[lane]}
        value = json.dumps({**record, "noise": self.chance.randbytes(16).hex()})
        self.producer.produce(
            "events", value, str(lane), partition=lane % PARTITIONS, on_delivery=self.note
        )
        self.sent[lane] += 1

    def step(self) -> None:
        due = int((time.monotonic() - self.start) * self.rate) - self.sent.total()
        for _ in range(min(due, 50_000 - len(self.producer))):
            self.send()
        self.producer.poll(0)


class Group:
    """What the consumers of one group have seen between them."""

    def __init__(self, name: str, is_balanced: bool) -> None:
        self.name = name
        self.is_balanced = is_balanced
        self.lock = threading.Lock()
        self.next_offsets = [0] * PARTITIONS
        self.seen = [0] * (len(LANES) + 1)

    def note(self, message: Message) -> None:
        partition, offset = message.partition() or 0, message.offset() or 0
        record = json.loads(message.value() or b"")
        lane, n = record["lane"], record["n"]
        with self.lock:
            # After a rebalance, a member reads again from the last commit.
            if self.is_balanced and offset < self.next_offsets[partition] and n < self.seen[lane]:
                return
            due = self.next_offsets[partition], self.seen[lane]
            require((offset, n) == due, f"{self.name}: lane {lane} has {offset, n}, not {due}")
            self.next_offsets[partition] += 1
            self.seen[lane] += 1


class Reader:
    def __init__(self, server: Server, group: Group) -> None:
        self.group = group
        settings = {"group.id": group.name, "auto.offset.reset": "earliest", "check.crcs": True}
        pace = {"auto.commit.interval.ms": 500, "session.timeout.ms": 10_000}
        self.consumer = Consumer({**client_settings(server), **settings, **pace})
        if group.is_balanced:
            self.consumer.subscribe(["events"])
        else:
            self.consumer.assign([TopicPartition("events", p, 0) for p in range(PARTITIONS)])

    def step(self) -> None:
        for message in self.consumer.consume(10_000, 0.1):
            if message.error() is None:
                self.group.note(message)


class Analyst:
    """Queries, merges and vacuums. They go through the API, so that they count as the server's."""

    def __init__(self, server: Server, acknowledged: list[int]) -> None:
        self.server = server
        self.acknowledged = acknowledged
        self.archived = [0] * len(LANES)
        self.done: Counter[str] = Counter()

    def query(self) -> None:
        lane, is_live = random.choice(LANES), random.random() < 0.5
        least = self.acknowledged[lane] if is_live else self.archived[lane]
        sql = (
            "SELECT count(*) AS count, coalesce(max(n) + 1, 0) AS next, coalesce(sum(n), 0) AS sum"
            f" FROM events WHERE lane = {lane}"
        )
        answer = self.server.ask("POST", f"/v1/query?live={json.dumps(is_live)}", sql)
        if answer is None:
            return
        [row] = answer["rows"]
        count, rest = row["count"], [row["next"], row["sum"]]
        is_whole = count >= least and rest == [count, count * (count - 1) // 2]
        require(is_whole, f"lane {lane} had {least} rows, and now gives {count, *rest}")
        if not is_live:
            self.archived[lane] = count
        self.done["queries"] += 1

    def watch(self) -> None:
        for path in ("/metrics", "/v1/status", "/v1/topics/events/records"):
            self.server.ask("GET", path)

    def merge(self) -> None:
        self.done["merges"] += (
            self.server.ask("POST", "/v1/tables/events/merge?all=true") is not None
        )

    def vacuum(self) -> None:
        answer = self.server.ask("POST", "/v1/vacuum")
        if answer is not None:
            damage = [row for row in answer["findings"] if row["kind"] in ("missing", "incomplete")]
            require(not damage, f"the vacuum found damage: {damage}")
            self.done["vacuums"] += 1
