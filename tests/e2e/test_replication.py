"""What replicas and acks promise, on three nodes of Apache Kafka: docs/delivery-guarantees.md."""

import json
import shutil
import signal
import threading
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from subprocess import PIPE

import pytest
from archive_helpers import TIME, archive, configure, part_folders, stored
from harness import json_lines, wait_until
from kafka_cluster import KafkaCluster, use_kafka
from vacuum_helpers import configure_eager, faults_found, vacuum

pytestmark = [pytest.mark.peers, pytest.mark.xdist_group("replication"), pytest.mark.timeout(600)]

SETTINGS = {
    "broker.session.timeout.ms": 5000,
    "broker.heartbeat.interval.ms": 500,
    "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
}


@pytest.fixture(scope="module")
def three_nodes(tmp_path_factory):
    with KafkaCluster(tmp_path_factory.mktemp("kafka"), 3, SETTINGS) as cluster:
        yield cluster


@pytest.fixture
def kafka(varve, three_nodes):
    """With every node up, whatever the last test did."""
    for node in three_nodes.nodes:
        if node.process.poll() is not None:
            node.start()
    three_nodes.await_ready()
    use_kafka(varve, three_nodes.address)
    return three_nodes


def partition_of(kafka, topic):
    node = next(node for node in kafka.nodes if node.process.poll() is None)
    return node.ask("Metadata", topics=[{"name": topic}]).topics[0].partitions[0]


def await_in_sync(kafka, topic, replicas):
    wait_until(lambda: len(partition_of(kafka, topic).isr_nodes) == replicas, f"{replicas} in sync")


def create(varve, kafka, topic, minimum):
    """Returns the leader, and then its followers."""
    varve.run("topic", "create", topic, "--replicas", 3, "--set", f"min.insync.replicas={minimum}")
    await_in_sync(kafka, topic, 3)
    leader_id = partition_of(kafka, topic).leader_id
    return sorted(kafka.nodes, key=lambda node: node.number != leader_id)


def lines(numbers):
    return json_lines({"t": TIME, "n": n} for n in numbers)


def produce(varve, topic, numbers, *flags):
    [report] = varve.rows("produce", topic, *flags, stdin=lines(numbers))
    assert report["acknowledged"] == len(numbers)


def numbers_in(varve, topic):
    return [json.loads(line)["n"] for line in varve.run("consume", topic).stdout.splitlines()]


@contextmanager
def frozen(*nodes):
    for node in nodes:
        node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for node in nodes:
            node.process.send_signal(signal.SIGCONT)


@pytest.mark.slow
def test_client_rack_reads_from_the_replica_in_that_rack(varve, kafka):
    leader, near, _ = create(varve, kafka, "racked", 3)
    produce(varve, "racked", [0])
    use_kafka(varve, leader.address, {"client.rack": f"rack-{near.number}"})
    reader = varve.start("consume", "racked", "--follow", stdout=PIPE, text=True)
    assert reader.stdout.readline() == lines([0])
    assert near.port in reader_ports(reader)
    produce(varve, "racked", [1])
    assert reader.stdout.readline() == lines([1])


def reader_ports(process):
    """Those that the process is connected to."""
    own = {path.readlink().name for path in Path(f"/proc/{process.pid}/fd").iterdir()}
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return {int(each[2][-4:], 16) for each in sockets if f"socket:[{each[9]}]" in own}


def test_with_a_minimum_of_3_one_broker_down_stops_acks_all(varve, kafka):
    _, follower, _ = create(varve, kafka, "strict", 3)
    create(varve, kafka, "lenient", 2)
    produce(varve, "strict", [0])
    follower.kill()
    await_in_sync(kafka, "strict", 2)

    for limit in ("delivery.timeout.ms=3000", "retries=0"):
        refused = varve.run("produce", "strict", "-X", limit, stdin=lines([1]), code=1)
        assert (
            'error: cannot produce to topic "strict": not enough replicas: '
            "partition 0 has 2 in sync, and min.insync.replicas needs 3"
        ) in refused.stderr
    assert numbers_in(varve, "strict") == [0]
    produce(varve, "lenient", range(10))
    assert numbers_in(varve, "lenient") == list(range(10))

    patient = varve.start("produce", "strict", stdin=PIPE, stderr=PIPE, text=True)
    patient.stdin.write(lines([2]))
    patient.stdin.close()
    assert "has 2 in sync" in patient.stderr.readline()
    follower.start()
    assert patient.wait(180) == 0
    assert numbers_in(varve, "strict") == [0, 2]


def test_with_a_minimum_of_2_killing_the_leader_under_load_loses_nothing(varve, kafka):
    leader, *_ = create(varve, kafka, "events", 2)
    configure(varve, "aggregation.window-seconds: 1")
    server = varve.serve()
    producer = varve.start(
        "produce", "events", "--format", "json", stdin=PIPE, stdout=PIPE, text=True
    )
    is_over = threading.Event()
    numbers = count()

    def feed():
        while not is_over.wait(0.002):
            producer.stdin.write(lines(islice(numbers, 20)))
            producer.stdin.flush()

    def archived():
        return varve.value("SELECT count(*) FROM events")

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    wait_until(archived, "the first rows")
    leader.kill()
    await_in_sync(kafka, "events", 2)
    before = varve.rows("topic", "describe", "events")[0]["end_offset"]
    wait_until(lambda: archived() > before, "rows from the new leader")
    is_over.set()
    feeder.join()

    sent = next(numbers)
    report = json.loads(producer.communicate(timeout=180)[0])
    assert (producer.returncode, report["acknowledged"]) == (0, sent)
    assert numbers_in(varve, "events") == list(range(sent))
    wait_until(lambda: archived() >= sent, "the last rows")
    server.stop()
    assert stored(varve, "n") == list(range(sent))
    varve.run("verify")
    print(f"acks=all: {sent} acknowledged, none lost")


def test_with_acks_1_a_leader_that_dies_ahead_of_its_followers_loses_records(varve, kafka):
    leader, *followers = create(varve, kafka, "hasty", 2)
    produce(varve, "hasty", range(100))
    use_kafka(varve, leader.address)
    with frozen(*followers):
        # This one may still reach the followers, in answer to the fetches that they have waiting.
        produce(varve, "hasty", [100], "--acks", 1)
        produce(varve, "hasty", range(101, 1101), "--acks", 1)
        leader.kill()
    use_kafka(varve, kafka.address)
    wait_until(
        lambda: partition_of(kafka, "hasty").leader_id not in (-1, leader.number), "a leader"
    )

    produce(varve, "hasty", [-1])
    lost = set(range(1101)) - set(numbers_in(varve, "hasty"))
    assert lost - {100} == set(range(101, 1101))
    print(f"acks=1: 1101 acknowledged, {len(lost)} lost")


@pytest.mark.slow
def test_a_worker_outlasts_a_broker_that_comes_back_with_less(varve, tmp_path):
    with KafkaCluster(tmp_path) as kafka:
        [node] = kafka.nodes
        configure(use_kafka(varve, kafka.address), "aggregation.window-seconds: 1")
        server = varve.serve()
        produce(varve, "events", range(10))
        segment = node.data / "events-0" / f"{0:020}.log"
        synced = segment.read_bytes()
        produce(varve, "events", range(10, 15))
        wait_until(lambda: len(stored(varve, "n")) == 15, "the rows")

        node.kill()
        wait_until(lambda: "waiting for partition 0" in server.log(), "the warning")
        assert varve.kafka_address in varve.run("archive", "--once", code=1).stderr
        server.process.send_signal(signal.SIGSTOP)
        segment.write_bytes(synced)
        node.start()
        kafka.await_ready()
        assert (
            "ends at offset 10, before offset 15" in varve.run("archive", "--once", code=1).stderr
        )
        assert "the topic lost offsets 10 to 14" in varve.run("verify", code=1).stdout
        produce(varve, "events", range(100, 110))
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: len(stored(varve, "n")) == 20, "the later rows")
        assert stored(varve, "n") == [*range(15), *range(105, 110)]
        assert "the topic lost offsets 10 to 14" in server.log()

        node.kill()
        server.stop()


@pytest.mark.slow
def test_offsets_that_were_reused_while_no_worker_ran_are_reported(
    varve, tmp_path, postgres_server
):
    with KafkaCluster(tmp_path) as kafka:
        [node] = kafka.nodes
        use_kafka(varve, kafka.address)
        varve.catalog = postgres_server.new_catalog()
        varve.driver_settings += f'catalog: "{varve.catalog.url}"\n'
        configure_eager(varve)
        segment = node.data / "events-0" / f"{0:020}.log"
        archive(varve, [{"n": n} for n in range(10)])
        synced = segment.read_bytes()
        [sound] = part_folders(varve)
        archive(varve, [{"n": n} for n in range(10, 15)])
        [overwritten] = set(part_folders(varve)) - {sound}

        node.kill()
        segment.write_bytes(synced)
        node.start()
        kafka.await_ready()
        loss = "partition 0: the topic lost offsets 10 to 14 after they were read"
        assert loss in archive(varve, [{"n": n} for n in range(100, 110)]).stderr
        assert archive(varve, [{"n": 110}]).stderr == ""
        assert stored(varve, "n") == [*range(15), *range(105, 111)]
        [fault] = faults_found(varve)
        assert fault["kind"] == "gap"
        assert loss in fault["detail"]
        status = varve.run("status")
        assert loss in " ".join((status.stdout + status.stderr).split())

        for folder in (sound, overwritten):
            shutil.rmtree(folder)
        actions = {finding["path"]: finding["action"] for finding in vacuum(varve, code=1)}
        assert "given its offsets to other records" in actions[str(overwritten)]
        assert stored(varve, "n") == [*range(10), *range(105, 111)]
