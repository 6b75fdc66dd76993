"""`restore`, read back with a Kafka client and Python's JSON parser."""

import json
import random
import signal
import time

import pytest
from archive_helpers import TIME, archive, configure, produce, send
from confluent_kafka import Consumer, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource

pytestmark = pytest.mark.both_drivers

RESTORE = ("restore", "events", "--to", "again")


def messages(server, topic):
    """Each partition's records."""
    settings = {"group.id": "test", "enable.partition.eof": True, "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": server.address, "fetch.wait.max.ms": 10} | settings)
    found = {p: [] for p in consumer.list_topics(topic, 60).topics[topic].partitions}
    consumer.assign([TopicPartition(topic, partition, 0) for partition in found])
    for _ in found:
        while not (message := consumer.poll(60)).error():
            facts = message.key(), message.headers(), message.timestamp(), message.value()
            found[message.partition()].append(facts)
        assert message.error().code() == KafkaError._PARTITION_EOF
    consumer.close()
    return found


def values(varve):
    return varve.run("consume", "again", "--from", "earliest").stdout.split("\n")[:-1]


def restored(varve, *flags):
    varve.run(*RESTORE, *flags)
    return [json.loads(value) for value in values(varve)]


@pytest.mark.parametrize("raw", [False, True])
def test_records_come_back_exactly_and_in_order(varve, raw):
    top = "topics: {events: {partitions: 4, retention.ms: -1}}"
    if raw:
        varve.configure(top + "\ntables: {events: {format: raw}}")
    else:
        configure(varve, "keep_raw: true", ["{name: kind, type: string}"], top)
    server = varve.serve()
    rng = random.Random(1)
    for _ in range(2):
        sent = [
            {
                "partition": rng.randrange(3),
                "key": rng.choice([None, b"", b"k", rng.randbytes(5)]),
                "headers": rng.choice([[], [("a", rng.randbytes(n % 7)), ("a", None), ("", b"")]]),
                "timestamp": rng.randrange(1, 3 * 86_400_000) if raw or n % 9 else -1,
                "value": rng.randbytes(n % 9)
                if raw
                else f'{{ "kind": {n % 7}.0, "t": "2025-01-1{rng.randrange(3)} 10:00" }}',
            }
            for n in range(300)
        ]
        produce(server, sent)
        archive(varve)
    [row] = varve.rows(*RESTORE)
    assert row == {"table": "events", "topic": "again", "rows": 600, "acknowledged": 600}
    assert messages(server, "again") == messages(server, "events")


@pytest.mark.one_machine
def test_values_are_rebuilt_from_columns_and_rest(varve):
    index = [
        "{name: tile, type: heretile, zoom: 10, lat: lat, lon: lon}",
        "{name: kind, type: string}",
        "{name: wheels, type: int, field: car.wheels}",
    ]
    configure(varve, "columns: {seen: timestamp}", index)
    records = [
        {"lat": 51.5, "lon": -0.1, "kind": "a", "car": {"wheels": 4, "engine": {"hot": True}}},
        {"car": {"engine": {"hot": "very"}, "wheels": 3, "Wheels": 2}, "tile": "mine"},
        {"car": 5, "tags": [1, None, {"a": "é\n\0"}], "_offset": 9, "": {}, "wheels": "x"},
        {"car": {"engine": {}}, "car.wheels": 1, "n": 2**63 - 1, "text": '"\\\0😀'},
        {"n": 2**70, "lat": 1e-300, "t": "2025-01-15T10:00:00.123456789+01:00"},
        {"t": "2025-01-15T10:00:00.120Z", "seen": "2025-01-15T10:00:00.0000001Z"},
        {"t": "1969-12-31T23:59:59.000001Z", "seen": "never"},
    ]
    archive(varve, records)
    assert restored(varve) == [{"t": TIME} | record for record in records]


@pytest.mark.one_machine
def test_random_records(varve):
    rng = random.Random(7)

    def value(depth):
        if depth < 3 and rng.random() < 0.4:
            return {
                name: value(depth + 1)
                for name in rng.sample(["a", "b", "A", "a.b"], rng.randrange(4))
            }
        return rng.choice([True, rng.randrange(9), rng.random(), [None, "x"], 2**64 + 1])

    records = [{f"f{rng.randrange(30)}": value(0) for _ in range(4)} for _ in range(500)]
    configure(varve)
    archive(varve, records[:250])
    archive(varve, records[250:])
    assert restored(varve) == [{"t": TIME} | record for record in records]


@pytest.mark.one_machine
def test_doubles_come_back_as_they_were_spelled(varve):
    rng = random.Random(3)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(-5, 12), n % 9) for n in range(3000)]
    configure(varve, "columns: {v: double}")
    archive(varve, [{"v": number} for number in numbers])
    varve.run(*RESTORE)
    assert values(varve) == [f'{{"t":"{TIME}","v":{number!r}}}' for number in numbers]


@pytest.mark.one_machine
def test_the_documented_coercions(varve):
    configure(varve)
    archive(varve, [{"n": 1, "s": "x"}, {"t": 1736935200, "n": "2", "s": 3, "gone": None}])
    archive(varve, [f'{{"t":"{TIME}","n":1,"n":2}}'])
    varve.run(*RESTORE)
    assert values(varve)[1:] == [f'{{"t":"{TIME}","n":2,"s":"3"}}', f'{{"t":"{TIME}","n":1,"n":2}}']


@pytest.mark.parametrize(
    ("spelling", "times"),
    [
        ("unit: ms", [1736935200123, -5, 1.5]),
        ("unit: ns", [1736935200123456000, 1736935200123456789]),
        (
            "format: '%d/%m/%Y %H:%M:%S.%f', zone: Europe/Amsterdam",
            [
                "01/02/2025 10:00:00.500000",
                "30/03/2025 01:59:00.000000",
                "30/03/2025 03:00:00.000001",
            ],
        ),
    ],
)
@pytest.mark.one_machine
def test_a_time_comes_back_in_its_configured_spelling(varve, spelling, times):
    configure(varve, timewindow=f"{{name: t, type: timewindow, duration: 10m, {spelling}}}")
    records = [{"t": time} for time in times]
    archive(varve, records)
    assert restored(varve) == records


def test_where_and_older_incarnations_first(varve):
    configure(varve)
    wide = {f"c{i}": i for i in range(70)}
    archive(varve, [{"n": n} | wide for n in range(4)])
    varve.run("topic", "delete", "events", "--yes")
    archive(varve, [{"n": n, "t": "2020-01-01"} | wide for n in range(4, 8)])
    varve.run("merge")
    where = "(n < 2 OR n > 2) AND n < (SELECT max(n) FROM events) -- not the last"
    rows = restored(varve, "--where", where)
    assert [(row["n"], row["c69"]) for row in rows] == [(n, 69) for n in (0, 1, 3, 4, 5, 6)]
    assert varve.rows(*RESTORE, "--where", "n > 100")[0]["rows"] == 0


def test_what_is_refused_sends_nothing(varve):
    configure(varve, top="topics: {events: {partitions: 2}, theirs: {managed: false}}")
    server = varve.serve()
    value = json.dumps({"t": TIME, "pad": "x" * 2000})
    produce(server, [{"partition": partition, "value": value} for partition in (0, 1)])
    archive(varve)
    for where in ("nothing = 1", "1); SELECT (1"):
        varve.run(*RESTORE, "--where", where, code=2)
    assert "managed" in varve.run("restore", "events", "--to", "theirs", code=1).stderr
    assert "twice" in varve.run("restore", "events", "--to", "events", code=2).stderr
    varve.run("topic", "create", "again", "--partitions", 1, "--set", "max.message.bytes=1000")
    assert "--partitions 2" in varve.run(*RESTORE, code=1).stderr
    assert "max.message.bytes" in varve.run(*RESTORE, "--where", "_partition = 0", code=1).stderr
    assert values(varve) == []
    varve.run("restore", "events", "--to", "events", "--force")
    archive(varve)
    assert varve.value("SELECT count(*) FROM events") == 4


def test_a_new_topic_takes_the_largest_record(varve):
    configure(varve, top="topics: {events: {max.message.bytes: 4000000}}")
    send(varve, [{"pad": "x" * 3_000_000}])
    archive(varve)
    assert len(restored(varve)[0]["pad"]) == 3_000_000


def test_old_records_are_not_left_to_retention_unawares(varve):
    configure(varve, top="topics: {events: {retention.ms: -1}}")
    day_ms = 86_400_000
    timestamp = int(time.time() * 1000) - 100 * day_ms
    server = varve.serve()
    produce(server, [{"value": json.dumps({"t": TIME}), "timestamp": timestamp}])
    archive(varve)
    assert "warning" not in varve.run(*RESTORE).stderr
    admin = AdminClient({"bootstrap.servers": server.address})
    [settings] = admin.describe_configs([ConfigResource("topic", "again")]).values()
    # The embedded log goes by when a record arrived.
    is_on_kafka = varve.kafka_address is not None
    assert int(settings.result()["retention.ms"].value) // day_ms == (107 if is_on_kafka else 7)
    varve.run("topic", "create", "brief", "--set", f"retention.ms={99 * day_ms}")
    warning = varve.run("restore", "events", "--to", "brief").stderr
    assert ("keeps records for 99d" in warning) == is_on_kafka


def test_a_failure_says_what_was_acknowledged(varve):
    configure(varve)
    archive(varve, [{"n": n} for n in range(10)])
    result = varve.run(*RESTORE, env={"VARVE_TEST_FAULTS": "restore.record=error:4"}, code=1)
    assert "3 of 10 records were acknowledged" in result.stderr
    assert [json.loads(value)["n"] for value in values(varve)] == [0, 1, 2]


def test_a_kill_leaves_a_beginning(varve):
    configure(varve)
    archive(varve, [{"n": n} for n in range(30_000)])
    varve.run(
        *RESTORE, env={"VARVE_TEST_FAULTS": "restore.record=kill:29000"}, code=-signal.SIGKILL
    )
    numbers = [json.loads(value)["n"] for value in values(varve)]
    assert numbers == list(range(len(numbers)))
