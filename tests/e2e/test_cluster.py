"""Three workers on three Kafka nodes, S3 and PostgreSQL, while each of them fails."""

import json
import random
import signal
import threading
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from archive_helpers import TIME, has_stopped, part_folders, stored_rows
from cluster import three_servers
from confluent_kafka import Producer
from harness import faults, wait_until
from on_servers import VarveOnServers
from published import published_values, referenced_names
from s3_proxy import S3Proxy
from storage_paths import files_below
from vacuum_helpers import FILES, configure_eager

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("cluster"), pytest.mark.timeout(1800)]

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
        self.fraction = 0
        self.values = {}  # of "v", by the record's number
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
                self.values[n] = n + self.fraction
                value = json.dumps({"t": TIME, "n": n, "v": self.values[n], f"f{n // 1000}": n})
                self.producer.produce("events", value, str(n), partition, on_delivery=self.note)
            self.producer.poll(0)

    def close(self):
        self.is_over.set()
        self.join()


class Fleet:
    """Three workers, and the things that go wrong around them."""

    def __init__(self, varve, traffic, kafka, postgres, seed):
        self.varve = varve
        self.traffic = traffic
        self.kafka = kafka
        self.postgres = postgres
        self.chance = random.Random(seed)
        self.workers = [varve.serve() for _ in range(3)]

    def has_archived(self, ends):
        sql = "SELECT partition_id AS p, max(next_offset) AS next FROM ledger GROUP BY 1"
        archived = Counter({row["p"]: row["next"] for row in self.varve.catalog.rows(sql)})
        return all(archived[partition] >= end for partition, end in ends.items())

    def wait_until(self, condition, what):
        def holds():
            for worker in self.workers:
                assert worker.process.poll() is None, worker.log()
            return condition()

        wait_until(holds, what, PATIENCE_SECONDS, pause_seconds=0.25)

    def carries_on(self, worker_count=3):
        """Wait until the work is shared evenly, and each partition has newer records archived."""
        even = [PARTITIONS // worker_count] * worker_count
        self.wait_until(lambda: self.varve.shares() == even, f"{worker_count} workers")
        ends = {partition: end + 1 for partition, end in self.traffic.ends.items()}
        self.wait_until(lambda: self.has_archived(ends), "every partition to move")

    def replace_a_worker(self, rules=""):
        self.workers.pop(self.chance.randrange(3)).kill()
        self.workers.append(self.varve.serve(env=faults(rules)))
        return self.workers[-1].process

    def kill_workers(self):
        """One at no particular moment, and its successor between upload and commit."""
        doomed = self.replace_a_worker("flush.written=kill")
        assert doomed.wait(PATIENCE_SECONDS) == -signal.SIGKILL
        self.workers[-1] = self.varve.serve()

    def thaw_after_its_session(self, process):
        self.wait_until(lambda: has_stopped(process), "the worker to freeze")
        self.carries_on(worker_count=2)
        process.send_signal(signal.SIGCONT)

    def freeze_a_worker_before_its_commit(self):
        self.thaw_after_its_session(self.replace_a_worker("flush.written=stop"))

    def freeze_a_worker_anywhere(self):
        """It may hold a lease, or the catalog's lock."""
        process = self.chance.choice(self.workers).process
        process.send_signal(signal.SIGSTOP)
        self.thaw_after_its_session(process)

    def kill_a_broker(self):
        self.chance.choice(self.kafka.nodes).kill()

    def crash_postgres(self):
        """It stays away long enough for a command to fail."""
        with self.postgres.stopped(signal.SIGQUIT):
            self.varve.run("table", "list", code=1)

    def widen_a_column(self):
        self.traffic.fraction = 0.5

    def vacuum_with_no_grace(self):
        self.varve.run("vacuum", "partitions")


def check_every_record_once(varve, traffic):
    assert sorted(traffic.places) == list(range(traffic.sent))
    rows = stored_rows(varve)
    assert len(rows) == traffic.sent
    assert {row["n"]: (row["_partition"], row["_offset"]) for row in rows} == traffic.places
    assert all(row[f"f{row['n'] // 1000}"] == row["n"] for row in rows)
    assert {row["n"]: row["v"] for row in rows} == traffic.values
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


TROUBLES = (
    Fleet.kill_workers,
    Fleet.freeze_a_worker_before_its_commit,
    Fleet.kill_a_broker,
    Fleet.crash_postgres,
)
MORE_TROUBLES = (Fleet.freeze_a_worker_anywhere, Fleet.widen_a_column, Fleet.vacuum_with_no_grace)


def shuffled(seed):
    troubles = [*TROUBLES, *MORE_TROUBLES]
    random.Random(seed).shuffle(troubles)
    return pytest.param(seed, troubles, marks=pytest.mark.slow, id=f"shuffled-{seed}")


@pytest.mark.parametrize(
    ("seed", "troubles"), [pytest.param(0, TROUBLES, id="in order"), shuffled(1), shuffled(2)]
)
def test_three_workers_archive_every_record_once_whatever_fails(tmp_path, seed, troubles):
    with ExitStack() as stack:
        kafka, s3, postgres = stack.enter_context(three_servers(tmp_path))
        proxy = stack.enter_context(S3Proxy(s3))
        varve = VarveOnServers(tmp_path, kafka, s3, postgres, proxy.endpoint)
        stack.callback(varve.close)
        configure_eager(varve, "aggregation.window-seconds: 1", top=TOPIC)
        varve.run("archive", "--once")
        traffic = stack.enter_context(closing(Traffic(kafka.address)))
        traffic.start()
        fleet = Fleet(varve, traffic, kafka, postgres, seed)
        fleet.carries_on()
        proxy.chaos(seed, rate=0.1)
        for trouble in troubles:
            trouble(fleet)
            fleet.carries_on()

        traffic.close()
        assert traffic.producer.flush(PATIENCE_SECONDS) == 0
        fleet.wait_until(lambda: fleet.has_archived(traffic.ends), "the last records")
        proxy.calm()
        assert proxy.fault_count > 10
        for worker in fleet.workers:
            worker.stop()

        findings = Counter(finding["kind"] for finding in varve.rows("vacuum"))
        print(f"{traffic.sent} records, {proxy.fault_count} S3 faults, vacuum: {findings}")
        assert "orphan" in findings or Fleet.vacuum_with_no_grace in troubles
        assert findings.keys() <= {"orphan", "retired"}
        check_nothing_unreferenced(varve)
        check_every_record_once(varve, traffic)
        assert not varve.data.exists()
