"""Retention and its holds, as seen through the commands."""

import signal
import subprocess

import pytest
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource
from harness import json_lines, wait_until

MIB = 1 << 20
RECORDS_PER_MIB = 1024


def records(mib):
    return json_lines({"n": n, "padding": "x" * 990} for n in range(mib * RECORDS_PER_MIB))


def produce(varve, mib, *flags, **options):
    flags = ("-X", "batch.size=100000", *flags)
    return varve.run("produce", "t", *flags, stdin=records(mib), **options)


def partition(varve, **options):
    [row] = varve.rows("topic", "describe", "t", **options)
    return row


def archived(varve):
    return sum(part["rows"] for part in varve.rows("table", "parts", "t"))


def test_the_size_limit_keeps_the_newest_records(varve):
    varve.run("topic", "create", "t", "--set", "retention.bytes=3MiB")
    varve.run("group", "reset", "slow", "--topic", "t", "--to", "earliest", "--yes")
    produce(varve, 8)
    row = partition(varve)
    assert 3 * MIB <= row["bytes"] <= 4 * MIB + 100_000
    assert (row["limit"], row["holder"]) == ("retention.bytes", None)

    varve.run("topic", "alter", "t", "--set", "retention.bytes=1MiB", "--yes")
    row = partition(varve)
    assert MIB <= row["bytes"] <= 2 * MIB
    late = varve.run("consume", "t", "--group", "slow")
    assert f"offsets 0 to {row['start_offset'] - 1} " in late.stderr
    assert late.stdout.count("\n") == 8 * RECORDS_PER_MIB - row["start_offset"]


def test_an_idle_topic_empties_with_age(varve):
    varve.run("topic", "create", "t", "--set", "retention.hours=2")
    produce(varve, 1)
    young = partition(varve, env={"VARVE_TEST_CLOCK_SHIFT": "3600"})
    assert (young["start_offset"], young["limit"]) == (0, "retention.ms")
    assert young["oldest_age_seconds"] >= 3600
    old = partition(varve, env={"VARVE_TEST_CLOCK_SHIFT": "10800"})
    assert (old["start_offset"], old["bytes"]) == (RECORDS_PER_MIB, 0)


@pytest.mark.filterwarnings("ignore:alter_configs has been deprecated")
def test_nothing_but_archiving_lifts_a_tables_hold(varve):
    varve.configure("topics: {t: {retention.bytes: 1MiB}}\ntables: {t: {}}")
    produce(varve, 4)
    # The server's archiver cannot write, so the hold is all that keeps the records.
    server = varve.serve(env={"VARVE_TEST_FAULTS": "file.write@archive/default=error:1+"})
    admin = AdminClient({"bootstrap.servers": server.address})

    varve.run("group", "reset", "varve.default.t", "--topic", "t", "--to", "latest", "--yes")
    settings = {"retention.bytes": "0", "retention.ms": "1", "retention.hold.groups": ""}
    [altered] = admin.alter_configs([ConfigResource("topic", "t", settings)]).values()
    altered.result()
    [trimmed] = admin.delete_records([TopicPartition("t", 0, 1000)]).values()
    with pytest.raises(KafkaException, match="POLICY_VIOLATION"):
        trimmed.result()
    with pytest.raises(KafkaException, match="POLICY_VIOLATION"):
        admin.delete_topics(["t"])["t"].result()
    assert "use `varve topic delete`" in server.log()
    row = partition(varve)
    assert (row["start_offset"], row["hold_offset"], row["retention.ms"]) == (0, 0, 1)
    assert row["holder"].startswith("table ")
    assert row["held_bytes"] > 3 * MIB
    assert "has not yet taken 4,096" in varve.run("topic", "delete", "t", "--dry-run").stderr

    server.kill()
    varve.run("archive", "--once")
    assert archived(varve) == 4 * RECORDS_PER_MIB
    wait_until(lambda: partition(varve)["bytes"] == 0, "the hold to lift")


def test_the_archiver_flushes_as_soon_as_only_its_hold_keeps_a_segment(varve):
    varve.configure(
        "topics: {t: {retention.bytes: 1MiB}}\ntables: {t: {aggregation.window-seconds: 3600}}"
    )
    varve.serve()
    produce(varve, 4)
    start_offset = wait_until(lambda: partition(varve)["start_offset"], "an early flush")
    assert archived(varve) >= start_offset


def test_producers_are_refused_past_the_holds_allowance_and_then_recover(varve):
    limits = ("retention.bytes=1MiB", "retention.hold.bytes=1MiB", "retention.hold.groups=g")
    varve.run("topic", "create", "t", *(word for limit in limits for word in ("--set", limit)))
    refused = produce(varve, 6, "-X", "delivery.timeout.ms=1000", code=1)
    assert "retention.hold.bytes" in refused.stderr
    row = partition(varve)
    assert (row["start_offset"], row["holder"]) == (0, "group g")
    assert row["bytes"] < 4 * MIB

    varve.write("more.jsonl", records(1))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    waiting, impatient = (varve.start("produce", "t", "more.jsonl", **pipes) for _ in range(2))
    for process in (waiting, impatient):
        assert "waiting for topic" in process.stderr.readline()
    impatient.send_signal(signal.SIGINT)
    assert ": 0 acknowledged" in impatient.communicate(timeout=60)[0]
    varve.run("group", "reset", "g", "--topic", "t", "--to", "latest", "--yes")
    assert waiting.wait(60) == 0
    after = partition(varve)
    assert after["end_offset"] == row["end_offset"] + RECORDS_PER_MIB
    assert 0 < after["start_offset"] <= row["end_offset"]


def test_a_command_with_another_catalog_deletes_nothing(varve):
    config = varve.write("other.yaml", "catalog: elsewhere.db\ntables: {t: {}}")
    env = {"VARVE_CONFIG": str(config)}
    varve.run("produce", "t", stdin=json_lines([{"n": 1}]), env=env)
    varve.run("topic", "alter", "t", "--set", "retention.ms=1", "--yes", env=env)

    varve.configure("catalog: second/catalog.db\nstorage: second/archive\ntables: {x: {}}")
    varve.run("table", "list", "--data-dir", "second")
    assert "the log belongs to another catalog" in varve.run("topic", "describe", "t").stderr
    assert partition(varve, env=env)["start_offset"] == 0
    (varve.data / "log-catalog.json").unlink()
    assert partition(varve)["start_offset"] == 1


def test_a_client_deletes_a_topic_once_it_is_archived(varve):
    varve.configure("tables: {t: {}}")
    varve.run("produce", "t", stdin=json_lines([{"n": 1}]))
    varve.run("archive", "--once")
    admin = AdminClient({"bootstrap.servers": varve.serve().address})
    admin.delete_topics(["t"])["t"].result()


def test_deleting_a_topic_enters_what_was_not_archived_in_each_ledger(varve):
    varve.configure("topics: {t: {retention.hold.groups: slow}}\ntables: {t: {}, u: {topic: t}}")
    varve.run("produce", "t", stdin=json_lines({"n": n} for n in range(3)))
    varve.run("archive", "t", "--once")
    varve.run("produce", "t", stdin=json_lines({"n": n} for n in range(3, 10)))
    warnings = varve.run("topic", "delete", "t", "--yes").stderr
    assert "table t has not yet taken 7 records" in warnings
    assert "table u has not yet taken 10 records" in warnings
    for table, first in (("t", 3), ("u", 0)):
        [described] = varve.rows("table", "describe", table)
        lost = [span for span in described["ledger"] if span["kind"] == "lost"]
        assert [(span["first_offset"], span["next_offset"]) for span in lost] == [(first, 10)]


def test_a_running_archiver_goes_on_after_its_unflushed_records_are_given_up(varve):
    varve.configure("tables: {t: {aggregation.window-seconds: 3600}}")
    server = varve.serve()
    varve.run("produce", "t", stdin=json_lines({"n": n} for n in range(5)))
    varve.run("topic", "delete", "t", "--yes")
    varve.run("produce", "t", stdin=json_lines({"n": n} for n in range(5, 8)))
    server.stop()
    varve.run("archive", "--once")
    [described] = varve.rows("table", "describe", "t")
    old, new = described["ledger"]
    assert (old["next_offset"], new["next_offset"], new["archived"]) == (5, 3, 3)
    assert archived(varve) == old["archived"] + 3
