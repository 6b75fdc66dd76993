"""`topic`, `group`, `produce` and `consume` speak a protocol that Apache Kafka understands.

The test poses as the owner of the data directory, and relays its socket to a real node.
"""

import contextlib
import fcntl
import os
import select
import socket
import socketserver
import threading
import uuid

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource
from harness import json_lines, wait_until
from kafka_cluster import ON_KAFKA
from lossy_proxy import read_frame

pytestmark = list(ON_KAFKA)

DESCRIBE_RETENTION = (32001).to_bytes(2, "big")
# After the correlation id: no tags, no error, no partitions, no tags.
NO_RETENTION_FACTS = bytes([0, 0, 0, 1, 0])


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        kafka = socket.create_connection(self.server.kafka_address)
        with kafka, contextlib.suppress(ConnectionError):
            while True:
                if kafka in select.select([self.request, kafka], [], [])[0]:
                    self.request.sendall(read_frame(kafka))
                elif (frame := read_frame(self.request))[4:6] == DESCRIBE_RETENTION:
                    # The one request that is Varve's own, which a driver has to answer.
                    reply = frame[8:12] + NO_RETENTION_FACTS
                    self.request.sendall(len(reply).to_bytes(4, "big") + reply)
                else:
                    kafka.sendall(frame)


@pytest.fixture
def on_kafka(varve, apache_kafka):
    varve.run("topic", "create", "makes-the-data-directory")
    directory = os.open(varve.data, os.O_RDONLY)
    fcntl.flock(directory, fcntl.LOCK_EX)
    (varve.data / "broker.sock").unlink(missing_ok=True)
    with socketserver.ThreadingUnixStreamServer(
        f"/proc/self/fd/{directory}/broker.sock", Relay
    ) as relay:
        relay.daemon_threads = True
        relay.kafka_address = ("127.0.0.1", apache_kafka.nodes[0].port)
        threading.Thread(target=relay.serve_forever, args=(0.02,)).start()
        yield varve
        relay.shutdown()
    os.close(directory)


def test_the_commands_work_on_apache_kafka(on_kafka, apache_kafka):
    varve, name = on_kafka, uuid.uuid4().hex
    admin = AdminClient({"bootstrap.servers": apache_kafka.address})

    def retention():
        [described] = admin.describe_configs([ConfigResource("topic", name)]).values()
        return [described.result()[f"retention.{unit}"].value for unit in ("ms", "bytes")]

    def partitions():
        return {row["topic"]: row["partitions"] for row in varve.rows("topic", "list")}.get(name)

    # Kafka answers an administrator before its brokers have heard of the change.
    varve.run("topic", "create", name, "--set", "retention.hours=4")
    wait_until(lambda: varve.run("consume", name, code=None).returncode == 0, "the topic")
    varve.run("produce", name, stdin=json_lines({"n": n} for n in range(10)))
    assert [row["offset"] for row in varve.rows("consume", name, "--from", 7)] == [7, 8, 9]

    assert len(varve.rows("consume", name, "--group", name, "--count", 4)) == 4
    assert [row["lag"] for row in varve.rows("group", "describe", name)] == [6]
    varve.run("group", "reset", name, "--to", 9, "--yes")
    assert varve.run("consume", name, "--group", name).stdout == '{"n": 9}\n'
    varve.run("group", "delete", name, "--yes")
    varve.run("group", "describe", name, code=1)

    varve.run("topic", "alter", name, "--set", "retention.bytes=200MB", "--partitions", 2)
    wait_until(lambda: retention() == ["14400000", "200000000"] and partitions() == 2, "the change")
    varve.run("topic", "delete", name, "--yes")
    wait_until(lambda: partitions() is None, "the deletion")
