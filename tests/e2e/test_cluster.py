"""Three Kafka nodes, S3 and PostgreSQL together."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from archive_helpers import TIME, has_stopped, part_folders, stored_rows
from cluster import three_servers
from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient
from harness import ROOT, faults, wait_until
from on_servers import VarveOnServers
from published import published_values, referenced_names
from s3_proxy import S3Proxy
from storage_paths import files_below
from vacuum_helpers import FILES, configure_eager

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("cluster"), pytest.mark.timeout(900)]

PARTITIONS = 12
TOPIC = "topics: {events: {partitions: 12, replication.factor: 3, min.insync.replicas: 2}}"
PATIENCE_SECONDS = 240


class Traffic(threading.Thread):
    """Numbered records to every partition, in which a new field appears now and then."""

    def __init__(self, address):
        super().__init__(daemon=True)
        settings = {"enable.idempotence": True, "message.timeout.ms": 0, "log_level": 0}
        self.producer = Producer({"bootstrap.servers": address} | settings)
        self.sent = 0
        self.places = {}  # of each acknowledged record, by its number
        self.ends = dict.fromkeys(range(PARTITIONS), 0)
        self.is_over = threading.Event()

    def note(self, error, message):
        if error is None:
            self.places[int(message.key())] = message.partition(), message.offset()
            self.ends[message.partition()] = message.offset() + 1

    def run(self):
        while not self.is_over.wait(0.05):
            for partition in range(PARTITIONS):
                n, self.sent = self.sent, self.sent + 1
                value = json.dumps({"t": TIME, "n": n, f"f{n // 1000}": n})
                self.producer.produce("events", value, str(n), partition, on_delivery=self.note)
            self.producer.poll(0)

    def close(self):
        self.is_over.set()
        self.join()


class Fleet:
    def __init__(self, varve, traffic):
        self.varve = varve
        self.traffic = traffic
        self.admin = AdminClient({"bootstrap.servers": varve.kafka_address, "log_level": 0})
        self.workers = [varve.serve() for _ in range(3)]

    def shares(self):
        """How many partitions each member of the table's group has."""
        try:
            [asked] = self.admin.describe_consumer_groups(["varve.default.events"]).values()
            return [len(member.assignment.topic_partitions) for member in asked.result().members]
        except KafkaException:
            return None

    def has_archived(self, ends):
        sql = "SELECT partition_id AS p, max(next_offset) AS next FROM ledger GROUP BY 1"
        archived = Counter({row["p"]: row["next"] for row in self.varve.catalog.rows(sql)})
        return all(archived[partition] >= end for partition, end in ends.items())

    def carries_on(self, worker_count=3):
        """Wait until the work is shared evenly, and each partition has newer records archived."""
        even = [PARTITIONS // worker_count] * worker_count
        wait_until(lambda: self.shares() == even, f"{worker_count} workers", PATIENCE_SECONDS)
        ends = {partition: end + 1 for partition, end in self.traffic.ends.items()}
        wait_until(lambda: self.has_archived(ends), "every partition to move", PATIENCE_SECONDS)

    def replace(self, number, rules=""):
        self.workers[number].kill()
        self.workers[number] = self.varve.serve(env=faults(rules))
        return self.workers[number].process


def check_every_record_once(varve, traffic):
    assert sorted(traffic.places) == list(range(traffic.sent))
    rows = stored_rows(varve)
    assert len(rows) == traffic.sent
    assert {row["n"]: (row["_partition"], row["_offset"]) for row in rows} == traffic.places
    assert all(row[f"f{row['n'] // 1000}"] == row["n"] for row in rows)
    assert published_values(varve) == list(range(traffic.sent))
    varve.run("verify")


def check_nothing_unreferenced(varve):
    table = varve.storage / "default/events"
    referenced = {folder / name for folder in part_folders(varve) for name in FILES}
    referenced |= {table / "metadata" / name for name in referenced_names(varve)}
    referenced |= {varve.storage / "_varve.json"}
    assert {path for path in files_below(varve.storage) if "_logs" not in path.parts} == referenced
    assert varve.s3.unfinished_uploads(str(varve.storage)) == []
    assert varve.catalog.rows("SELECT * FROM reservations") == []


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3))])
def test_three_workers_archive_every_record_once_whatever_fails(tmp_path, seed):
    with ExitStack() as stack:
        kafka, s3, postgres = stack.enter_context(three_servers(tmp_path))
        proxy = stack.enter_context(S3Proxy(s3))
        varve = VarveOnServers(tmp_path, kafka, s3, postgres, proxy.endpoint)
        stack.callback(varve.close)
        configure_eager(varve, "aggregation.window-seconds: 1", top=TOPIC)
        varve.run("archive", "--once")
        traffic = stack.enter_context(closing(Traffic(kafka.address)))
        traffic.start()
        fleet = Fleet(varve, traffic)
        fleet.carries_on()
        proxy.chaos(seed, rate=0.1)

        # One is killed at no particular moment, and its successor between upload and commit.
        doomed = fleet.replace(0, "flush.written=kill")
        assert doomed.wait(PATIENCE_SECONDS) == -signal.SIGKILL

        # The next freezes with a flush in hand, until the others have taken over its partitions.
        frozen = fleet.replace(0, "flush.written=stop")
        wait_until(lambda: has_stopped(frozen), "the worker to freeze", PATIENCE_SECONDS)
        fleet.carries_on(worker_count=2)
        frozen.send_signal(signal.SIGCONT)
        fleet.carries_on()

        kafka.nodes[seed % 3].kill()
        fleet.carries_on()

        postgres.stop(signal.SIGQUIT)
        postgres.start()
        fleet.carries_on()

        traffic.close()
        assert traffic.producer.flush(PATIENCE_SECONDS) == 0
        wait_until(lambda: fleet.has_archived(traffic.ends), "the last records", PATIENCE_SECONDS)
        proxy.calm()
        assert proxy.fault_count > 10
        for worker in fleet.workers:
            worker.stop()

        assert "orphan" in {finding["kind"] for finding in varve.rows("vacuum")}
        check_nothing_unreferenced(varve)
        check_every_record_once(varve, traffic)
        assert not varve.data.exists()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_script_starts_a_cluster_on_which_its_example_works(tmp_path):
    def script(action, code=0):
        command = (ROOT / "scripts/cluster", action, "my cluster")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    directory = tmp_path / "my cluster"
    directory.mkdir()
    (directory / "varve.yaml").write_text("mine")
    assert "is in the way" in script("up", code=1)
    assert "no cluster" in script("down")
    (directory / "varve.yaml").unlink()
    try:
        said = script("up")
        ports = [int(port) for port in re.findall(r"127\.0\.0\.1:(\d+)", said)]
        assert [is_listening(port) for port in ports] == [True] * 5
        assert "already running" in script("up")
        example = "\n".join(line for line in said.splitlines() if line.startswith("  "))
        env = {"PATH": os.environ["PATH"]}
        done = subprocess.run(["bash", "-ec", example], cwd=tmp_path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        assert b" 88" in done.stdout
    finally:
        script("down")
    assert not any(is_listening(port) for port in ports)
    assert list(directory.iterdir()) == []
