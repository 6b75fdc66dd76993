"""Single requests against the broker: every version of every API, and the protocol's corners."""

import signal
import struct
from pathlib import Path

import pytest
from harness import wait_until
from kafka import errors
from kafka_wire import (
    NEWEST,
    Connection,
    batch,
    encode,
    fetch_fields,
    message_class,
    produce_fields,
    values_in,
)


@pytest.fixture
def wire(varve):
    connection = Connection(varve.serve())
    assert connection.create("t").error_code == 0
    return connection


def offered_versions(wire):
    names = {message_class(api + "Request").API_KEY: api for api in NEWEST}
    offered = wire.call("ApiVersions").api_keys
    return {names[api.api_key]: range(api.min_version, api.max_version + 1) for api in offered}


def test_records_and_offsets_in_every_version(wire):
    versions = offered_versions(wire)
    assert {api: span[-1] for api, span in versions.items()} == NEWEST
    assert versions["Produce"][0] == versions["FindCoordinator"][0] == 0
    values = [b"v%d" % version for version in versions["Produce"][3:]]
    for offset, value in enumerate(values):
        assert wire.produce("t", batch([value], [offset * 10]), offset + 3).base_offset == offset
    for version in versions["Fetch"]:
        fetched = wire.fetch("t", 1, version)
        assert values_in(fetched.records) == values[1:]
        assert fetched.high_watermark == fetched.last_stable_offset == 7
    for version in versions["ListOffsets"]:
        assert [wire.offset_at("t", time, version) for time in (-2, -1, 15, 99)] == [0, 7, 2, -1]
    assert wire.offset_at("t", -3) == 6
    for version in versions["OffsetCommit"]:
        assert wire.commit("g", "t", version, version) == 0
        assert {wire.committed("g", "t", each) for each in versions["OffsetFetch"]} == {version}
    ids = {
        wire.call("InitProducerId", v, transactional_id=None).producer_id
        for v in versions["InitProducerId"]
    }
    assert len(ids) == 5
    for version in versions["OffsetForLeaderEpoch"]:
        topics = [{"topic": "t", "partitions": [{"partition": 0, "leader_epoch": 0}]}]
        assert (
            wire.call("OffsetForLeaderEpoch", version, topics=topics)
            .topics[0]
            .partitions[0]
            .end_offset
            == 7
        )
    for version in versions["DescribeLogDirs"]:
        [directory] = wire.call("DescribeLogDirs", version, topics=None).results
        assert Path(directory.log_dir).is_absolute()
        assert directory.topics[0].partitions[0].partition_size == 7 * len(batch([b"v3"]))
    for version in versions["DeleteRecords"]:
        topics = [{"name": "t", "partitions": [{"partition_index": 0, "offset": version + 1}]}]
        assert (
            wire.call("DeleteRecords", version, topics=topics).topics[0].partitions[0].low_watermark
            == version + 1
        )
    assert wire.fetch("t", 0).error_code == errors.OffsetOutOfRangeError.errno


def test_administration_in_every_version(wire):
    versions = offered_versions(wire)
    port = wire.socket.getpeername()[1]
    for version in versions["ApiVersions"]:
        assert len(wire.call("ApiVersions", version).api_keys) == len(NEWEST)
    for version in versions["Metadata"]:
        described = wire.call("Metadata", version, topics=None if version else [])
        assert [(b.host, b.port) for b in described.brokers] == [("127.0.0.1", port)]
        assert [(t.name, t.partitions[0].isr_nodes) for t in described.topics] == [("t", [1])]
    for version in versions["DescribeCluster"]:
        assert wire.call("DescribeCluster", version).cluster_id == described.cluster_id
    for version in versions["FindCoordinator"]:
        found = wire.call("FindCoordinator", version, key="g", coordinator_keys=["g"])
        assert (found.coordinators[0] if version >= 4 else found).port == port
    for version in versions["CreateTopics"]:
        topics = [{"name": f"t{version}", "num_partitions": 2, "replication_factor": -1}]
        assert wire.call("CreateTopics", version, topics=topics).topics[0].error_code == 0
    for version in versions["DeleteTopics"]:
        assert (
            wire.call("DeleteTopics", version, topic_names=[f"t{version + 1}"])
            .responses[0]
            .error_code
            == 0
        )
    for version in versions["CreatePartitions"]:
        topics = [{"name": "t", "count": version + 2, "assignments": None}]
        assert wire.call("CreatePartitions", version, topics=topics).results[0].error_code == 0
    assert {t.name: len(t.partitions) for t in wire.call("Metadata", topics=None).topics} == {
        "t": 5,
        "t7": 2,
    }
    topic = {"resource_type": 2, "resource_name": "t"}
    for api in ("AlterConfigs", "IncrementalAlterConfigs"):
        for version in versions[api]:
            value = str(1000000 * len(api) + version)
            wire.call(
                api,
                version,
                resources=[topic | {"configs": [{"name": "retention.ms", "value": value}]}],
            )
            for each in versions["DescribeConfigs"]:
                asked = [topic | {"configuration_keys": ["retention.ms"]}]
                [config] = (
                    wire.call("DescribeConfigs", each, resources=asked, include_synonyms=True)
                    .results[0]
                    .configs
                )
                assert (config.value, config.config_source) == (value, 1)
    assert wire.call("ListPartitionReassignments", topics=None).topics == []


def test_a_newer_api_versions_is_told_what_to_ask_for(wire):
    wire.socket.sendall(struct.pack(">ihhih", 14, 18, 99, 7, -1) + b"\xff" * 4)
    assert wire.receive_frame() == struct.pack(">ihihhh", 7, 35, 1, 18, 0, 4)
    assert wire.call("ApiVersions").error_code == 0


def test_metadata_by_id_and_auto_creation(wire):
    def describe(name, allow=False, **query):
        return wire.call(
            "Metadata", topics=[{"name": name} | query], allow_auto_topic_creation=allow
        ).topics[0]

    first_id = describe("t").topic_id
    assert describe(None, topic_id=first_id).name == "t"
    assert wire.call("Metadata", topics=[]).topics == []
    wire.call("DeleteTopics", topic_names=["t"])
    assert describe("t").error_code == errors.UnknownTopicOrPartitionError.errno
    assert describe("t", allow=True).topic_id not in (first_id, None)
    assert describe(None, topic_id=first_id).error_code == errors.UnknownTopicIdError.errno
    assert describe("../t", allow=True).error_code == errors.InvalidTopicError.errno


def test_the_broker_block_sets_its_defaults(varve):
    varve.configure(
        "broker: {auto.create.topics.enable: false, num.partitions: 3, min.insync.replicas: 2}"
    )
    wire = Connection(varve.serve())
    [absent] = wire.call("Metadata", topics=[{"name": "t"}], allow_auto_topic_creation=True).topics
    assert absent.error_code == errors.UnknownTopicOrPartitionError.errno
    assert wire.create("t", partitions=-1).num_partitions == 3
    assert wire.produce("t", batch([b"a"])).error_code == errors.NotEnoughReplicasError.errno
    assert wire.produce("t", batch([b"b"]), acks=1).base_offset == 0


def test_pipelined_requests_are_answered_in_order(wire):
    for index in range(300):
        wire.send(
            "Produce", **produce_fields("t", batch([b"%d" % index]), acks=(-1, 1, 0)[index % 3])
        )
        if index % 50 == 0:
            wire.send("Metadata", topics=[])
    wire.send("Produce", **produce_fields("t", batch([b"300"])))
    while wire.unanswered:
        assert wire.receive() is not None
    assert values_in(wire.fetch("t").records) == [b"%d" % index for index in range(301)]


def test_acks_zero_outlives_its_connection_and_an_error_closes_it(varve):
    server = varve.serve()
    wire, sender = Connection(server), Connection(server)
    wire.create("t")
    sender.socket.sendall(encode("Produce", **produce_fields("t", batch([b"a"]), acks=0)) * 2000)
    sender.close()
    wait_until(lambda: wire.offset_at("t", -1) == 2000, "every record")
    assert (
        wire.produce("t", batch([b"a"]), acks=2).error_code == errors.InvalidRequiredAcksError.errno
    )
    wire.send("Produce", **produce_fields("absent", batch([b"a"]), acks=0))
    assert wire.receive_frame() is None


def test_a_fetch_waits_for_enough_records(varve):
    server = varve.serve()
    wire, reader = Connection(server), Connection(server)
    wire.create("t")
    assert reader.fetch("t", max_wait_ms=20).records == b""
    reader.send("Fetch", **fetch_fields("t", max_wait_ms=600000, min_bytes=1000))
    wire.produce("t", batch([b"small"]))
    wire.produce("t", batch([b"x" * 1000]))
    assert values_in(reader.receive().responses[0].partitions[0].records) == [b"small", b"x" * 1000]
    reader.send("Fetch", **fetch_fields("t", 2, max_wait_ms=600000))
    wire.call("DeleteTopics", topic_names=["t"])
    assert (
        reader.receive().responses[0].partitions[0].error_code
        == errors.UnknownTopicOrPartitionError.errno
    )


@pytest.mark.parametrize("settings", [{}, {"segment.bytes": 1024}])
def test_a_fetch_that_is_behind_does_not_wait(wire, settings):
    """Whole batches of one segment fall short of the minimum, and no append can change that."""
    wire.create("backlog", settings=settings)
    for _ in range(5):
        wire.produce("backlog", batch([b"x" * 600]))
    wire.socket.settimeout(30)
    fetched = wire.fetch("backlog", min_bytes=2000, partition_max_bytes=2000, max_wait_ms=600000)
    assert values_in(fetched.records)


def test_only_the_first_batch_may_pass_a_fetch_s_limit(wire):
    wire.create("two", partitions=2)
    for partition in (0, 0, 1):
        wire.produce("two", batch([b"x" * 500]), partition=partition)
    for max_bytes, expected in ((10, [1, 0]), (1200, [2, 0]), (2000, [2, 1])):
        response = wire.call("Fetch", **fetch_fields("two", partitions=(0, 1), max_bytes=max_bytes))
        assert [len(values_in(p.records)) for p in response.responses[0].partitions] == expected


def test_stopping_answers_every_append_that_it_began(varve):
    server = varve.serve()
    wire, reader = Connection(server), Connection(server)
    wire.create("t")
    wire.create("quiet")
    reader.send("Fetch", **fetch_fields("quiet", max_wait_ms=600000))
    wire.socket.sendall(encode("Produce", **produce_fields("t", batch([b"a"]))) * 500)
    assert wire.receive_frame()
    server.process.send_signal(signal.SIGTERM)
    answered = 1 + len(list(iter(wire.receive_frame, None)))
    assert reader.receive().responses[0].partitions[0].error_code == 0
    assert server.process.wait(30) == 0
    assert Connection(varve.serve()).offset_at("t", -1) == answered


def test_what_the_embedded_log_does_not_do_is_refused(wire):
    replicated = wire.create("r", replicas=3)
    assert replicated.error_code == errors.InvalidReplicationFactorError.errno
    assert "Kafka cluster" in replicated.error_message
    compacted = wire.create("c", settings={"cleanup.policy": "compact"})
    assert compacted.error_code == errors.InvalidConfigurationError.errno
    assert "compact" in compacted.error_message
    assert wire.create("t").error_code == errors.TopicAlreadyExistsError.errno
    assert wire.create("p", partitions=0).error_code == errors.InvalidPartitionsError.errno
    assert (
        wire.call("InitProducerId", transactional_id="x").error_code
        == errors.TransactionalIdAuthorizationFailedError.errno
    )
    in_transaction = batch([b"a"], producer_id=1, sequence=0, transactional=True)
    assert wire.produce("t", in_transaction).error_code == errors.InvalidRecordError.errno
    assert [topic.name for topic in wire.call("Metadata", topics=None).topics] == ["t"]
    assert wire.offset_at("t", -1) == 0
