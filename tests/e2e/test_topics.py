"""The commands `topic`, `consume` and `group`, and the log changing hands under them."""

import signal
import subprocess

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from harness import free_port, json_lines, wait_until


def produce(varve, topic, numbers):
    varve.run("produce", topic, "--key", "n", stdin=json_lines({"n": n} for n in numbers))


def numbers_in(text):
    return [int(line.strip('{"n:} ')) for line in text.split("\n")[:-1]]


def consume(varve, *arguments):
    return numbers_in(varve.run("consume", *arguments).stdout)


class Follower:
    def __init__(self, varve, *arguments):
        self.path = varve.directory / f"follower-{len(varve.processes)}"
        with self.path.open("w") as output:
            self.process = varve.start("consume", *arguments, "--follow", stdout=output)

    def numbers(self):
        assert self.process.poll() in (None, -signal.SIGINT)
        return numbers_in(self.path.read_text())

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == -signal.SIGINT


def test_a_topic_is_created_altered_and_deleted(varve):
    assert varve.rows("topic", "list") == []
    varve.run("topic", "create", "t", "--partitions", 2, "--set", "retention.hours=4")
    assert "already exists" in varve.run("topic", "create", "t", code=1).stderr
    varve.run("topic", "create", "t", "--if-not-exists")
    produce(varve, "t", range(10))

    change = ("topic", "alter", "t", "--set", "retention.bytes=200MB", "--partitions", 3)
    planned = varve.rows(*change, "--dry-run")
    assert planned == [
        {"setting": "retention.bytes", "old": -1, "new": 200_000_000},
        {"setting": "partitions", "old": 2, "new": 3},
    ]
    assert varve.rows(*change) == planned
    partitions = varve.rows("topic", "describe", "t")
    assert [row["partition"] for row in partitions] == [0, 1, 2]
    assert partitions[0]["retention.ms"] == 4 * 3600 * 1000
    assert partitions[0]["segment.bytes"] == 20_000_000
    assert [row["oldest_age_seconds"] is None for row in partitions] == [False, False, True]
    assert "200 MB" in varve.run("topic", "describe", "t").stdout.replace(".0", "")
    varve.run("topic", "alter", "t", "--unset", "retention.hours")
    after = varve.rows("topic", "describe", "t")[0]
    assert (after["retention.ms"], after["retention.bytes"]) == (604_800_000, 200_000_000)

    assert "--yes" in varve.run("topic", "delete", "t", code=2).stderr
    assert varve.rows("topic", "delete", "t", "--dry-run")[0]["records"] == 10
    [listed] = varve.rows("topic", "list")
    assert (listed["topic"], listed["partitions"], listed["records"]) == ("t", 3, 10)
    varve.run("topic", "delete", "t", "--yes")
    assert varve.rows("topic", "list") == []


def test_an_alteration_is_checked_whole_before_any_of_it_is_made(varve):
    varve.run("topic", "create", "t")
    produce(varve, "t", range(3))
    for mistake, cause in [
        (("--partitions", 20000), "20000 partitions"),
        (("--set", "cleanup.policy=compact"), "compacted"),
        (("--unset", "retention.hours"), "both set and unset"),
    ]:
        for flags in (["--dry-run"], []):
            change = ("topic", "alter", "t", "--set", "retention.ms=1", *mistake, *flags)
            assert cause in varve.run(*change, code=2).stderr
    assert "0, 1 or all" in varve.run("produce", "t", "-X", "acks=2", code=2).stderr
    assert consume(varve, "t") == [0, 1, 2]


def test_mistakes_are_named(varve):
    varve.configure("topics: {t: {partitions: 2}, theirs: {managed: false}}")
    for command, code, complaint in [
        ("topic create a/b", 2, "a/b"),
        ("topic create u --replicas 3", 2, "Kafka"),
        ("topic create u --set retention.byte=1", 2, "retention.bytes"),
        ("topic create u --set cleanup.policy=compact", 2, "compact"),
        ("topic create theirs", 2, "managed: false"),
        ("topic alter t", 2, "nothing to change"),
        ("topic alter t --partitions 1", 2, "only be added"),
        ("topic alter t --unset nonsense", 2, "nonsense"),
        ("topic describe u", 1, 'topic "u" does not exist'),
        ("consume u", 1, 'topic "u" does not exist'),
        ("consume t --from yesterday", 2, "no place in a topic"),
        ("consume t --from -5", 2, "--from"),
        ("group describe g", 1, 'group "g" does not exist'),
        ("group reset g --to latest --yes", 1, "--topic"),
    ]:
        assert complaint in varve.run(*command.split(), code=code).stderr, command
    assert [row["topic"] for row in varve.rows("topic", "list")] == ["t"]


def test_consume_shows_what_another_client_wrote(varve):
    varve.run("topic", "create", "t")
    producer = Producer({"bootstrap.servers": varve.serve().address})
    ten = 1_736_935_200_000
    producer.produce("t", b"first", key=b"k", headers=[("h", b"v")], timestamp=ten)
    producer.produce("t", b"\xff\x00", timestamp=ten + 1000)
    producer.produce("t", None, key=b"k", timestamp=ten + 2000)
    assert producer.flush(60) == 0

    first, binary, tombstone = varve.rows("consume", "t")
    assert first == {
        "partition": 0,
        "offset": 0,
        "timestamp": "2025-01-15T10:00:00.000000Z",
        "key": "k",
        "headers": [{"key": "h", "value": "v"}],
        "value": "first",
    }
    assert (binary["key"], binary["value_base64"], tombstone["value"]) == (None, "/wA=", None)
    assert varve.run("consume", "t").stdout == "first\n\udcff\x00\n\n"
    for flags, offsets in [
        ("--from 1", [1, 2]),
        ("--from 1 --count 1 --follow", [1]),
        ("--from 99", []),
        ("--from latest", []),
        ("--from 2025-01-15T11:00:01.5+01:00", [2]),
        ("--from 2025-01-15", [0, 1, 2]),
        ("--from 1h", []),
    ]:
        assert [row["offset"] for row in varve.rows("consume", "t", *flags.split())] == offsets


def test_keys_land_where_java_puts_them(varve):
    varve.run("topic", "create", "t", "--partitions", 12)
    expected = {"21": 0, "foobar": 6, "abc": 3}
    varve.run("produce", "t", "--key", "k", stdin=json_lines({"k": key} for key in expected))
    assert {row["key"]: row["partition"] for row in varve.rows("consume", "t")} == expected


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_pipeline_outlasts_a_server_that_comes_and_goes(varve, ending):
    for topic in "ab":
        varve.run("topic", "create", topic)
    reader = varve.start("consume", "a", "--follow", stdout=subprocess.PIPE)
    writer = varve.start("produce", "b", stdin=reader.stdout)
    reader.stdout.close()
    produce(varve, "a", range(3000))
    wait_until(lambda: consume(varve, "b", "--count", 1), "the pipeline")

    server = varve.serve()
    addresses = ("--listen", f"127.0.0.1:{free_port()}", "--http", f"127.0.0.1:{free_port()}")
    assert "already running" in varve.run("serve", *addresses, code=1).stderr
    produce(varve, "a", range(3000, 6000))
    getattr(server, ending)()
    produce(varve, "a", range(6000, 9000))

    wait_until(lambda: 8999 in consume(varve, "b"), "the pipeline")
    reader.terminate()
    assert writer.wait(60) == 0
    assert consume(varve, "b") == list(range(9000))


def test_a_follower_finds_new_partitions_and_ends_with_its_reader(varve):
    varve.run("topic", "create", "t")
    produce(varve, "t", [0])
    follower = varve.start("consume", "t", "--follow", stdout=subprocess.PIPE, text=True)
    assert numbers_in(follower.stdout.readline()) == [0]
    varve.run("topic", "alter", "t", "--partitions", 4)
    produce(varve, "t", range(1, 20))
    lines = "".join(follower.stdout.readline() for _ in range(19))
    assert sorted(numbers_in(lines)) == list(range(1, 20))
    follower.stdout.close()
    assert follower.wait(60) == 0


def test_a_group_resumes_is_reset_and_is_deleted(varve):
    varve.run("topic", "create", "t", "--partitions", 2)
    produce(varve, "t", range(20))
    first = consume(varve, "t", "--group", "g", "--count", 7)
    summary = {"group": "g", "state": "Empty", "members": 0, "topics": "t", "lag": 13}
    assert varve.rows("group", "list") == [summary]
    assert sorted(first + consume(varve, "t", "--group", "g")) == list(range(20))

    reset = ("group", "reset", "g", "--to", 4)
    assert [row["offset"] for row in varve.rows(*reset, "--dry-run")] == [4, 4]
    varve.run(*reset, code=2)
    assert [row["lag"] for row in varve.rows("group", "describe", "g")] == [0, 0]
    varve.run(*reset, "--yes")
    assert len(consume(varve, "t", "--group", "g", "--count", 1)) == 1

    other = Consumer({"bootstrap.servers": varve.serve().address, "group.id": "g"})
    committed = other.committed([TopicPartition("t", p) for p in (0, 1)], 60)
    other.close()
    assert sorted(place.offset for place in committed) == [4, 5]

    varve.run("group", "delete", "g", "--dry-run")
    varve.run("group", "delete", "g", "--yes")
    assert varve.rows("group", "list") == []


@pytest.mark.slow
def test_members_share_a_topic_across_a_hand_over(varve):
    varve.run("topic", "create", "t", "--partitions", 4)
    varve.run("group", "reset", "g", "--topic", "t", "--to", "earliest", "--yes")
    members = [Follower(varve, "t", "--group", "g") for _ in range(2)]

    def readers():
        return {row["member"] for row in varve.rows("group", "describe", "g")} - {None}

    def have_read(count):
        return sum(len(member.numbers()) for member in members) >= count

    wait_until(lambda: len(readers()) == 2, "both members")
    produce(varve, "t", range(100))
    wait_until(lambda: have_read(100), "the records")
    assert all(member.numbers() for member in members)
    for change in (("reset", "g", "--to", "latest"), ("delete", "g")):
        assert "active members" in varve.run("group", *change, "--yes", code=1).stderr

    members[0].stop()
    produce(varve, "t", range(100, 200))
    wait_until(lambda: have_read(200), "the remaining member")
    varve.serve()
    produce(varve, "t", range(200, 300))
    wait_until(lambda: have_read(300), "the member to find the server")
    members[1].stop()
    assert sorted(members[0].numbers() + members[1].numbers()) == list(range(300))
    assert varve.rows("group", "list")[0]["lag"] == 0
