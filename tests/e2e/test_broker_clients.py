"""The broker as kcat (librdkafka 2.0) and confluent-kafka see it."""

import subprocess

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)
from kafka_wire import Connection, batches_in

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
VALUES = [b"the same words again and again, number %d" % number for number in range(200)]


def kcat(server, *arguments, stdin=b""):
    command = ["kcat", "-b", server.address, "-X", "fetch.wait.max.ms=10", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True, timeout=60).stdout


def send(server, topic, records, **settings):
    """Returns each record's error, or None."""
    producer = Producer({"bootstrap.servers": server.address, "linger.ms": 1000} | settings)
    producer.list_topics(topic, 60)
    outcomes = []
    for record in records:
        producer.produce(
            topic, partition=0, on_delivery=lambda error, _: outcomes.append(error), **record
        )
    assert producer.flush(60) == 0
    return outcomes


def consumer_of(server):
    return Consumer(
        {
            "bootstrap.servers": server.address,
            "group.id": "g",
            "check.crcs": True,
            "fetch.wait.max.ms": 10,
        }
    )


def largest_stored_batch(server, topic):
    return max(
        batches_in(Connection(server).fetch(topic).records), key=lambda each: each.records_count
    )


def test_kcat_with_each_codec(varve):
    server = varve.serve()
    for number, codec in enumerate(CODECS):
        kcat(
            server, "-P", "-t", codec, "-X", f"compression.codec={codec}", stdin=b"\n".join(VALUES)
        )
        assert largest_stored_batch(server, codec).compression_type == number
        assert kcat(server, "-C", "-t", codec, "-o", "150", "-e").splitlines() == VALUES[150:]
    assert b'topic "zstd" with 1 partitions' in kcat(server, "-L")


def test_an_idempotent_producer_with_each_codec_and_seeking_inside_a_batch(varve):
    server = varve.serve()
    records = [
        {"key": b"k", "value": value, "headers": [("h", b"1")], "timestamp": 1000 + 10 * index}
        for index, value in enumerate([*VALUES, None])
    ]
    consumer = consumer_of(server)
    for number, codec in enumerate(CODECS):
        assert not any(
            send(server, codec, records, **{"compression.type": codec, "enable.idempotence": True})
        )
        stored = largest_stored_batch(server, codec)
        assert stored.compression_type == number
        assert stored.producer_id >= 0
        inside = stored.base_offset + 2
        [found] = consumer.offsets_for_times([TopicPartition(codec, 0, 995 + 10 * inside)], 60)
        assert found.offset == inside
    consumer.assign([TopicPartition(codec, 0, 198) for codec in CODECS])
    messages = consumer.consume(3 * len(CODECS), 60)
    for codec in CODECS:
        seen = [(m.key(), m.value(), m.headers()) for m in messages if m.topic() == codec]
        assert seen == [(b"k", value, [("h", b"1")]) for value in [*VALUES[198:], None]]
    consumer.close()


def test_topics_are_created_altered_listed_and_deleted(varve):
    admin = AdminClient({"bootstrap.servers": varve.serve().address})
    settings = {"retention.ms": "5000", "retention.hold.groups": "a,b"}
    admin.create_topics([NewTopic("t", 3, config=settings)])["t"].result()
    admin.create_topics([NewTopic("only-checked", 1)], validate_only=True)["only-checked"].result()
    assert {name: len(t.partitions) for name, t in admin.list_topics().topics.items()} == {"t": 3}
    for name, value, operation in [
        ("retention.hold.groups", "b,c", AlterConfigOpType.APPEND),
        ("retention.hold.groups", "a", AlterConfigOpType.SUBTRACT),
        ("retention.bytes", "9000000", AlterConfigOpType.SET),
        ("retention.ms", None, AlterConfigOpType.DELETE),
    ]:
        edit = ConfigResource(
            "topic",
            "t",
            incremental_configs=[ConfigEntry(name, value, incremental_operation=operation)],
        )
        admin.incremental_alter_configs([edit])[edit].result()
    [described] = admin.describe_configs([ConfigResource("topic", "t")]).values()
    changed = {
        name: entry.value for name, entry in described.result().items() if not entry.is_default
    }
    assert changed == {"retention.hold.groups": "b,c", "retention.bytes": "9000000"}
    admin.delete_topics(["t"])["t"].result()
    assert admin.list_topics().topics == {}


def test_acks_all_needs_the_minimum_of_replicas(varve):
    server = varve.serve()
    Connection(server).create("t", settings={"min.insync.replicas": 2})
    [error] = send(server, "t", [{"value": b"refused"}], acks="all", retries=0)
    assert error.code() == KafkaError.NOT_ENOUGH_REPLICAS
    assert send(server, "t", [{"value": b"taken"}], acks=1) == [None]
    assert kcat(server, "-C", "-t", "t", "-c", "1") == b"taken\n"


def test_a_transactional_producer_is_told_why_not(varve):
    producer = Producer({"bootstrap.servers": varve.serve().address, "transactional.id": "x"})
    with pytest.raises(KafkaException, match="has no transactions"):
        producer.init_transactions(60)
