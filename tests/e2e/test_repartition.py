"""More partitions and a lower limit, without a slow consumer losing anything."""

import itertools
import signal
import subprocess
import threading
import time

import pytest
from archive_helpers import has_stopped
from confluent_kafka import Producer
from harness import faults, free_port, json_lines, wait_until
from kafka_wire import Connection
from live_topic import BOTH_STREAMS, MIB, LiveTopic

REPARTITION = ("topic", "repartition", "t", "--partitions", "3")


def send(varve, count=90):
    """Keyed, so that every partition gets some."""
    records = json_lines({"k": n, "padding": "x" * 980} for n in range(count))
    flags = ("--key", "k", "-X", "batch.size=3000", "-X", "compression.type=none")
    varve.run("produce", "t", *flags, stdin=records)


def create(varve):
    varve.run("topic", "create", "t", "--set=retention.bytes=120KB", "--set=segment.bytes=5KB")
    send(varve)


def limits(varve):
    return [row["retention.bytes"] for row in varve.rows("topic", "describe", "t")]


def under_way(varve):
    return varve.rows("status")[0]["repartitions"]


def test_an_empty_topic_need_not_wait(varve):
    varve.run("topic", "create", "t", "--set", "retention.bytes=3000")
    assert varve.rows(*REPARTITION, "--dry-run")[0]["final_bytes"] == 1000
    assert limits(varve) == [3000]
    warnings = varve.run(*REPARTITION).stderr
    assert "keys will map to other partitions" in warnings
    assert "auto.offset.reset=latest" in warnings
    assert varve.rows(*REPARTITION)[0]["state"] == "done"
    assert (limits(varve), under_way(varve)) == ([1000] * 3, [])
    assert "only be added" in varve.run(*REPARTITION[:-1], "2", code=2).stderr
    varve.run(*REPARTITION[:-1], "99999", code=2)
    varve.run("topic", "repartition", "absent", "--partitions", "2", code=1)
    assert under_way(varve) == []


def test_a_topic_without_a_size_limit_only_grows(varve):
    send(varve)
    assert varve.rows(*REPARTITION)[0]["state"] == "done"
    assert limits(varve) == [-1] * 3


def test_it_waits_for_traffic_and_for_every_group(varve):
    create(varve)
    varve.run("consume", "t", "--group", "slow", "--count", "5")
    [row] = varve.rows(*REPARTITION)
    assert (row["state"], row["extra_bytes"], row["final_bytes"]) == ("waiting", 240_000, 40_000)
    assert "traffic" in under_way(varve)[0]["waits_for"]
    send(varve, 30)
    assert varve.rows(*REPARTITION)[0]["waits_for"].startswith("group slow")
    assert limits(varve) == [120_000] * 3

    waiter = varve.start(*REPARTITION, "--wait", stdout=subprocess.PIPE)
    assert varve.run("consume", "t", "--group", "slow").stdout.count("\n") == 115
    assert b"done" in waiter.communicate(timeout=60)[0]
    assert (limits(varve), under_way(varve)) == ([40_000] * 3, [])
    assert 'repartitioned topic "t"' in varve.run("logs", "--level", "audit").stdout


def test_a_group_that_is_rebalancing_before_its_first_commit_is_waited_for(varve):
    create(varve)
    wire = Connection(varve.serve())
    group = {"group_id": "late", "protocol_type": "consumer", "session_timeout_ms": 600_000}
    protocols = [{"name": "range", "metadata": b""}]
    member = wire.call("JoinGroup", 3, member_id="", protocols=protocols, **group).member_id
    varve.run(*REPARTITION)
    send(varve, 30)
    assert varve.rows(*REPARTITION)[0]["waits_for"].startswith("group late to end its rebalance")
    wire.call("LeaveGroup", 2, group_id="late", member_id=member)
    assert varve.rows(*REPARTITION)[0]["state"] == "done"


@pytest.mark.parametrize(("hold_bytes", "state"), [("-1", "done"), ("10KB", "waiting")])
def test_a_holder_is_waited_for_only_if_its_hold_could_stop_producers(varve, hold_bytes, state):
    create(varve)
    holds = ("--set=retention.hold.groups=safe", f"--set=retention.hold.bytes={hold_bytes}")
    varve.run("topic", "alter", "t", *holds)
    varve.run(*REPARTITION)
    send(varve, 30)
    assert varve.rows(*REPARTITION)[0]["state"] == state
    assert varve.run("consume", "t", "--group", "safe").stdout.count("\n") == 120


@pytest.mark.parametrize("command", [("apply",), REPARTITION], ids=["apply", "repartition"])
def test_the_room_needed_meanwhile_is_held_against_the_allotment(varve, command):
    def allot(size):
        varve.configure(
            f"topics: {{t: {{partitions: 3, retention.bytes: 1GB}}}}\nallotment: {size}"
        )

    varve.run("topic", "create", "t", "--set=retention.bytes=3GB")
    allot("9.9GB")
    varve.run(*command, "--dry-run")  # an empty topic does not wait, and so needs no extra room
    send(varve, 1)
    assert "more than the allotment" in varve.rows("plan")[0]["refusal"]
    refusal = varve.run(*command, code=1).stderr
    assert 'set "allotment: 10GB"' in refusal
    assert (limits(varve), under_way(varve)) == ([3 * 10**9], [])

    allot("10GB")
    varve.run(*command)
    allot("5GB")
    varve.run(*command)
    assert "more than the allotment" in str(varve.rows("plan")[0]["notes"])
    send(varve)
    varve.run(*command)
    assert limits(varve) == [10**9] * 3


def test_what_the_last_step_deletes_is_told_before_the_first(varve):
    create(varve)
    varve.configure("topics: {t: {partitions: 3, retention.bytes: 10KB, segment.bytes: 5KB}}")
    [row] = varve.rows("apply")
    assert row["would_delete"]["records"] == 0
    varve.run("topic", "alter", "t", "--set=retention.bytes=10KB", "--yes")
    deleted = varve.rows("topic", "describe", "t")[0]["start_offset"]
    assert deleted > 70
    assert f"the final limits delete {deleted} records" in str(row["notes"])


def test_a_file_that_is_behind_is_told_both_final_values(varve):
    varve.configure("topics: {t: {partitions: 1, retention.bytes: 3MB}}")
    for step in ("waiting", "done"):
        send(varve)
        assert varve.rows(*REPARTITION)[0]["state"] == step
        hint = "write partitions: 3 and retention.bytes: 1000000,"
        assert hint in varve.run("apply", code=2).stderr


def test_partitions_that_no_key_reaches_are_not_waited_for_for_ever(varve):
    create(varve)
    varve.run(*REPARTITION)
    later = {"VARVE_TEST_CLOCK_SHIFT": "700"}
    assert "0 of 2" in varve.rows(*REPARTITION, env=later)[0]["waits_for"]
    for key in itertools.takewhile(lambda _: "0 of 2" in str(under_way(varve)), range(99)):
        varve.run("produce", "t", "--key", "k", stdin=json_lines([{"k": key}]))
        varve.run(*REPARTITION)
    assert "1 of 2" in under_way(varve)[0]["waits_for"]
    assert varve.rows(*REPARTITION, env=later)[0]["state"] == "done"


def test_a_second_count_keeps_the_first_total(varve):
    create(varve)
    varve.run(*REPARTITION)
    assert varve.rows(*REPARTITION[:-1], "4")[0]["final_bytes"] == 30_000


@pytest.mark.parametrize("meddling", ["limit", "topic"])
def test_it_gives_way_to_other_changes(varve, meddling):
    create(varve)
    varve.run(*REPARTITION)
    if meddling == "limit":
        varve.run("topic", "alter", "t", "--set", "retention.bytes=1MB")
    else:
        varve.run("topic", "delete", "t", "--yes")
        varve.run("topic", "create", "t", "--set", "retention.bytes=120KB")
    before = limits(varve)
    varve.serve()
    wait_until(lambda: not under_way(varve), "the server to give it up")
    assert limits(varve) == before


def test_apply_takes_the_same_steps_and_serve_finishes_them(varve):
    create(varve)
    varve.run("consume", "t", "--group", "slow", "--count", "5")
    varve.configure("topics: {t: {partitions: 3, retention.bytes: 40KB, segment.bytes: 5KB}}")
    for _ in range(2):
        [row] = varve.rows("apply")
        assert row["would_delete"]["records"] == 0
        assert "240.0 kB of extra room" in str(row["notes"])
        assert limits(varve) == [120_000] * 3
    varve.serve()
    send(varve, 30)
    assert varve.run("consume", "t", "--group", "slow").stdout.count("\n") == 115
    wait_until(lambda: not under_way(varve), "the server to finish it")
    assert limits(varve) == [40_000] * 3
    assert varve.run("apply").stdout == "No changes.\n"


def test_the_file_has_the_last_word(varve):
    create(varve)
    varve.configure("topics: {t: {partitions: 1, retention.bytes: 120KB, segment.bytes: 5KB}}")
    assert "write partitions: 3 and retention.bytes: 40000" in varve.run(*REPARTITION).stderr
    varve.run("apply", code=2)
    varve.configure("topics: {t: {partitions: 3, retention.bytes: 120KB, segment.bytes: 5KB}}")
    assert "ends the repartition" in varve.run("apply").stdout
    assert (limits(varve), under_way(varve)) == ([120_000] * 3, [])


def test_a_worker_that_stalled_does_not_undo_what_came_after(varve):
    varve.run("topic", "create", "t", "--set", "retention.bytes=3000")
    varve.serve()
    stalled = varve.start(*REPARTITION, env=faults("repartition.ready=stop"))
    wait_until(lambda: has_stopped(stalled), "the worker to stall")
    varve.run(*REPARTITION[:-1], "6", env={"VARVE_TEST_CLOCK_SHIFT": "120"})
    stalled.send_signal(signal.SIGCONT)
    assert stalled.wait(60) == 1
    assert limits(varve) == [500] * 6


class Load:
    """A producer of numbered records, and a consumer that stays `lag` records behind it."""

    def __init__(self, topic, lag):
        self.topic, self.lag = topic, lag
        self.sent, self.read = 0, set()
        self.is_running = True
        quick = {"topic.metadata.refresh.interval.ms": 200}
        quick |= {"reconnect.backoff.max.ms": 200, "retry.backoff.max.ms": 200}
        self.producer = Producer(
            topic.client | quick | {"enable.idempotence": True, "batch.size": 50_000}
        )
        self.consumer = topic.consumer(
            "slow",
            **quick,
            # With little read ahead, whatever retention takes too early is missed.
            **{"auto.offset.reset": "earliest", "queued.min.messages": 1, "fetch.wait.max.ms": 20},
            **{"max.partition.fetch.bytes": 50_000, "fetch.queue.backoff.ms": 5},
            **{"heartbeat.interval.ms": 200, "enable.auto.commit": True},
            **{"auto.commit.interval.ms": 50},
        )
        self.consumer.subscribe([topic.name])
        self.thread = threading.Thread(target=self.run)

    def send(self, count):
        for n in range(self.sent, self.sent + count):
            self.producer.produce(self.topic.name, b"%4000d" % n, key=str(n))
        assert self.producer.flush(60) == 0
        self.sent += count

    def take(self):
        for message in self.consumer.consume(10, 0.05):
            if not message.error():
                self.read.add(int(message.value()))

    def run(self):
        while self.is_running:
            if self.sent - len(self.read) > self.lag:
                self.take()
            else:
                self.send(1)
                time.sleep(0.03)


@pytest.mark.parametrize("stream", BOTH_STREAMS)
def test_a_slow_consumer_loses_nothing_though_every_step_is_killed(request, stream):
    varve = request.getfixturevalue("varve_on_servers" if stream == "kafka" else "varve")
    topic = LiveTopic(varve, request, stream)
    topic.configure("retention.bytes: 12MiB, segment.bytes: 1MiB")
    varve.run("apply")
    command = ("topic", "repartition", topic.name, "--partitions", "3")
    load = Load(topic, lag=2500)
    load.send(2600)

    def die_at(step):
        rule = faults(f"repartition.{step}=kill")
        wait_until(lambda: varve.run(*command, env=rule, code=None).returncode == -9, step)

    def serve_until_killed(step):
        arguments = ("serve", "--http", f"127.0.0.1:{free_port()}")
        listen = () if topic.is_on_kafka else ("--listen", topic.address)
        rule = faults(f"repartition.{step}=kill")
        assert varve.start(*arguments, *listen, env=rule).wait(120) == -9

    load.thread.start()
    try:
        wait_until(lambda: load.read, "the consumer")
        if topic.server is not None:
            topic.server.kill()
        die_at("recorded")
        serve_until_killed("grown")
        serve_until_killed("waiting")
        server = varve.serve(None if topic.is_on_kafka else topic.server.port)
        wait_until(lambda: str(under_way(varve)[0]["waits_for"]).startswith("group"), "traffic")
        topic.let_retention_run()
        assert (topic.setting("retention.bytes"), topic.starts()) == (str(12 * MIB), [0] * 3)
        server.kill()

        load.lag = 300
        serve_until_killed("ready")
        serve_until_killed("lowered")
        varve.serve(None if topic.is_on_kafka else topic.server.port)
        wait_until(lambda: not under_way(varve), "the last step")
        wait_until(lambda: topic.starts()[0] > 0, "the lower limit to delete")
    finally:
        load.is_running = False
        load.thread.join()
    wait_until(lambda: load.take() or len(load.read) == load.sent, "the consumer to end")
    load.consumer.close()
    assert (topic.setting("retention.bytes"), len(topic.ranges())) == (str(4 * MIB), 3)
