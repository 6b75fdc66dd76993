"""What `apply` says it would delete is what it then deletes, by the files and by another client."""

import json
import random
import time
from datetime import datetime

import pytest
from confluent_kafka import Producer
from kafka_cluster import ON_KAFKA
from live_topic import BOTH_STREAMS, MIB, LiveTopic

HOUR_MS = 3_600_000
SEEDS = [
    ("embedded", 0),
    pytest.param("kafka", 0, marks=ON_KAFKA),
    *(pytest.param("embedded", seed, marks=pytest.mark.slow) for seed in range(1, 12)),
    *(pytest.param("kafka", seed, marks=[*ON_KAFKA, pytest.mark.slow]) for seed in range(1, 3)),
]


def milliseconds(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def log_bytes(topic, request):
    root = topic.varve.data
    if topic.is_on_kafka:
        root = request.getfixturevalue("apache_kafka").nodes[0].data
    return sum(path.stat().st_size for path in root.rglob("*.log") if topic.name in str(path))


def load(topic, rng, times, partition_bytes, first_ms):
    """Adds to `times`, the timestamps of each partition's records."""
    messages = []
    for partition, stamps in enumerate(times):
        left, at_ms = rng.uniform(0.5, 1) * partition_bytes, first_ms
        while left > 0:
            value = rng.randbytes(rng.randint(1, 3000))
            left -= len(value)
            at_ms += rng.randint(0, 3)
            stamps.append(at_ms)
            messages.append({"value": value, "partition": partition, "timestamp": at_ms})
    sizes = [50_000, 200_000] if topic.is_on_kafka else [4000, 30_000, 200_000]
    topic.produce(messages, **{"batch.size": rng.choice(sizes)})


def check_against_what_goes(topic, request, times, rng):
    positions = [rng.randrange(len(stamps) // 8) for stamps in times]
    slow = topic.commit("slow", positions)
    topic.commit("done", map(len, times))
    before = log_bytes(topic, request)

    foreseen = topic.apply("--dry-run", code=1)["would_delete"]
    assert topic.varve.rows("plan")[0]["would_delete"] == foreseen
    assert topic.apply(code=1)["would_delete"] == foreseen
    topic.let_retention_run()
    assert not any(topic.starts())
    assert topic.apply("--allow-data-loss")["would_delete"] == foreseen
    topic.let_retention_run()

    starts = topic.starts()
    gone = [stamp for stamps, start in zip(times, starts, strict=True) for stamp in stamps[:start]]
    unread = sum(max(start - at, 0) for start, at in zip(starts, positions, strict=True))
    assert not foreseen["is_upper_bound"]
    assert (foreseen["records"], foreseen["bytes"]) == (
        len(gone),
        before - log_bytes(topic, request),
    )
    assert (milliseconds(foreseen["from"]), milliseconds(foreseen["to"])) == (min(gone), max(gone))
    assert foreseen["unread"] == [{"kind": "group", "name": slow, "records": unread}]
    assert topic.apply()["action"] == "none"


def begin(varve, request, stream, rng):
    topic = LiveTopic(varve, request, stream)
    segment = MIB + rng.randrange(99_999) if topic.is_on_kafka else rng.randint(2000, 200_000)
    times = [[] for _ in range(rng.randint(1, 3))]
    settings = f"partitions: {len(times)}, segment.bytes: {segment}, segment.ms: 10m"
    topic.configure(settings)
    varve.run("apply")
    return topic, settings, times, max(segment, 200_000)


@pytest.mark.parametrize(("stream", "seed"), SEEDS)
def test_a_lower_size_deletes_what_was_foreseen(varve, request, stream, seed):
    rng = random.Random(seed)
    topic, settings, times, segment = begin(varve, request, stream, rng)
    load(topic, rng, times, 8 * segment, int(time.time() * 1000) - HOUR_MS)
    topic.configure(f"{settings}, retention.bytes: {rng.randint(1, 2 * segment)}")
    check_against_what_goes(topic, request, times, rng)


@pytest.mark.parametrize(("stream", "seed"), SEEDS)
def test_a_shorter_time_deletes_what_was_foreseen(varve, request, stream, seed):
    """Kafka goes by the timestamps, and the embedded log by its own clock."""
    rng = random.Random(seed)
    topic, settings, times, segment = begin(varve, request, stream, rng)
    for hours in (0, 3, 6):
        if hours > 0 and not topic.is_on_kafka:
            topic.server.stop()
            shift = {"VARVE_TEST_CLOCK_SHIFT": str(hours * 3600)}
            topic.server = varve.serve(topic.server.port, env=shift)
        load(topic, rng, times, 2 * segment, int(time.time() * 1000) + (hours - 6) * HOUR_MS)
    topic.configure(f"{settings}, retention.hours: {rng.choice([2, 5])}")
    check_against_what_goes(topic, request, times, rng)


@pytest.mark.parametrize("stream", BOTH_STREAMS)
def test_a_table_that_is_behind_holds_its_records_or_stops_the_change(varve, request, stream):
    topic = LiveTopic(varve, request, stream)
    tables = f"tables: {{t: {{topic: {topic.name}}}}}"
    topic.configure("segment.bytes: 1MiB", tables)
    padded = json.dumps({"padding": "x" * 1000})
    if topic.is_on_kafka:
        # Old enough for the rate to give the table the time that `check` demands.
        varve.run("apply")
        stamp_ms = int(time.time() * 1000) - 3 * HOUR_MS
        topic.produce([{"value": padded, "timestamp": stamp_ms}] * 4000, **{"batch.size": 99_000})
    else:
        topic.server.stop()
        varve.run("produce", topic.name, "-X", "compression.type=none", stdin=f"{padded}\n" * 4000)
    topic.configure("segment.bytes: 1MiB, retention.bytes: 1MiB", tables)

    early = topic.apply("--dry-run", code=int(topic.is_on_kafka))["would_delete"]
    if topic.is_on_kafka:
        assert early["unread"] == [{"kind": "table", "name": "t", "records": early["records"]}]
    else:
        assert (early["records"], early["unread"]) == (0, [])
    varve.run("archive", "--once")
    late = topic.apply()["would_delete"]
    assert late["records"] == early["records"] + early["held_records"] > 0
    topic.let_retention_run()
    assert varve.rows("topic", "describe", topic.name)[0]["start_offset"] == late["records"]


@pytest.mark.parametrize("limit", ["retention.bytes: 2MiB", "retention.hours: 2"])
@pytest.mark.parametrize("stream", BOTH_STREAMS[1:])
def test_too_much_to_read_gives_an_upper_bound(varve, request, stream, limit):
    rng = random.Random(7)
    topic = LiveTopic(varve, request, stream)
    topic.configure("segment.bytes: 1MiB")
    varve.run("apply")
    times = [[]]
    for hours in (3, 0):
        load(topic, rng, times, 6 * MIB, int(time.time() * 1000) - hours * HOUR_MS)
    topic.commit("close-behind", [len(times[0]) - 10])
    topic.configure(f"segment.bytes: 1MiB, {limit}")

    exact = topic.apply("--dry-run")["would_delete"]
    bound = topic.apply("--dry-run", "--scan", "500KB")["would_delete"]
    assert (exact["is_upper_bound"], bound["is_upper_bound"]) == (False, True)
    assert 0 < exact["records"] <= bound["records"] < len(times[0])
    assert exact["bytes"] <= bound["bytes"]
    assert "at most" in varve.run("apply", "--dry-run", "--scan", "500KB").stdout


@pytest.mark.parametrize("stream", BOTH_STREAMS[1:])
def test_compaction_is_neither_begun_nor_ended_lightly(varve, request, stream):
    topic = LiveTopic(varve, request, stream)
    topic.configure("retention.hours: 1000")
    varve.run("apply")
    old_ms = int(time.time() * 1000) - 3 * HOUR_MS
    topic.produce({"key": str(n), "value": "v", "timestamp": old_ms} for n in range(10))
    topic.commit("slow", [3])

    topic.configure("retention.hours: 1, cleanup.policy: compact")
    assert topic.apply(code=1)["would_delete"]["is_upper_bound"]
    varve.run("apply", "--allow-data-loss")
    topic.configure("retention.hours: 1, delete.retention.ms: 5")
    assert topic.apply(code=1)["would_delete"]["is_upper_bound"]
    topic.configure("retention.hours: 1")
    assert "stays compact" in varve.run("apply").stdout
    topic.configure("retention.hours: 1, cleanup.policy: delete")
    assert topic.apply(code=1)["would_delete"]["unread"][0]["records"] == 7
    assert topic.setting("cleanup.policy") == "compact"


@pytest.mark.parametrize("stream", BOTH_STREAMS[1:])
def test_an_open_transaction_hides_no_records(varve, request, stream):
    topic = LiveTopic(varve, request, stream)
    topic.configure("segment.bytes: 1MiB")
    varve.run("apply")
    slow = topic.commit("slow", [0])
    settings = {"transactional.id": topic.name, "transaction.timeout.ms": 600_000}
    producer = Producer(topic.client | settings | {"batch.size": 100_000})
    producer.init_transactions(120)
    producer.begin_transaction()
    for _ in range(400):
        producer.produce(topic.name, bytes(10_000))
    assert producer.flush(120) == 0
    topic.configure("segment.bytes: 1MiB, retention.bytes: 1MiB")
    assert topic.apply(code=1)["would_delete"]["unread"][0]["name"] == slow
    topic.configure("segment.bytes: 1MiB, retention.bytes: 1MiB, partitions: 2")
    assert f"group {slow} to catch up" in varve.run("apply").stdout
    producer.abort_transaction(120)


@pytest.mark.parametrize("stream", BOTH_STREAMS)
def test_a_limit_that_leaves_the_file_goes_back_to_its_default(varve, request, stream):
    topic = LiveTopic(varve, request, stream)
    topic.configure("retention.bytes: 50MB, retention.hours: 5, min.cleanable.dirty.ratio: 0.30")
    assert [topic.apply()["action"] for _ in range(2)] == ["create", "none"]
    topic.configure("retention.bytes: 20MB")
    assert [topic.apply()["action"] for _ in range(2)] == ["alter", "none"]
    assert [topic.setting(name) for name in ("retention.ms", "segment.ms", "segment.bytes")] == [
        "604800000",
        "60480000" if not topic.is_on_kafka else "604800000",
        "2000000",
    ]
