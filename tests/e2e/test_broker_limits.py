"""Bad or stalled clients cost one connection or one error, and many good ones fit."""

import contextlib
import gzip
import random
import re
import resource
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import wait_until
from kafka import errors
from kafka_wire import Connection, batch, encode, fetch_fields, produce_fields, values_in, with_body

MIB = 1 << 20


@pytest.fixture
def server(varve):
    """A server with the topic "t", which must come through the test unharmed."""
    server = varve.serve()
    bystander = Connection(server)
    bystander.create("t", settings={"max.message.bytes": 8 * MIB})
    yield server
    assert bystander.produce("t", batch([b"still here"])).error_code == 0
    server.stop()


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024


def framed(body):
    return struct.pack(">i", len(body)) + body


def test_a_bad_frame_closes_its_connection_after_the_earlier_replies(server):
    metadata = struct.pack(">hhih", 3, 1, 0, -1)
    for frame in [
        struct.pack(">i", -1),
        struct.pack(">i", 0),
        struct.pack(">i", 100 * MIB + 1),
        b"GET / HTTP/1.1\r\n\r\n",
        framed(struct.pack(">hhih", 999, 0, 0, -1)),
        framed(struct.pack(">hhih", 0, 2, 0, -1) + bytes(20)),
        framed(struct.pack(">hhih", 32000, 0, 0, -1) + bytes(6)),
        framed(metadata),
        framed(metadata + struct.pack(">i", 2**31 - 1)),
        framed(metadata + struct.pack(">i", 200000) + bytes(400000)),
    ]:
        wire = Connection(server)
        with contextlib.suppress(ConnectionError):
            wire.socket.sendall(encode("Produce", **produce_fields("t", batch([b"a"]))) + frame)
        assert wire.receive_frame() is not None, frame[:20]
        assert wire.receive_frame() is None, frame[:20]
    assert "closed the connection from 127.0.0.1: a frame of" in server.log()


def test_truncated_and_mutated_requests(server):
    chance = random.Random(3)
    protocols = [{"name": "range", "metadata": b"m"}]
    samples = [
        encode("Produce", **produce_fields("t", batch([b"a", b"b"]))),
        encode("Fetch", **fetch_fields("t")),
        encode("Fetch", 4, **fetch_fields("t")),
        encode("Metadata", topics=[{"name": "t"}], allow_auto_topic_creation=False),
        encode(
            "JoinGroup",
            3,
            group_id="g",
            session_timeout_ms=9000,
            protocol_type="c",
            protocols=protocols,
        ),
        encode("OffsetCommit", group_id="h", topics=[{"name": "t", "partitions": [{}]}]),
        encode("ListOffsets", topics=[{"name": "t", "partitions": [{"timestamp": 5}]}]),
        encode("DescribeConfigs", resources=[{"resource_type": 2, "resource_name": "t"}]),
    ]
    for _ in range(800):
        frame = bytearray(chance.choice(samples))
        frame[chance.randrange(4, len(frame))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        wire = Connection(server)
        wire.socket.sendall(frame[: chance.randrange(3 * len(frame))])
        wire.socket.shutdown(socket.SHUT_WR)
        wire.receive_frame()
        wire.close()


def test_a_bad_batch_costs_one_error(server):
    wire = Connection(server)
    sound = batch([b"value"])
    bomb = with_body(sound, gzip.compress(bytes(100 * MIB), 1), codec=1)
    for records, error in [
        (sound[:-2] + b"X" + sound[-1:], errors.CorruptRecordError),
        (sound[:-1], errors.CorruptRecordError),
        (sound * 2, errors.InvalidRecordError),
        (None, errors.InvalidRecordError),
        (with_body(sound, b"\x7f" * 9, codec=0), errors.InvalidRecordError),
        (bomb, errors.MessageSizeTooLargeError),
    ]:
        assert wire.produce("t", records).error_code == error.errno
    assert (
        wire.produce("t", with_body(sound, b"z", codec=4), 6).error_code
        == errors.UnsupportedCompressionTypeError.errno
    )
    assert (
        wire.produce("t", sound, partition=1).error_code
        == errors.UnknownTopicOrPartitionError.errno
    )
    assert wire.produce("t", sound).base_offset == 0


def test_clients_that_never_read_take_no_memory(server):
    wire = Connection(server)
    large = batch([bytes(100000)])
    for _ in range(100):
        wire.produce("t", large)
    before = peak_memory(server)
    fetch = encode("Fetch", **fetch_fields("t", partition_max_bytes=50 * MIB))
    stalled = [Connection(server) for _ in range(50)]
    for each in stalled:
        each.socket.sendall(fetch * 100)
    for each in stalled:
        each.input.peek(1)
    assert len(wire.fetch("t", partition_max_bytes=50 * MIB).records) == 100 * len(large)
    assert peak_memory(server) - before < 32 * MIB
    for each in stalled:
        each.close()


@pytest.mark.slow
def test_clients_that_stall_in_a_large_request_give_way(server):
    announcers = [Connection(server) for _ in range(50)]
    for each in announcers:
        each.socket.sendall(struct.pack(">i", 100 * MIB))
    stalled = [Connection(server) for _ in range(2)]
    for each in stalled:
        each.socket.sendall(struct.pack(">i", 100 * MIB) + bytes(MIB))
    wire = Connection(server)
    assert wire.produce("t", batch([b"small"])).error_code == 0
    assert "stalled" not in server.log()
    assert wire.produce("t", bytes(60 * MIB)).error_code != 0
    assert "stalled in the middle of a request" in server.log()


def test_a_thousand_connections_and_two_thousand_partitions(varve):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        server = varve.serve()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    wire = Connection(server)
    assert wire.create("wide", partitions=2000).error_code == 0
    readers = [Connection(server) for _ in range(1000)]
    for index, reader in enumerate(readers):
        reader.send("Fetch", **fetch_fields("wide", partitions=[2 * index], max_wait_ms=600000))
    batches = [{"index": p, "records": batch([b"%d" % p])} for p in range(2000)]
    produced = wire.call(
        "Produce", acks=-1, topic_data=[{"name": "wide", "partition_data": batches}]
    )
    assert {p.error_code for p in produced.responses[0].partition_responses} == {0}
    for index, reader in enumerate(readers):
        assert values_in(reader.receive().responses[0].partitions[0].records) == [
            b"%d" % (2 * index)
        ]
    fetched = wire.call("Fetch", **fetch_fields("wide", partitions=range(2000))).responses[0]
    assert [values_in(p.records) for p in fetched.partitions] == [[b"%d" % p] for p in range(2000)]
    for reader in readers:
        reader.close()


@pytest.mark.slow
def test_more_in_flight_than_the_budget_holds_takes_turns(server):
    frame = encode("Produce", **produce_fields("absent", bytes(40 * MIB)))
    wires = [Connection(server) for _ in range(10)]
    for wire in wires:
        wire.socket.sendall(frame[:100000])

    def finish(wire):
        wire.socket.sendall(memoryview(frame)[100000:])
        return wire.receive_frame()

    with ThreadPoolExecutor(len(wires)) as pool:
        assert all(pool.map(finish, wires))


def test_connections_past_the_cap_are_closed_but_commands_get_in(varve):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

    server = varve.serve(preexec_fn=lower_limit)
    wires = [Connection(server) for _ in range(100)]
    assert all(wire.call("ApiVersions", 0) for wire in wires)
    assert Connection(server).receive_frame() is None
    assert "too many connections" in server.log()
    varve.run("topic", "create", "t")

    def is_served():
        with contextlib.suppress(ConnectionError):
            return Connection(server).call("ApiVersions", 0)

    wires.pop().close()
    wait_until(is_served, "the freed place")


def test_partitions_are_capped_in_all(server):
    wire = Connection(server)
    for n in range(10):
        assert wire.create(f"wide{n}", 9999 + (n > 0)).error_code == 0
    too_many = errors.InvalidPartitionsError.errno
    assert wire.create("more").error_code == too_many
    growth = {"name": "t", "count": 2, "assignments": None}
    assert wire.call("CreatePartitions", topics=[growth]).results[0].error_code == too_many
    named = wire.call("Metadata", topics=[{"name": "more"}], allow_auto_topic_creation=True)
    assert named.topics[0].error_code != 0
    wire.call("DeleteTopics", topic_names=["wide0"])
    assert wire.create("more").error_code == 0


def test_the_memory_of_groups_is_capped_and_a_leaver_frees_some(server):
    wire = Connection(server)

    def join(group):
        protocols = [{"name": "range", "metadata": bytes(15 * MIB)}]
        fields = {"session_timeout_ms": 600000, "protocol_type": "c", "protocols": protocols}
        return wire.call("JoinGroup", 3, group_id=group, member_id="", **fields)

    joined = [join(f"g{n}") for n in range(5)]
    full = errors.GroupMaxSizeReachedError.errno
    assert [each.error_code for each in joined] == [0, 0, 0, 0, full]
    wire.call("LeaveGroup", 2, group_id="g0", member_id=joined[0].member_id)
    assert join("g4").error_code == 0


@pytest.mark.slow
def test_offsets_are_capped_but_those_that_are_stored_still_move(server):
    wire = Connection(server)
    wire.create("wide", 10000)
    fields = {"committed_offset": 1, "committed_metadata": "m" * 4096}
    topics = [
        {"name": "wide", "partitions": [fields | {"partition_index": p} for p in range(10000)]}
    ]

    def commit(group):
        response = wire.call("OffsetCommit", group_id=group, topics=topics)
        return response.topics[0].partitions[0].error_code

    full = errors.InvalidCommitOffsetSizeError.errno
    assert [commit(group) for group in "abcda"] == [0, 0, 0, full, 0]
    wire.call("DeleteGroups", groups_names=["b"])
    assert commit("d") == 0
