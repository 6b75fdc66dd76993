"""Exactly once: kills, failures, rival workers and re-created topics."""

import json
import random
import signal
import subprocess
import time

import pytest
from archive_helpers import (
    TIME,
    archive,
    configure,
    has_stopped,
    part_folders,
    produce,
    send,
    stored,
    stored_rows,
)
from confluent_kafka import Producer
from harness import Varve, faults, wait_until
from storage_paths import copy_tree

pytestmark = pytest.mark.both_drivers

# Two days, so two parts; a reject; and a fraction that widens what is already committed.
EARLIER = [{"n": 0, "v": 1}]
LATER = [{"n": 1, "v": 2}, "broken", {"n": 2, "v": 2.5, "t": "2025-01-16T00:00:00Z", "new": True}]
STEPS = [
    "alter.written",
    "alter.committed",
    "flush.reserve",
    "flush.reserved",
    "store.put@data.parquet",
    "store.put@index.parquet",
    "store.put@manifest.json",
    "store.put.reply@manifest.json",
    "flush.part",
    "store.put@_rejects",
    "flush.written",
    "catalog.commit",
    "catalog.commit.reply",
    "flush.committed",
]


def prepare(varve):
    configure(varve)
    archive(varve, EARLIER)
    send(varve, LATER)


def check_all_once(varve):
    assert [(row["n"], row["v"]) for row in stored_rows(varve)] == [(0, 1), (1, 2), (2, 2.5)]
    assert [reject["offset"] for reject in varve.rows("rejects", "list", "events")] == [2]
    assert varve.value("SELECT sum(v) FROM events") == 5.5


def ledger(varve):
    [table] = varve.rows("table", "describe", "events")
    return table["ledger"]


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_at_each_step(varve, step):
    prepare(varve)
    archive(varve, env=faults(f"{step}=kill"), code=-signal.SIGKILL)
    archive(varve)
    check_all_once(varve)


@pytest.mark.parametrize("step", STEPS)
def test_a_failure_or_lost_reply_at_each_step_is_shown_and_retried(varve, step):
    prepare(varve)
    assert "trying again" in archive(varve, env=faults(f"{step}=error")).stderr
    check_all_once(varve)


@pytest.mark.slow
@pytest.mark.parametrize(
    "point", ["file.open", "file.write", "file.sync", "file.rename", "file.mkdir"]
)
@pytest.mark.one_machine
def test_a_kill_at_every_file_operation(tmp_path, point):
    for hit in range(1, 1000):
        (tmp_path / str(hit)).mkdir()
        varve = Varve(tmp_path / str(hit))
        prepare(varve)
        if archive(varve, env=faults(f"{point}=kill:{hit}"), code=None).returncode == 0:
            break
        archive(varve)
        check_all_once(varve)
    assert 1 < hit < 999


def test_offsets_hold_while_the_store_refuses(varve):
    prepare(varve)
    assert (
        "index.parquet"
        in archive(varve, env=faults("store.put@index.parquet=full:1+"), code=1).stderr
    )
    assert stored(varve, "n") == [0]
    archive(varve)
    check_all_once(varve)


def test_serve_shows_a_failed_flush_and_retries_it(varve):
    configure(varve, "aggregation.window-seconds: 1")
    server = varve.serve(env=faults("store.put@index.parquet=error"))
    send(varve, [{"n": 1}])
    assert wait_until(lambda: stored(varve, "n"), "the retry") == [1]
    assert "index.parquet" in server.log()


def paused_worker(varve, point):
    """Start `archive --once` and freeze it. Another process must own the log, or all would wait."""
    varve.start("consume", "events", "--follow", stdout=subprocess.PIPE).stdout.readline()
    worker = varve.start("archive", "--once", env=faults(f"{point}=stop"))
    wait_until(lambda: has_stopped(worker), "the worker to pause")
    return worker


@pytest.mark.parametrize("point", ["alter.written", "flush.reserved", "flush.written"])
def test_a_stale_worker_commits_nothing(varve, point):
    prepare(varve)
    worker = paused_worker(varve, point)
    archive(varve)
    committed = {
        file: file.read_bytes() for folder in part_folders(varve) for file in folder.iterdir()
    }
    worker.send_signal(signal.SIGCONT)
    assert worker.wait(60) == 0
    assert {
        file: file.read_bytes() for folder in part_folders(varve) for file in folder.iterdir()
    } == committed
    check_all_once(varve)


def test_a_flush_in_flight_while_its_column_is_widened_is_redone(varve):
    configure(varve)
    archive(varve, [{"v": 1}])
    send(varve, [{"v": 2}])
    worker = paused_worker(varve, "flush.written")
    configure(varve, "columns: {v: double}")
    # Widens the column as it starts, and dies before it can archive anything.
    archive(varve, env=faults("flush.reserve=kill"), code=-signal.SIGKILL)
    assert repr(stored(varve, "v")) == "[1.0]"
    worker.send_signal(signal.SIGCONT)
    assert worker.wait(60) == 0
    assert repr(stored(varve, "v")) == "[1.0, 2.0]"


@pytest.mark.parametrize("count", [5, 15])
@pytest.mark.parametrize("is_serving", [False, True])
def test_a_recreated_topic_starts_afresh(varve, count, is_serving):
    configure(varve, "aggregation.window-seconds: 1")
    server = is_serving and varve.serve()
    archive(varve, [{"n": n} for n in range(10)])
    varve.run("topic", "delete", "events", "--yes")
    send(varve, [{"n": 10 + n} for n in range(count)])
    if server:
        wait_until(lambda: len(stored_rows(varve)) >= 10 + count, "the new topic's records")
        server.stop()
    archive(varve)
    assert sorted(stored(varve, "n")) == list(range(10 + count))


def test_tombstones_are_counted_even_as_the_last_record(varve):
    configure(varve)
    server = varve.serve()
    produce(
        server,
        [{"key": "k", "value": value} for value in (None, json.dumps({"t": TIME}), "broken", None)],
    )
    server.stop()
    # On Kafka the server may have stopped before its group gave it the partition.
    archive(varve)
    [span] = ledger(varve)
    assert (
        span | {"first_offset": 0, "next_offset": 4, "archived": 1, "rejected": 1, "tombstones": 2}
        == span
    )


def test_a_table_is_not_created_over_anothers_files(varve):
    configure(varve)
    archive(varve, [{"n": 1}])
    project = varve.storage / "default"
    copy_tree(project / "events", project / "copy")
    files = set((project / "copy").rglob("*"))
    varve.configure("tables: {copy: {topic: events}}")
    assert "files that this catalog does not know" in archive(varve, code=1).stderr
    assert set((project / "copy").rglob("*")) == files


@pytest.mark.parametrize("kills", [5, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.one_machine
@pytest.mark.heavy
def test_kills_at_random_moments_under_load(varve, kills):
    configure(
        varve,
        "aggregation.window-seconds: 1",
        top="archive_memory: 16MiB\ntopics: {events: {partitions: 3}}",
    )
    rng = random.Random(kills)
    server = varve.serve()
    settings = {
        "enable.idempotence": True,
        "reconnect.backoff.max.ms": 100,
        "retry.backoff.max.ms": 100,
        "log_level": 0,
    }
    producer = Producer({"bootstrap.servers": server.address} | settings)
    acknowledged = []

    def note(error, message):
        if error is None:
            acknowledged.append(int(message.key()))

    sent = 0
    for _ in range(kills):
        until = time.monotonic() + rng.uniform(0.2, 1.3)
        while time.monotonic() < until:
            for _ in range(200 if len(producer) < 20_000 else 0):
                # Long texts fill the memory, so that flushes are under way at any moment.
                value = json.dumps({"t": TIME, "n": sent, "text": f"{sent:0900}"})
                producer.produce("events", value, str(sent), on_delivery=note)
                sent += 1
            producer.poll(0)
            time.sleep(0.005)
        server.kill()
        server = varve.serve(port=server.port)
    assert producer.flush(120) == 0
    server.kill()
    archive(varve)

    assert sorted(acknowledged) == list(range(sent))
    assert varve.query(
        "SELECT count(*) AS n, count(DISTINCT n) AS once, max(n) AS last FROM events"
    ) == [{"n": sent, "once": sent, "last": sent - 1}]
    assert sum(span["archived"] for span in ledger(varve)) == sent
