"""A plan is made from the file, the load that it expects is sent, and the disk is watched.

Where size is the limit, a record's age is counted in bytes sent since, at the expected rate, so
the machine's speed does not show. tests/unit/jobs/plan has more cases, with the disk seen at
every sync.
"""

import random
import time
from contextlib import closing, suppress

import pytest
from harness import json_lines
from kafka_cluster import use_kafka
from kafka_wire import Connection, batch
from on_servers import topics_removed_afterwards

MB = 10**6
TOLERANCE = 0.15


def seeds(quick, slow):
    return [pytest.param(n, marks=[pytest.mark.slow] * (n >= quick)) for n in range(quick + slow)]


def disk_bytes(folders):
    """Kafka's open indexes are sparse files, whose holes take no disk."""
    total = 0
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(FileNotFoundError):
            facts = path.stat()
            total += min(facts.st_size, facts.st_blocks * 512) if path.is_file() else 0
    return total


def assert_true_to(plan, full_bytes, sizes, ages):
    print(f"disk {max(sizes) / plan[full_bytes]:.3f} of {full_bytes}", end=", ")
    print(f"ages {min(ages) / plan['retention_seconds']:.3f} and", end=" ")
    print(f"{max(ages) / plan['oldest_seconds']:.3f} of the predicted")
    assert max(sizes) <= plan["max_bytes"]
    assert max(sizes) == pytest.approx(plan[full_bytes], rel=TOLERANCE)
    assert min(ages) == pytest.approx(plan["retention_seconds"], rel=TOLERANCE)
    assert max(ages) == pytest.approx(plan["oldest_seconds"], rel=TOLERANCE)


def fill(wire, plan, folders, value_bytes, pause=lambda seconds: None):
    """Sends each partition batches of one record until it has been full for a while."""
    records = batch([b"x" * value_bytes])
    step_seconds = len(records) * plan["partitions"] / plan["bytes_per_second"]
    sizes, ages = [], []
    for step in range(round(1.5 * plan["oldest_seconds"] / step_seconds)):
        for partition in range(plan["partitions"]):
            answer = wire.produce("t", records, partition=partition)
            assert answer.error_code == 0
        sizes.append(disk_bytes(folders))
        if answer.log_start_offset > 0:
            ages.append((step + 1 - answer.log_start_offset) * step_seconds)
        pause(step_seconds)
    return sizes, ages


@pytest.mark.parametrize("seed", seeds(quick=2, slow=2))
def test_limited_by_size(varve, seed):
    rng = random.Random(seed)
    limit = rng.randint(2 * MB, 12 * MB)
    segment = f"segment.bytes: {rng.randint(1100000, 2 * MB)}," if seed % 2 else ""
    varve.configure(f"""topics:
      t: {{partitions: {rng.randint(1, 2)}, retention.bytes: {limit}, {segment}
           expect: {{rate: {rng.randint(50, 5000)}kB/s}}}}""")
    [plan] = varve.rows("plan")
    assert plan["limited_by"] == "bytes"
    with closing(Connection(varve.serve())) as wire:
        seen = fill(wire, plan, [varve.data / "log" / "topics"], rng.randint(60_000, 150_000))
    assert_true_to(plan, "max_bytes", *seen)


@pytest.mark.parametrize("seed", seeds(quick=1, slow=1))
@pytest.mark.heavy
def test_limited_by_time(varve, seed):
    rng = random.Random(seed)
    hours, rate = rng.randint(20, 200), rng.randint(1, 4)
    varve.configure(f"""topics:
      t: {{retention.hours: {hours}, retention.bytes: 1GB, expect: {{rate: {rate}B/s}}}}""")
    [plan] = varve.rows("plan")
    assert plan["limited_by"] == "time"
    step_seconds = hours * 3600 // 29
    line = json_lines([{"padding": "x" * (rate * step_seconds - 90)}])
    topics = varve.data / "log" / "topics"
    sizes, ages = [], []
    for step in range(40):
        now = {"VARVE_TEST_CLOCK_SHIFT": str(step * step_seconds)}
        varve.run("produce", "t", stdin=line, env=now)
        sizes.append(disk_bytes([topics]))
        if first := min(int(path.stem) for path in topics.rglob("*.log")):
            ages.append((step - first) * step_seconds)
    assert_true_to(plan, "full_bytes", sizes, ages)
    [measured] = varve.rows("plan", env=now)
    assert measured["traffic"] == "measured"
    assert measured["bytes_per_second"] == pytest.approx(rate, rel=TOLERANCE)


@pytest.mark.slow
@pytest.mark.peers
@pytest.mark.xdist_group("kafka")
def test_on_apache_kafka(varve, apache_kafka):
    """The load never runs ahead of the expected rate, and a slow machine only lowers it. The test
    cluster checks retention every second, which the plan has to learn from it."""
    use_kafka(varve, apache_kafka.address).configure("""topics:
      t: {partitions: 2, retention.bytes: 12MB, file.delete.delay.ms: 500,
          message.timestamp.type: LogAppendTime, expect: {rate: 2MB/s}}""")
    [plan] = varve.rows("plan")
    assert (plan["limited_by"], plan["action"]) == ("bytes", "create")
    assert plan["max_bytes"] == pytest.approx(2 * (12 + 1.2 + 1.5) * MB, rel=0.01)
    folders = [apache_kafka.nodes[0].data / f"t-{partition}" for partition in range(2)]
    with topics_removed_afterwards(apache_kafka), closing(Connection(apache_kafka)) as wire:
        varve.run("apply")
        assert varve.rows("plan")[0]["max_bytes"] == plan["max_bytes"]
        assert_true_to(plan, "max_bytes", *fill(wire, plan, folders, 100_000, time.sleep))
        [measured] = varve.rows("plan")
    assert measured["traffic"] == "measured"
    # Kafka may delete a segment, a tenth of the topic, between telling its offsets and its size.
    assert measured["record_bytes"] == pytest.approx(100_000, rel=TOLERANCE)
    assert 0 < measured["bytes_per_second"] <= 2 * MB * (1 + TOLERANCE)
