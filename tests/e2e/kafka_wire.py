"""Single Kafka requests, for what a client library would never send or would hide.

kafka-python encodes and decodes them from Apache Kafka's own definitions of the messages.
"""

import socket
import struct

from kafka.protocol import admin, consumer, metadata, producer, sasl
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.util import calc_crc32c

NEWEST = {
    "Produce": 9, "Fetch": 12, "ListOffsets": 7, "Metadata": 12, "OffsetCommit": 8,
    "OffsetFetch": 7, "FindCoordinator": 4, "JoinGroup": 7, "Heartbeat": 4, "LeaveGroup": 4,
    "SyncGroup": 5, "DescribeGroups": 5, "ListGroups": 5, "ApiVersions": 4, "CreateTopics": 7,
    "DeleteTopics": 5, "DeleteRecords": 2, "InitProducerId": 4, "OffsetForLeaderEpoch": 4,
    "DescribeConfigs": 4, "AlterConfigs": 2, "DescribeLogDirs": 4, "CreatePartitions": 3,
    "DeleteGroups": 2, "IncrementalAlterConfigs": 1, "ListPartitionReassignments": 0,
    "OffsetDelete": 0, "DescribeCluster": 1, "SaslHandshake": 1, "SaslAuthenticate": 2,
}  # fmt: skip


def message_class(name):
    modules = (admin, consumer, metadata, producer, sasl)
    return next(getattr(m, name) for m in modules if hasattr(m, name))


def build(kind, fields, **options):
    """A message from a dictionary, in which structs are dictionaries too."""

    def convert(name, value):
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return [build(kind.fields[name].data_class, item) for item in value]
        return value

    return kind(**{name: convert(name, value) for name, value in fields.items()}, **options)


def encode(api, version=None, correlation_id=0, **fields):
    version = NEWEST[api] if version is None else version
    request = build(message_class(api + "Request"), fields, version=version)
    request.with_header(correlation_id, "tests")
    return bytes(request.encode(header=True, framed=True))


def batch(values, timestamps=None, producer_id=-1, sequence=-1, transactional=False):
    epoch = 0 if producer_id >= 0 else -1
    builder = DefaultRecordBatchBuilder(2, 0, transactional, producer_id, epoch, sequence, 1 << 30)
    for index, value in enumerate(values):
        builder.append(index, timestamps[index] if timestamps else 1000, None, value, [])
    return bytes(builder.build())


def with_body(sound_batch, body, codec):
    """The batch's header over other records, with a right length and CRC."""
    checked = struct.pack(">h", codec) + sound_batch[23:61] + body
    return struct.pack(">qiibI", 0, len(checked) + 9, 0, 2, calc_crc32c(checked)) + checked


def batches_in(records):
    found = list(MemoryRecords(bytes(records)))
    assert all(each.validate_crc() for each in found)
    return found


def values_in(records):
    return [record.value for each in batches_in(records) for record in each]


def produce_fields(topic, records, partition=0, acks=-1):
    topics = [{"name": topic, "partition_data": [{"index": partition, "records": records}]}]
    return {"transactional_id": None, "acks": acks, "timeout_ms": 30000, "topic_data": topics}


def fetch_fields(topic, offset=0, partitions=(0,), partition_max_bytes=1 << 20, **others):
    wanted = [
        {"partition": p, "fetch_offset": offset, "partition_max_bytes": partition_max_bytes}
        for p in partitions
    ]
    return {"min_bytes": 1, "topics": [{"topic": topic, "partitions": wanted}]} | others


class Connection:
    def __init__(self, server, tls=None):
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.input = self.socket.makefile("rb")
        self.unanswered = []
        self.sent_count = 0

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, api, version=None, **fields):
        version = NEWEST[api] if version is None else version
        self.sent_count += 1
        self.socket.sendall(encode(api, version, self.sent_count, **fields))
        if fields.get("acks") != 0:
            self.unanswered.append((api, version, self.sent_count))

    def receive_frame(self):
        """None once the broker has closed the connection."""
        try:
            prefix = self.input.read(4)
            return self.input.read(struct.unpack(">i", prefix)[0]) if prefix else None
        except ConnectionResetError:
            return None

    def receive(self):
        api, version, correlation_id = self.unanswered.pop(0)
        frame = self.receive_frame()
        if frame is None:
            return None
        response = message_class(api + "Response").decode(frame, version=version, header=True)
        assert response.header.correlation_id == correlation_id
        assert response.encode(header=True) == frame, "not as Kafka would write it"
        return response

    def call(self, api, version=None, **fields):
        self.send(api, version, **fields)
        return self.receive()

    def create(self, name, partitions=1, settings=None, replicas=1):
        configs = [{"name": k, "value": str(v)} for k, v in (settings or {}).items()]
        topic = {"name": name, "num_partitions": partitions, "replication_factor": replicas}
        return self.call("CreateTopics", topics=[topic | {"configs": configs}]).topics[0]

    def produce(self, topic, records, version=None, **options):
        response = self.call("Produce", version, **produce_fields(topic, records, **options))
        return response.responses[0].partition_responses[0]

    def fetch(self, topic, offset=0, version=None, **options):
        response = self.call("Fetch", version, **fetch_fields(topic, offset, **options))
        return response.responses[0].partitions[0]

    def offset_at(self, topic, timestamp, version=None):
        topics = [{"name": topic, "partitions": [{"partition_index": 0, "timestamp": timestamp}]}]
        return self.call("ListOffsets", version, topics=topics).topics[0].partitions[0].offset

    def commit(self, group, topic, offset, version=None, **member):
        partition = {"partition_index": 0, "committed_offset": offset, "committed_metadata": "m"}
        topics = [{"name": topic, "partitions": [partition]}]
        response = self.call("OffsetCommit", version, group_id=group, topics=topics, **member)
        return response.topics[0].partitions[0].error_code

    def committed(self, group, topic, version=None):
        topics = [{"name": topic, "partition_indexes": [0]}]
        response = self.call("OffsetFetch", version, group_id=group, topics=topics)
        return response.topics[0].partitions[0].committed_offset
