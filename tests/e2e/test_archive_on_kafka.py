"""What can happen to a topic on Apache Kafka, and to the workers that share it."""

import json
import re

import pytest
from archive_helpers import TIME, archive, configure, send, stored, stored_rows
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec
from harness import faults, wait_until
from kafka_cluster import ON_KAFKA, use_kafka
from on_servers import topics_removed_afterwards

pytestmark = list(ON_KAFKA)

SOON = "aggregation.window-seconds: 1"
NEVER = "aggregation.window-seconds: 3600"


class Topic:
    """The topic `events`, as its owner and its producers handle it."""

    def __init__(self, address):
        self.client = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.client)

    def create(self, partitions=1, settings=None):
        topic = NewTopic("events", partitions, config=settings or {})
        self.admin.create_topics([topic])["events"].result()
        wait_until(lambda: self.partition_count() == partitions, "the topic")

    def grow(self, partitions):
        self.admin.create_partitions([NewPartitions("events", partitions)])["events"].result()
        wait_until(lambda: self.partition_count() == partitions, "the partitions")

    def delete(self):
        self.admin.delete_topics(["events"])["events"].result()
        wait_until(lambda: not self.partition_count(), "the deletion")

    def partition_count(self):
        topic = self.admin.list_topics(timeout=60).topics.get("events")
        return topic and len(topic.partitions)

    def start_offset(self):
        [asked] = self.admin.list_offsets(
            {TopicPartition("events", 0): OffsetSpec.earliest()}
        ).values()
        return asked.result().offset

    def transactional(self, name):
        producer = Producer(self.client | {"transactional.id": name})
        producer.init_transactions(60)
        return producer

    def send(self, numbers, partitions=1, producer=None, keys=None, padding=""):
        producer = Producer(self.client) if producer is None else producer
        for n in numbers:
            value = json.dumps({"t": TIME, "n": n, "padding": padding})
            producer.produce("events", value, str(n % keys if keys else n), n % partitions)
        assert producer.flush(60) == 0


@pytest.fixture
def topic(varve, apache_kafka):
    with topics_removed_afterwards(apache_kafka):
        use_kafka(varve, apache_kafka.address)
        yield Topic(apache_kafka.address)
        varve.close()


def await_numbers(varve, count):
    wait_until(lambda: len(stored_rows(varve)) >= count, f"{count} rows")
    assert sorted(stored(varve, "n")) == list(range(count))


def share_of(worker):
    shares = re.findall(r"this worker has partitions (.*)", worker.log())
    return {int(p) for p in re.findall(r"\d+", shares[-1])} if shares else None


def await_shares(workers, partition_count):
    def are_even():
        shares = [share_of(worker) or set() for worker in workers]
        is_whole = set().union(*shares) == set(range(partition_count))
        return is_whole and {len(share) for share in shares} == {partition_count // len(workers)}

    wait_until(are_even, "even shares")


@pytest.mark.sanitized
def test_only_committed_records_are_archived(varve, topic):
    topic.create()
    configure(varve)
    first, second = topic.transactional("first"), topic.transactional("second")
    for producer in (first, second):
        producer.begin_transaction()
    for producer, numbers in [(first, [0, 1]), (second, [-1]), (first, [2]), (second, [-2])]:
        topic.send(numbers, producer=producer)
    first.commit_transaction()
    archive(varve)
    assert stored(varve, "n") in ([], [0, 1]), "the open transaction hides all that follows it"

    second.abort_transaction()
    second.begin_transaction()
    topic.send([3], producer=second)
    second.commit_transaction()
    wait_until(
        lambda: varve.rows("topic", "describe", "events")[0]["end_offset"] == 9, "the marker"
    )
    archive(varve)
    assert [(row["_offset"], row["n"]) for row in stored_rows(varve)] == [
        (0, 0), (1, 1), (3, 2), (7, 3)
    ]  # fmt: skip
    assert [row["lag"] for row in varve.rows("group", "describe", "varve.default.events")] == [0]
    assert [json.loads(row["value"])["n"] for row in varve.rows("consume", "events")] == [
        0,
        1,
        2,
        3,
    ]
    varve.run("verify")


def test_what_compaction_removed_is_no_gap(varve, topic):
    eager = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic.create(settings={"cleanup.policy": "compact"} | eager)
    configure(varve)
    topic.send(range(10), keys=5)
    archive(varve)
    topic.send(range(10, 100), keys=5)
    topic.send([100])
    wait_until(lambda: len(varve.rows("consume", "events")) == 6, "the cleaner")
    archive(varve)
    assert stored(varve, "n")[-11:] == [5, 6, 7, 8, 9, 95, 96, 97, 98, 99, 100]
    assert "gap" not in varve.run("verify").stdout


@pytest.mark.parametrize("count", [5, 15])
def test_a_re_created_topic_starts_afresh(varve, topic, count):
    topic.create()
    configure(varve)
    archive(varve, [{"n": n} for n in range(10)])
    topic.delete()
    topic.create()
    archive(varve, [{"n": n} for n in range(10, 10 + count)])
    await_numbers(varve, 10 + count)
    varve.run("verify")


@pytest.mark.sanitized
def test_a_server_follows_new_partitions_and_a_re_created_topic(varve, topic):
    use_kafka(varve, varve.kafka_address, {"topic.metadata.refresh.interval.ms": 500})
    topic.create()
    configure(varve, SOON, top="topics: {events: {managed: false}}")
    server = varve.serve()
    topic.send(range(10))
    await_numbers(varve, 10)
    topic.grow(3)
    topic.send(range(10, 40), partitions=3)
    await_numbers(varve, 40)
    topic.delete()
    topic.create(2)
    topic.send(range(40, 140), partitions=2)
    await_numbers(varve, 140)
    server.stop()
    varve.run("verify")


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
@pytest.mark.sanitized
def test_workers_hand_partitions_over_with_a_flush(varve, topic, strategy):
    use_kafka(varve, varve.kafka_address, {"partition.assignment.strategy": strategy})
    topic.create(4)
    topic.send(range(100), partitions=4)
    configure(varve, NEVER)
    first = varve.serve()
    await_shares([first], 4)
    second = varve.serve()
    await_shares([first, second], 4)
    await_numbers(varve, 100)

    topic.send(range(100, 200), partitions=4)
    first.stop()
    await_shares([second], 4)
    topic.send(range(200, 300), partitions=4)
    second.stop()
    archive(varve)
    await_numbers(varve, 300)
    assert "another worker" not in first.log() + second.log()
    varve.run("verify")


@pytest.mark.slow
def test_a_worker_with_a_slow_flush_is_replaced_and_comes_back(varve, topic):
    impatient = {"session.timeout.ms": 3000, "max.poll.interval.ms": 3000}
    use_kafka(varve, varve.kafka_address, impatient)
    topic.create(2)
    topic.send(range(100), partitions=2)
    configure(varve, SOON)
    hold = varve.write("varve-test-hold", "")
    slow = varve.serve(env=faults("flush.written=hold"))
    wait_until(lambda: any(varve.storage.rglob("manifest.json")), "the flush")
    other = varve.serve()
    await_numbers(varve, 100)

    hold.unlink()
    wait_until(lambda: "reading on from the catalog's offsets" in slow.log(), "the refusal")
    await_shares([slow, other], 2)
    topic.send(range(100, 200), partitions=2)
    await_numbers(varve, 200)
    varve.run("verify")


@pytest.mark.parametrize(
    "limit",
    [
        {"retention.bytes": "150000"},
        pytest.param({"retention.ms": "20000"}, marks=pytest.mark.slow),
    ],
)
def test_a_flush_comes_early_when_retention_is_near(varve, topic, limit):
    topic.create(settings=limit)
    configure(varve, NEVER)
    await_shares([varve.serve()], 1)
    topic.send(range(100), padding="x" * 1000)
    await_numbers(varve, 100)


def test_what_retention_took_is_reported_exactly(varve, topic):
    topic.create()
    configure(varve)
    archive(varve, [{"n": n} for n in range(10)])
    send(varve, [{"n": n} for n in range(10, 35)])
    varve.run("topic", "alter", "events", "--set", "retention.ms=1", "--yes")
    wait_until(lambda: topic.start_offset() == 35, "retention")
    varve.run("topic", "alter", "events", "--set", "retention.ms=-1")

    said = archive(varve, [{"n": 35}], code=None)
    assert "lost offsets 10 to 34 of partition 0" in said.stderr
    assert stored(varve, "n") == [*range(10), 35]
    assert "lost offsets 10 to 34 of partition 0" in varve.run("logs").stdout
    assert "offsets 10 to 34 left the topic" in varve.run("verify", code=1).stdout
    status = varve.run("status")
    assert "offsets 10 to 34 of partition 0" in " ".join((status.stdout + status.stderr).split())
