"""Apache Kafka on loopback, from the jars that scripts/test fetches."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing

import pytest
from harness import ROOT, free_port, wait_until
from kafka_wire import Connection

PEERS = ROOT / "build" / "peers"
# The group keeps these tests in one worker, so that Kafka starts once.
ON_KAFKA = (pytest.mark.peers, pytest.mark.xdist_group("kafka"))


def java_environment():
    """For JVMs that start quickly, rather than ones that run fast."""
    assert (PEERS / "java" / "lib").is_dir(), "Kafka's jars are missing: run scripts/test"
    options = "-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
    properties = "-Dfile.encoding=UTF-8 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return os.environ | {
        "CLASSPATH": f"{PEERS}/java/classes:{PEERS}/java/lib/*",
        "JDK_JAVA_OPTIONS": f"{options} {properties}",
    }


def run_java(main, *arguments):
    command = ["java", main, *map(str, arguments)]
    done = subprocess.run(command, env=java_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class KafkaNode:
    """A broker that is also a KRaft controller. `listeners` are more protocols, on a port each."""

    def __init__(self, directory, number, listeners=()):
        self.number = number
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.controller = f"127.0.0.1:{free_port()}"
        self.listeners = {protocol: f"127.0.0.1:{free_port()}" for protocol in listeners}
        self.data = directory / f"node-{number}"
        self.settings_path = self.data.with_suffix(".properties")
        self.log_path = self.data.with_suffix(".log")
        self.process = None

    def configure(self, shared_settings):
        listeners = {"PLAINTEXT": self.address, "CONTROLLER": self.controller} | self.listeners
        settings = shared_settings | {
            "node.id": self.number,
            "listeners": ",".join(f"{name}://{address}" for name, address in listeners.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in listeners
            ),
            "log.dirs": self.data,
            "broker.rack": f"rack-{self.number}",
        }
        self.settings_path.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))

    def format(self):
        identity = ("--cluster-id", "dmFydmUtdGVzdC1wZWVycw")
        run_java("kafka.tools.StorageTool", "format", *identity, "--config", self.settings_path)

    def format_like(self, other):
        """Spares a JVM. Kafka gives the directory an id of its own when it finds none."""
        shutil.copytree(other.data, self.data)
        path = self.data / "meta.properties"
        text = re.sub(r"directory\.id=.*\n", "", path.read_text())
        path.write_text(text.replace(f"node.id={other.number}", f"node.id={self.number}"))

    def start(self):
        with self.log_path.open("a") as log:
            # It must not outlive a test worker that crashes.
            command = ("setpriv", "--pdeathsig=KILL", "java", "kafka.Kafka", self.settings_path)
            self.process = subprocess.Popen(command, env=java_environment(), stdout=log, stderr=log)

    def ask(self, api, **fields):
        with closing(Connection(self)) as wire:
            return wire.call(api, **fields)

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()


class KafkaCluster:
    """Runs for the length of a `with` block. `port` is the first node's."""

    def __init__(self, directory, node_count=1, settings=None, listeners=()):
        self.nodes = [KafkaNode(directory, number + 1, listeners) for number in range(node_count)]
        self.address = ",".join(node.address for node in self.nodes)
        self.port = self.nodes[0].port
        usual = {
            "process.roles": "broker,controller",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{n.number}@{n.controller}" for n in self.nodes),
            "offsets.topic.replication.factor": node_count,
            "offsets.topic.num.partitions": node_count,
            "transaction.state.log.replication.factor": node_count,
            "transaction.state.log.min.isr": min(node_count, 2),
            "transaction.state.log.num.partitions": node_count,
            "group.initial.rebalance.delay.ms": 0,
            "log.initial.task.delay.ms": 0,
            "log.retention.check.interval.ms": 1000,
            "log.cleaner.backoff.ms": 500,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
        }
        for node in self.nodes:
            node.configure(usual | (settings or {}))
        self.nodes[0].format()
        for node in self.nodes[1:]:
            node.format_like(self.nodes[0])

    def __enter__(self):
        try:
            for node in self.nodes:
                node.start()
            self.await_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def await_ready(self):
        wait_until(self._is_ready, "Kafka", seconds=180)

    def _is_ready(self):
        """The first question about a group starts its coordinator, which takes a moment."""
        for node in self.nodes:
            assert node.process.poll() is None, node.log_path.read_text()
        try:
            if any(len(n.ask("Metadata", topics=[]).brokers) < len(self.nodes) for n in self.nodes):
                return False
        except ConnectionError:
            return False
        found = self.nodes[0].ask("FindCoordinator", version=2, key="any", key_type=0)
        if found.error_code != 0:
            return False
        coordinator = self.nodes[found.node_id - 1]
        return coordinator.ask("OffsetFetch", group_id="any", topics=[]).error_code == 0

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()


def use_kafka(varve, address, settings=None):
    """Puts `varve`'s topics on Kafka, and leaves its storage and catalog where they are."""
    varve.kafka_address = address
    client = {"bootstrap.servers": address} | (settings or {})
    varve.driver_settings = f"kafka: {json.dumps(client)}\n"
    varve.configure(varve.settings)
    return varve
