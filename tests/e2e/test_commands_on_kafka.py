"""Every command that touches topics, with `kafka:` set."""

import signal
import subprocess

import pytest
import test_topics
from archive_helpers import TIME, archive, configure, send, stored
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, ConfigResource
from harness import ROOT, faults, json_lines, wait_until
from kafka_cluster import ON_KAFKA, use_kafka
from on_servers import topics_removed_afterwards

pytestmark = list(ON_KAFKA)


@pytest.fixture
def on_kafka(varve, apache_kafka):
    with topics_removed_afterwards(apache_kafka):
        yield use_kafka(varve, apache_kafka.address)
        varve.close()
    assert not (varve.data / "topics").exists()


def numbers(first, end):
    return [{"t": TIME, "n": n} for n in range(first, end)]


def test_the_conformance_suite_passes(apache_kafka):
    done = subprocess.run(
        ROOT / "build" / "sanitize" / "tests" / "unit" / "stream_client_peer_kafka",
        env={"VARVE_TEST_KAFKA": apache_kafka.address},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.sanitized
def test_topics_and_groups_are_administered(on_kafka):
    varve = on_kafka
    admin = AdminClient({"bootstrap.servers": varve.kafka_address})

    def settings(*names):
        [described] = admin.describe_configs([ConfigResource("topic", "t")]).values()
        return [described.result()[name].value for name in names]

    varve.run("topic", "create", "t", "--set", "retention.hours=4")
    assert "already exists" in varve.run("topic", "create", "t", code=1).stderr
    varve.run("produce", "t", stdin=json_lines({"n": n} for n in range(10)))
    assert [row["offset"] for row in varve.rows("consume", "t", "--from", 7)] == [7, 8, 9]

    assert len(varve.rows("consume", "t", "--group", "readers", "--count", 4)) == 4
    assert [row["lag"] for row in varve.rows("group", "describe", "readers")] == [6]
    assert {row["group"]: row["lag"] for row in varve.rows("group", "list")}["readers"] == 6
    varve.run("group", "reset", "readers", "--to", 9, "--yes")
    assert varve.run("consume", "t", "--group", "readers").stdout == '{"n": 9}\n'
    varve.run("group", "delete", "readers", "--yes")
    varve.run("group", "describe", "readers", code=1)

    varve.run("topic", "alter", "t", "--set", "retention.bytes=200MB", "--partitions", 2)
    names = ("retention.ms", "retention.bytes", "segment.bytes")
    assert settings(*names) == ["14400000", "200000000", "20000000"]
    described = varve.rows("topic", "describe", "t")
    assert [(row["end_offset"], row["bytes"] > 0) for row in described] == [(10, True), (0, False)]
    [listed] = [row for row in varve.rows("topic", "list") if row["topic"] == "t"]
    assert (listed["partitions"], listed["records"]) == (2, 10)

    varve.run("topic", "delete", "t", "--yes")
    assert "t" not in admin.list_topics(timeout=60).topics


def test_mistakes_are_named(on_kafka):
    for command, code, complaint in [
        ("topic create u --replicas 3", 2, "only 1 broker"),
        ("topic create u --set retention.byte=1", 2, "retention.byte"),
        ("topic describe u", 1, 'topic "u" does not exist'),
        ("consume u", 1, 'topic "u" does not exist'),
        ("group describe nobody", 1, 'group "nobody" does not exist'),
    ]:
        assert complaint in on_kafka.run(*command.split(), code=code).stderr, command


@pytest.mark.parametrize(
    "test",
    [
        test_topics.test_keys_land_where_java_puts_them,
        test_topics.test_a_follower_finds_new_partitions_and_ends_with_its_reader,
    ],
)
def test_as_on_the_embedded_log(on_kafka, test):
    test(on_kafka)


@pytest.mark.sanitized
def test_a_table_lives_its_life(on_kafka):
    varve = on_kafka
    configure(varve, "reject: [{when: n = 3}]", top="topics: {events: {partitions: 3}}")
    archive(varve, numbers(0, 10))
    assert sorted(stored(varve, "n")) == [0, 1, 2, 4, 5, 6, 7, 8, 9]

    send(varve, numbers(10, 20))
    assert varve.rows("query", "SELECT count(*) AS n FROM events", "--live") == [{"n": 19}]
    assert sum(row["lag"] for row in varve.rows("group", "describe", "varve.default.events")) == 10

    configure(varve, "aggregation.window-seconds: 1", top="topics: {events: {partitions: 3}}")
    varve.run("rejects", "replay", "events")
    server = varve.serve()
    send(varve, numbers(20, 30))
    wait_until(lambda: len(stored(varve, "n")) == 30, "the server to archive")
    assert "events" in varve.run("status").stdout
    server.stop()
    assert sorted(stored(varve, "n")) == list(range(30))
    varve.run("verify")

    varve.run("restore", "events", "--to", "again", "--where", "n < 5")
    assert len(varve.rows("consume", "again")) == 5


@pytest.mark.parametrize(
    "fault",
    ["import.record=kill:150000", pytest.param("import.checkpoint=kill", marks=pytest.mark.slow)],
)
def test_a_killed_import_resumes_and_repeats_nothing(on_kafka, fault):
    varve = on_kafka
    varve.write("in.jsonl", json_lines(numbers(0, 160_000)))
    command = ("import", "in.jsonl", "--table", "imported")
    varve.run(*command, env=faults(fault), code=-signal.SIGKILL)
    varve.run(*command)
    varve.run(*command)
    sql = "SELECT count(*) AS rows, count(DISTINCT n) AS different FROM imported"
    assert varve.query(sql) == [{"rows": 160_000, "different": 160_000}]
    varve.run("verify")
    varve.run("table", "drop", "imported", "--yes")
    assert "imported" not in [row["topic"] for row in varve.rows("topic", "list")]


def test_an_import_ends_only_once_its_records_can_be_read(on_kafka):
    varve = on_kafka
    configure(varve)
    varve.run("archive", "--once")
    other = Producer({"bootstrap.servers": varve.kafka_address, "transactional.id": "other"})
    other.init_transactions(60)
    other.begin_transaction()
    other.produce("events", b"aborted")
    assert other.flush(60) == 0
    varve.write("in.jsonl", json_lines([{"t": TIME, "n": 1}]))
    importing = varve.start("import", "in.jsonl", "--table", "events", stderr=subprocess.PIPE)
    assert any(b"a transaction is open at offset 0" in line for line in importing.stderr)
    other.abort_transaction(60)
    importing.communicate(timeout=240)
    assert importing.returncode == 0
    assert stored(varve, "n") == [1]
