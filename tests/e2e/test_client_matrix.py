"""One set of scenarios for every client, on Varve and on Apache Kafka.

What a client says it did is checked with others: confluent-kafka and single requests.
"""

import json
import time
import uuid
from contextlib import closing
from pathlib import Path

import lz4.frame
import pytest
from client_drivers import COMMANDS, ClientDriver, ClientError
from confluent_kafka import ConsumerGroupState, ConsumerGroupTopicPartitions
from confluent_kafka.admin import AdminClient, ConfigResource
from harness import ROOT, wait_until
from kafka_cluster import ON_KAFKA, run_java
from kafka_wire import Connection, batch, batches_in, with_body

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")  # in the order of their numbers
SCENARIOS = ("records", "keys", "eager", "cooperative", "resume", "time", "admin")
# What a client has no means to do, with any broker. Everything else must pass.
LACKS = {
    ("kcat", "admin"): "no such commands",
    ("kafkajs", "cooperative"): "eager only",
}


def clients_for(scenario):
    return [name for name in COMMANDS if (name, scenario) not in LACKS]


def scenario(name):
    return pytest.mark.parametrize("client", clients_for(name), indirect=True)


class Witness:
    """Prepares and inspects a broker without the client that is under test."""

    def __init__(self, server):
        self.address = server.address
        self.wire = Connection(server)
        self.admin = AdminClient({"bootstrap.servers": server.address})

    def close(self):
        self.wire.close()
        del self.admin  # which would go on connecting

    def create(self, topic, partitions=1):
        assert self.wire.create(topic, partitions).error_code == 0
        self.await_partitions(topic, partitions)

    def await_partitions(self, topic, count):
        """Kafka answers an administrator before its brokers have heard of the change."""

        def is_served():
            answer = self.wire.fetch(topic, partitions=[count - 1])
            return answer.error_code == 0 and self.partition_count(topic) == count

        wait_until(is_served, f"{count} partitions")

    def partition_count(self, topic):
        found = self.admin.list_topics().topics.get(topic)
        return len(found.partitions) if found else 0

    def setting(self, topic, name):
        [future] = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return future.result()[name].value

    def write(self, topic, values, partition=0, timestamps=None):
        records = batch(
            [value.encode() for value in values], timestamps or [now_ms()] * len(values)
        )
        assert self.wire.produce(topic, records, partition=partition).error_code == 0

    def stored(self, topic, partition=0):
        """Each record, with the codec of its batch."""
        return [
            (as_text(record), CODECS[each.compression_type])
            for each in batches_in(self.wire.fetch(topic, partitions=[partition]).records)
            for record in each
        ]

    def committed(self, group):
        wanted = [ConsumerGroupTopicPartitions(group)]
        found = self.admin.list_consumer_group_offsets(wanted)[group].result()
        return {each.partition: each.offset for each in found.topic_partitions}

    def group(self, group):
        return self.admin.describe_consumer_groups([group])[group].result()

    def shares(self, group):
        """The partitions of each member, or None during a rebalance."""
        found = self.group(group)
        if found.state not in (ConsumerGroupState.STABLE, ConsumerGroupState.EMPTY):
            return None
        return {
            member.client_id: {each.partition for each in member.assignment.topic_partitions}
            for member in found.members
        }


@pytest.fixture(
    params=[
        pytest.param("varve", marks=pytest.mark.peers),
        pytest.param("kafka", marks=(*ON_KAFKA, pytest.mark.slow)),
    ]
)
def broker(request, varve):
    server = varve.serve() if request.param == "varve" else request.getfixturevalue("apache_kafka")
    with closing(Witness(server)) as witness:
        yield witness
    if request.param == "varve":
        server.stop()
        assert "closed the connection" not in server.log()


@pytest.fixture
def client(request, broker):
    with closing(ClientDriver(request.param, broker.address)) as driver:
        yield driver


@pytest.fixture
def topic():
    """New on a broker that tests share. It also names the test's group."""
    return f"t-{uuid.uuid4().hex}"


def now_ms():
    return time.time_ns() // 1_000_000


def record(key, value, headers=()):
    return {"key": key, "value": value, "headers": [list(pair) for pair in headers]}


def as_text(stored):
    key, value = (None if data is None else data.decode() for data in (stored.key, stored.value))
    return record(key, value, [(name, data.decode()) for name, data in stored.headers])


def received(client, member, count):
    def enough():
        records = client.call("received", member=member)
        return len(records) >= count and records

    return wait_until(enough, f"{count} records at {member}")


@scenario("records")
def test_each_codec_with_keys_headers_and_nulls(broker, client, topic):
    broker.create(topic)
    # Clients send a batch as it is unless compressing makes it smaller.
    long = "café ☕ " * 200
    records = [
        *(record(f"key-{number}", f"{number} {long}") for number in range(20)),
        record(None, long),
        record(long, None),
        record(long, ""),
        record("clé", long, [("trace", "à"), ("trace", "again"), ("unit", "km/h")]),
    ]
    began_ms = now_ms()
    for codec in CODECS:
        client.call("produce", topic=topic, codec=codec, records=records)
    count = len(records) * len(CODECS)
    wait_until(lambda: broker.wire.offset_at(topic, -1) == count, "the records")
    assert broker.stored(topic) == [(each, codec) for codec in CODECS for each in records]

    found = client.call("read", topic=topic, offset=0, count=count)
    assert [(each.pop("partition"), each.pop("offset")) for each in found] == [
        (0, offset) for offset in range(count)
    ]
    assert all(began_ms <= each.pop("timestamp") <= now_ms() for each in found)
    assert found == records * len(CODECS)


@scenario("keys")
def test_a_key_keeps_to_one_partition_in_order(broker, client, topic):
    broker.create(topic, 3)
    records = [record(f"key-{number % 30}", str(number)) for number in range(300)]
    client.call("produce", topic=topic, codec="none", records=records)
    partitions = [[each for each, _ in broker.stored(topic, number)] for number in range(3)]
    assert sum(map(len, partitions)) == len(records)
    for stored in partitions:
        keys = {each["key"] for each in stored}
        assert keys
        assert stored == [each for each in records if each["key"] in keys]


class GroupRun:
    """Follows what each member of a group should have read."""

    PARTITIONS = range(6)

    def __init__(self, broker, client, topic, cooperative):
        self.broker, self.client, self.topic, self.cooperative = broker, client, topic, cooperative
        self.expected = {}
        self.round = 0
        broker.create(topic, len(self.PARTITIONS))

    def join(self, member):
        self.expected[member] = []
        names = {"member": member, "group": self.topic, "topic": self.topic}
        self.client.call("join", cooperative=self.cooperative, **names)

    def leave(self, member):
        del self.expected[member]
        self.client.call("leave", member=member)

    def even_shares(self):
        shares = self.broker.shares(self.topic) or {}
        size = len(self.PARTITIONS) // len(self.expected)
        is_even = {m: len(s) for m, s in shares.items()} == dict.fromkeys(self.expected, size)
        return is_even and shares

    def deliver(self):
        """Once the group has settled, a record for each partition reaches its owner alone."""
        shares = wait_until(self.even_shares, "even shares")
        for partition in self.PARTITIONS:
            self.broker.write(self.topic, [f"{self.round}/{partition}"], partition)
        for member, expected in self.expected.items():
            expected += [f"{self.round}/{partition}" for partition in shares[member]]
            found = received(self.client, member, len(expected))
            assert sorted(each["value"] for each in found) == sorted(expected)
        self.round += 1
        ends = dict.fromkeys(self.PARTITIONS, self.round)
        wait_until(lambda: self.broker.committed(self.topic) == ends, "the commits")
        return shares


@pytest.mark.parametrize(
    ("client", "protocol"),
    [(name, protocol) for protocol in ("eager", "cooperative") for name in clients_for(protocol)],
    indirect=["client"],
)
def test_a_third_member_joins_and_the_first_leaves(broker, client, topic, protocol):
    group = GroupRun(broker, client, topic, protocol == "cooperative")
    group.join("a")
    group.join("b")
    before = group.deliver()
    group.join("c")
    during = group.deliver()
    group.leave("a")
    after = group.deliver()
    assignor = broker.group(topic).partition_assignor
    assert (assignor == "cooperative-sticky") == group.cooperative
    if group.cooperative:
        assert all(during[member] < before[member] for member in "ab")
        assert all(during[member] < after[member] for member in "bc")


@scenario("resume")
def test_a_group_resumes_from_its_commit(broker, client, topic):
    broker.create(topic)
    for member, offsets in (("first", range(5)), ("second", range(5, 12))):
        broker.write(topic, list(map(str, offsets)))
        client.call("join", member=member, group=topic, topic=topic, cooperative=False)
        found = received(client, member, len(offsets))
        assert [(each["offset"], each["value"]) for each in found] == [(n, str(n)) for n in offsets]
        client.call("leave", member=member)
        assert broker.committed(topic) == {0: offsets.stop}
        assert broker.shares(topic) == {}


@scenario("time")
def test_seeking_by_time(broker, client, topic):
    broker.create(topic)
    base_ms = now_ms() - 60_000
    # Out of order, so the answer is the first offset that is late enough, not the nearest time.
    for delays in ([0, 10, 20], [30, 60, 45], [70, 80]):
        timestamps = [base_ms + delay for delay in delays]
        broker.write(topic, list(map(str, delays)), timestamps=timestamps)
    assert client.call("offset_at", topic=topic, timestamp=base_ms + 70) == 6
    assert client.call("offset_at", topic=topic, timestamp=base_ms + 40) == 4
    found = client.call("read", topic=topic, offset=4, count=4)
    assert [(each["value"], each["timestamp"] - base_ms) for each in found] == [
        (str(delay), delay) for delay in (60, 45, 70, 80)
    ]


@scenario("admin")
def test_administering_a_topic_and_a_group(broker, client, topic):
    settings = {"retention.ms": "3600000", "retention.bytes": "5000000"}
    client.call("create_topic", topic=topic, partitions=2, settings=settings)
    broker.await_partitions(topic, 2)
    with pytest.raises(ClientError, match=r"(?i)already.?exists"):
        client.call("create_topic", topic=topic, partitions=1, settings={})
    client.call("grow_topic", topic=topic, partitions=3)
    broker.await_partitions(topic, 3)
    assert client.call("count_partitions", topic=topic) == 3

    change = {"retention.ms": "7200000"}
    client.call("alter_topic", topic=topic, settings=change)
    wait_until(lambda: broker.setting(topic, "retention.ms") == "7200000", "the setting")
    assert client.call("topic_settings", topic=topic).items() >= (settings | change).items()

    broker.write(topic, list("abcde"))
    client.call("delete_records", topic=topic, offset=3)
    assert broker.wire.offset_at(topic, -2) == 3

    assert broker.wire.commit(topic, topic, 4) == 0
    assert topic in client.call("list_groups")
    assert client.call("group_offset", group=topic, topic=topic) == 4
    client.call("delete_group", group=topic)
    assert broker.committed(topic) == {}

    client.call("delete_topic", topic=topic)
    wait_until(lambda: broker.partition_count(topic) == 0, "the topic to go")


@pytest.mark.peers
@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_group_outlasts_a_crash_of_varve(varve, name, topic):
    server = varve.serve()
    with closing(ClientDriver(name, server.address)) as client:
        group = GroupRun(Witness(server), client, topic, cooperative=False)
        group.join("a")
        group.join("b")
        group.deliver()
        server.kill()
        group.broker.close()
        with closing(Witness(varve.serve(server.port))) as group.broker:
            group.deliver()


def test_lz4_that_java_could_not_read_is_refused(broker, topic):
    broker.create(topic)
    plain = batch([bytes(200_000)], [now_ms()])
    records = plain[61:]

    def error_for(*pieces, linked=False):
        frames = b"".join(lz4.frame.compress(piece, block_linked=linked) for piece in pieces)
        return broker.wire.produce(topic, with_body(plain, frames, CODECS.index("lz4"))).error_code

    assert error_for(records, linked=True) != 0
    assert error_for(records[:1000], records[1000:]) != 0
    assert error_for(records) == 0


def test_the_tools_that_only_kafka_has(broker, topic):
    def tool(name, *arguments):
        main = f"org.apache.kafka.tools.{name}"
        return run_java(main, *arguments, "--bootstrap-server", broker.address)

    broker.create(topic)
    broker.write(topic, list("abcde"))
    sizes = json.loads(tool("LogDirsCommand", "--describe", "--topic-list", topic).split("\n")[-2])
    [directory] = sizes["brokers"][0]["logDirs"]
    assert Path(directory["logDir"]).is_absolute()
    assert Path(directory["logDir"]).is_dir()
    assert directory["partitions"][0]["size"] == len(broker.wire.fetch(topic).records)

    assert broker.admin.list_topics().cluster_id in tool("ClusterTool", "cluster-id")
    assert "Produce(0): " in tool("BrokerApiVersionsCommand")

    groups = ("consumer.group.ConsumerGroupCommand", "--group", topic, "--topic", topic)
    tool(*groups, "--reset-offsets", "--to-offset", 2, "--execute")
    assert broker.committed(topic) == {0: 2}
    tool(*groups, "--delete-offsets")
    assert broker.committed(topic) == {}


@pytest.mark.peers
@pytest.mark.parametrize("name", COMMANDS)
def test_the_docs_give_this_version_and_these_results(varve, name):
    with closing(ClientDriver(name, varve.serve().address)) as client:
        version = client.call("version")
    results = " | ".join(LACKS.get((name, each), "yes") for each in SCENARIOS)
    page = (ROOT / "docs" / "kafka-compatibility.md").read_text()
    assert f"| {name} | {version} | {results} |" in page
