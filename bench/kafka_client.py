"""The one client that loads both brokers: librdkafka, with batches the size of Java's."""

import functools
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from servers import PATIENCE_SECONDS, Server

JAVA_BATCH_BYTES = 16384
LATEST = -1  # as a timestamp
TIMED_EVERY = 20  # a callback for every record would make the client the bottleneck
# Short pauses, so that a start is timed to the broker's readiness and not to the client's retry.
CLIENT: dict[str, Any] = {
    "log_level": 0,
    "enable.metrics.push": False,
    "reconnect.backoff.ms": 10,
    "reconnect.backoff.max.ms": 10,
    "retry.backoff.ms": 10,
    "retry.backoff.max.ms": 10,
    "topic.metadata.refresh.fast.interval.ms": 10,
}


@dataclass(frozen=True)
class Topic:
    """A topic on one of the brokers, and how records are sent to it."""

    server: Server
    name: str
    acks: str = "1"
    batch_bytes: int = JAVA_BATCH_BYTES
    partitions: int = 3
    deals_out: bool = False  # to each partition in turn, and not a batch at a time

    def settings(self) -> dict[str, Any]:
        return CLIENT | {"bootstrap.servers": self.server.address}

    def create(self, settings: dict[str, str]) -> None:
        """Return once every partition has its leader."""
        admin = AdminClient(self.settings())
        topic = NewTopic(self.name, self.partitions, 1, config=settings)
        admin.create_topics([topic], request_timeout=PATIENCE_SECONDS)[self.name].result()
        self.await_records(0)

    def producer(self) -> Producer:
        """Return a producer that has connected and knows the topic."""
        producer = Producer(
            self.settings()
            | {
                "acks": self.acks,
                "enable.idempotence": self.acks == "all",
                "max.in.flight.requests.per.connection": 5,
                "batch.size": self.batch_bytes,
                "linger.ms": 1,
                "queue.buffering.max.messages": 0,
                "queue.buffering.max.kbytes": 2**31 - 1,
            }
        )
        producer.list_topics(self.name, PATIENCE_SECONDS)
        return producer

    def consumer(self) -> Consumer:
        """Return a consumer that joins no group and commits nothing."""
        settings = {"group.id": "none", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
        return Consumer(self.settings() | settings)

    def await_records(self, count: int) -> None:
        """Wait until consumers can see `count` records, which Varve allows once they are synced."""
        consumer = self.consumer()
        partitions = [TopicPartition(self.name, n, LATEST) for n in range(self.partitions)]

        def has_all() -> bool:
            try:
                ends = consumer.offsets_for_times(partitions, 10)
            except KafkaException:
                return False
            if any(end.error for end in ends):
                return False
            held = sum(end.offset for end in ends)
            if held > count:
                sys.exit(f"{self.server.name} has {held:,} records, and was sent {count:,}")
            return held == count

        self.server.wait_until(has_all, f"store {count:,} records", pause_seconds=0.02)
        consumer.close()

    def send_first(self, record: bytes) -> None:
        """Return as soon as a server that has just started acknowledges a record."""
        errors: list[KafkaError | None] = []
        producer = self.producer()
        producer.produce(self.name, record, on_delivery=lambda error, _: errors.append(error))
        self.flush(producer)
        if errors != [None]:
            sys.exit(f"{self.server.name} refused its first record: {errors}")

    def send(self, records: Sequence[bytes]) -> float:
        """Send the records as fast as they are taken, and return how many a second that was."""
        producer = self.producer()
        start = time.perf_counter()
        if self.deals_out:
            for number, record in enumerate(records):
                producer.produce(self.name, record, partition=number % self.partitions)
        else:
            for record in records:
                producer.produce(self.name, record)
        self.flush(producer)
        return len(records) / (time.perf_counter() - start)

    def produce(self, records: Sequence[bytes]) -> float:
        """As `send`, to an empty topic, which must then hold them all."""
        rate = self.send(records)
        self.await_records(len(records))
        return rate

    def produce_steadily(self, records: Sequence[bytes], rate: float, count: int) -> list[float]:
        """Return the seconds that some records took, from when they were due until acknowledged."""
        producer = self.producer()
        latencies = []

        def note(due: float, error: KafkaError | None, _: Message) -> None:
            if error is None:
                latencies.append(time.perf_counter() - due)

        # The first record waits for a producer id, which is no part of a steady load.
        producer.produce(self.name, records[0])
        self.flush(producer)
        start = time.perf_counter()
        for number in range(count):
            callback: Callable[[KafkaError | None, Message], None] | None = None
            if number % TIMED_EVERY == 0:
                due = start + number / rate
                producer.poll(0)
                while time.perf_counter() < due:
                    producer.poll(0.001)
                callback = functools.partial(note, due)
            producer.produce(self.name, records[number % len(records)], on_delivery=callback)
        self.flush(producer)
        self.await_records(count + 1)
        return latencies

    def flush(self, producer: Producer) -> None:
        if producer.flush(PATIENCE_SECONDS) > 0:
            sys.exit(f"{self.server.name} did not acknowledge every record")

    def fetch(self, count: int) -> int:
        """Read `count` records from the start, and return the sum of their CRCs."""
        consumer = self.consumer()
        consumer.assign([TopicPartition(self.name, number, 0) for number in range(self.partitions)])
        checksum = 0
        while count > 0:
            messages = consumer.consume(min(count, 5000), PATIENCE_SECONDS)
            if not messages:
                sys.exit(f"{self.server.name} did not deliver {count:,} of the records")
            checksum += sum(zlib.crc32(message.value() or b"") for message in messages)
            count -= len(messages)
        consumer.close()
        return checksum
